"""The host's credentials."""
