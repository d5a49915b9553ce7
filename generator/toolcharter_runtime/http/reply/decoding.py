"""Fields that the API sends in base64, as the text that they hold."""

from collections.abc import Sequence
from typing import Any

from ...schemas import base64_text


def decoded(data: Any, paths: list[list[str]]) -> tuple[Any, list[str]]:
    """A copy with the text at each path, and the paths at which some was no text."""
    left: list[str] = []
    for path in paths:
        failures: list[str] = []
        data = _at(data, path, failures)
        left += [".".join(path) or "data"] if failures else []
    return data, left


def _at(value: Any, path: Sequence[str], failures: list[str]) -> Any:
    if isinstance(value, list):
        return [_at(item, path, failures) for item in value]
    if path and isinstance(value, dict):
        return {
            name: _at(member, path[1:], failures) if path[0] in (name, "*") else member
            for name, member in value.items()
        }
    if path or not isinstance(value, str):
        return value
    try:
        if "\0" not in (text := base64_text.decode(value).decode("utf-8")):
            return text
    except ValueError:
        pass
    failures.append(value)
    return value
