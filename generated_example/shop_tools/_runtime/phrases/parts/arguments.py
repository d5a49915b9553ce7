"""Phrases of arguments."""

EN: dict[str, str] = {}
PT: dict[str, str] = {}
