"""Base64 as APIs write it, and how to tell it from text that only uses its letters."""

import base64

FORMATS = ("byte", "base64", "base64url")
# Encoders wrap at 60, 64 or 76 characters. Shorter lines are a list of words.
_NARROWEST_WRAP = 60


def encode(content: bytes) -> str:
    return base64.b64encode(content).decode("ascii")


def decode(text: str) -> bytes:
    """Decodes either alphabet, padded or not, wrapped or not, or raises ValueError."""
    packed = "".join(text.split()).rstrip("=")
    return base64.b64decode(packed + "=" * (-len(packed) % 4), b"-_", validate=True)


def is_base64(text: str) -> bool:
    """Returns whether an encoder could have written exactly this text."""
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
    if len(lines) > 1:
        width = len(lines[0])
        is_even = all(len(line) == width for line in lines[:-1])
        if not (is_even and len(lines[-1]) <= width and width >= _NARROWEST_WRAP):
            return False
    packed = "".join(lines)
    try:
        again = encode(decode(packed))
    except ValueError:
        return False
    if "-" in packed or "_" in packed:
        again = again.replace("+", "-").replace("/", "_")
    return packed in (again, again.rstrip("="))
