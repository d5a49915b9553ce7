"""Adapters for agent hosts. A package holds only those that its overlay lists."""
