"""Phrases of transport."""

EN: dict[str, str] = {}
PT: dict[str, str] = {}
