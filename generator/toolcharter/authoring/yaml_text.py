"""YAML that a person will edit, in which text from a spec stays text."""

import re

from toolcharter_runtime.text import printable, shorten


def comment(text: str) -> str:
    """Returns text that cannot break out of a YAML comment."""
    return printable(shorten(" ".join(text.split()), 300))


def value_of(value: object) -> str:
    """Returns one line of YAML, quoting text that YAML 1.1 or 1.2 would misread."""
    if isinstance(value, dict):
        pairs = (f"{key}: {_in_flow(item)}" for key, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list):
        return _in_flow(value)
    text = str(value)
    is_plain = re.fullmatch(
        r"([A-Za-z_/]|\.\.?/)([\w./\[\]{}(),' -]|:(?=\S))*(?<! )", text, re.ASCII
    )
    if is_plain and not re.fullmatch(
        r"null|true|false|yes|no|on|off", text, re.IGNORECASE
    ):
        return text
    return _quoted(text)


def _in_flow(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_in_flow, value))}]"
    text = str(value)
    return value_of(text) if re.fullmatch(r"[\w.-]+", text) else _quoted(text)


def _quoted(text: str) -> str:
    # Python's escapes for what cannot be printed are all YAML's too.
    return '"' + printable(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'
