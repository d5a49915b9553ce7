"""Phrases of calls."""

EN: dict[str, str] = {}
PT: dict[str, str] = {}
