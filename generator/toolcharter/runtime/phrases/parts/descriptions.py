"""Phrases of descriptions."""

EN: dict[str, str] = {}
PT: dict[str, str] = {}
