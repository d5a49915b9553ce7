"""Which of two bounds of JSON Schema admits more."""

SAME_BOUND = {
    "minimum": "exclusiveMinimum",
    "exclusiveMinimum": "minimum",
    "maximum": "exclusiveMaximum",
    "exclusiveMaximum": "maximum",
}


def looseness(keyword: str, value: float) -> tuple[float, bool]:
    """Returns a sort key that grows as a bound admits more values."""
    is_upper = keyword.startswith(("max", "exclusiveMax"))
    return value if is_upper else -value, not keyword.startswith("exclusive")
