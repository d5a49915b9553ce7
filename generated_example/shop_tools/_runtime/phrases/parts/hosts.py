"""Phrases of hosts."""

EN: dict[str, str] = {}
PT: dict[str, str] = {}
