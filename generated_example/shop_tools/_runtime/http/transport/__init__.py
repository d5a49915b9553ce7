"""Connections, bounded in time."""
