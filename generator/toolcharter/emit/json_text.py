"""JSON laid out for review: what fits on a line stays on one."""

import json

_LINE_LENGTH = 88


def readable_json(value: object) -> str:
    text = _laid_out(value, "", 0)
    # Escape whatever a reviewer could not see, or a file could not hold.
    lines = [
        line if line.isprintable() else _escaped(line) for line in text.split("\n")
    ]
    return "\n".join(lines) + "\n"


def _laid_out(value: object, indent: str, used: int) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    if not isinstance(value, dict | list) or not value:
        return json.dumps(value, ensure_ascii=False)

    inner = indent + "  "
    if isinstance(value, dict):
        labels = [json.dumps(key, ensure_ascii=False) + ": " for key in value]
        members, (opening, closing) = list(value.values()), ("{", "}")
    else:
        labels, members, (opening, closing) = [""] * len(value), value, ("[", "]")
    parts = [
        label + _laid_out(member, inner, len(label))
        for label, member in zip(labels, members, strict=True)
    ]
    line = opening + ", ".join(parts) + closing
    if len(indent) + used + len(line) < _LINE_LENGTH and "\n" not in line:
        return line
    return f"{opening}\n{inner}" + f",\n{inner}".join(parts) + f"\n{indent}{closing}"


def _escaped(line: str) -> str:
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in line)
