"""Lowers each tool of an overlay, with its operation, to a contract."""
