"""English phrases that edition 2 words differently."""

PHRASES: dict[str, str] = {}
