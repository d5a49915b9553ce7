"""The durable record of writes, approvals, limits and calls."""
