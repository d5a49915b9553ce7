"""Adapters for agent hosts. A copied runtime holds only those in its overlay."""
