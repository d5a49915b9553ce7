"""Phrases of replies."""

EN: dict[str, str] = {}
PT: dict[str, str] = {}
