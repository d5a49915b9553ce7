"""What people do. Never give this to a model."""
