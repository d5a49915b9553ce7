"""JSON Pointers, as they are written in the fragment of a reference."""

import re
from urllib.parse import quote, unquote

from toolcharter.documents import Keys
from toolcharter.spec.nodes import Node


def is_pointer(fragment: str) -> bool:
    """Returns whether the fragment is a JSON Pointer, and not an anchor's name."""
    return not fragment or fragment.lower().startswith(("/", "%2f"))


def tokens(fragment: str) -> list[str]:
    if not fragment.startswith("/"):  # It is encoded as a whole, slashes and all.
        fragment = re.sub("(?i)%2f", "/", fragment)
    return fragment.removesuffix("/").split("/")[1:]


def step(node: Node, token: str) -> Node | None:
    if isinstance(node.value, dict):
        # Percent-encoding is the rule, but many specs write names as they are.
        for key in (key_of(token), _unescaped(token)):
            if key in node.value:
                return node[key]
    elif isinstance(node.value, list) and re.fullmatch("[0-9]{1,9}", token):
        return node[int(token)] if int(token) < len(node.value) else None
    return None


def key_of(token: str) -> str:
    return _unescaped(unquote(token))


def pointer(keys: Keys) -> str:
    escaped = (str(key).replace("~", "~0").replace("/", "~1") for key in keys)
    return "".join("/" + quote(token, safe="~${}") for token in escaped)


def _unescaped(token: str) -> str:
    return token.replace("~1", "/").replace("~0", "~")
