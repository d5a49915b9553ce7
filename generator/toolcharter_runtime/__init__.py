"""What enforces the contracts. Copied unchanged into each package as `_runtime`."""
