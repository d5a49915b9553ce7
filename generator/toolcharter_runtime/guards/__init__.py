"""The judgements that a call must pass before it is sent."""
