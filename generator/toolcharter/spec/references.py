"""`$ref`: within a file, across files, and by `$id`, `$anchor` or `$self`."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote, unquote, urljoin

from toolcharter.diagnostics import suggest
from toolcharter.documents import Keys, is_url
from toolcharter.runtime.text import shorten
from toolcharter.spec.files import Files
from toolcharter.spec.model import RawSchema
from toolcharter.spec.nodes import File, Node

MAX_HOPS = 100
_INSTANCE_KEYWORDS = frozenset({"const", "default", "enum", "example", "examples"})
_NAMED_SCHEMAS = frozenset(
    {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
)


class References:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._identified: dict[File, dict[str, Node]] = {}
        self._mentions: dict[str, Node] = {}
        self._schemas: dict[str, RawSchema] = {}

    def follow(self, node: Node) -> Node:
        """What `node` stands for: itself, unless it is a reference."""
        return self.chain(node)[-1]

    def chain(self, node: Node) -> list[Node]:
        """`node`, then each value that its reference leads through."""
        chain = [node]
        while isinstance((mention := chain[-1]["$ref"]).value, str):
            chain.append(self._target(mention))
            if len(chain) > MAX_HOPS:
                raise _loop(node["$ref"])
        return chain

    def schema(self, node: Node) -> RawSchema:
        """A copy of the schema whose references `resolve` takes with no base."""
        if node.value is None:
            return {}
        return self._rebased(node.value, node.file, node.keys, is_schema=True)

    def resolve(self, ref: str) -> RawSchema:
        if ref not in self._schemas:
            self._schemas[ref] = self.schema(self.locate(ref))
        return self._schemas[ref]

    def locate(self, ref: str) -> Node:
        """Where a reference that `schema` gave out, or one in the root, leads."""
        return self._target(self._mentions.get(ref) or Node(ref, self._files.root, ()))

    def _rebased(self, value: Any, file: File, keys: Keys, *, is_schema: bool) -> Any:
        if isinstance(value, list):
            items = []
            for index, item in enumerate(value):
                items.append(self._rebased(item, file, (*keys, index), is_schema=True))
            return items
        if not isinstance(value, dict):
            return value
        copy = {}
        for key, child in value.items():
            at = (*keys, key)
            if key == "$ref" and isinstance(child, str):
                child = self._portable(Node(child, file, at))
            elif is_schema and key == "discriminator" and isinstance(child, dict):
                child = self._discriminator(Node(child, file, at))
            elif not (is_schema and key in _INSTANCE_KEYWORDS):
                names_schemas = is_schema and key in _NAMED_SCHEMAS
                child = self._rebased(child, file, at, is_schema=not names_schemas)
            copy[key] = child
        return copy

    def _discriminator(self, node: Node) -> dict[str, Any]:
        def target(choice: Node) -> Any:
            is_ref = re.search(r"[#/]|\.(json|ya?ml)$", choice.text)
            return self._portable(choice) if is_ref else choice.value

        copy = dict(node.value)
        if isinstance(node["mapping"].value, dict):
            copy["mapping"] = {key: target(to) for key, to in node["mapping"].members()}
        if "defaultMapping" in node:
            copy["defaultMapping"] = target(node["defaultMapping"])
        return copy

    def _portable(self, mention: Node) -> str:
        """The reference as the root would write it. Reads no other file."""
        start, fragment = self._address(mention)
        if isinstance(start, Node):
            uri, fragment = start.file.uri, _pointer(start.keys) + fragment
        else:
            uri = start
        ref = self._files.short_name(uri) + (f"#{fragment}" if fragment else "") or "#"
        if is_url(mention.file.uri) and not is_url(uri):
            ref = uri  # never the name by which a local file is allowed
        self._mentions.setdefault(ref, mention)
        return ref

    def _address(self, mention: Node) -> tuple[Node | str, str]:
        """The value or the URI at which a reference starts, and its fragment."""
        address, _, fragment = mention.value.strip().partition("#")
        address = address.replace("\\", "/")
        scopes = list(_scopes(mention))
        if address:
            declared = _join(scopes[-1][1], address)
            for file in (mention.file, self._files.root):
                if found := self._identifiers(file).get(declared):
                    return found, fragment
            # An `$id` seldom says where the neighbouring files really are.
            return _join(mention.file.uri, address), fragment
        if not _is_pointer(fragment):
            anchor = self._identifiers(mention.file).get(f"{scopes[-1][1]}#{fragment}")
            return (anchor, "") if anchor else (mention.file.top, fragment)
        # Many specs point at their components from inside a schema with an `$id`.
        first = _tokens(fragment)[:1]
        scope = scopes[-1][0]
        inside = not first or first[0] in scope
        return scope if inside else mention.file.top, fragment

    def _target(self, mention: Node, hops: int = 0) -> Node:
        start, fragment = self._address(mention)
        node = (
            start if isinstance(start, Node) else self._files.open(start, mention).top
        )
        if not _is_pointer(fragment):
            for uri, anchor in self._identifiers(node.file).items():
                if uri.endswith(f"#{fragment}"):
                    return anchor
            fragment = f"/{fragment}"  # `#definitions/Pet`
        for token in _tokens(fragment):
            # Specs in several files often put a whole section behind one reference.
            while (child := _child(node, token)) is None and node["$ref"].text:
                if (hops := hops + 1) > MAX_HOPS:
                    raise _loop(mention)
                node = self._target(
                    Node(node["$ref"].text, node.file, (*node.keys, "$ref")), hops
                )
            if child is None:
                names = node.value if isinstance(node.value, dict) else ()
                raise mention.error(
                    f"The reference '{shorten(mention.value, 200)}' leads nowhere: "
                    f"{node.file.name} has no '{shorten(token, 80)}' there.",
                    suggest(token, names, "Correct it, or repair it under `patches`."),
                )
            node = child
        return node

    def _identifiers(self, file: File) -> dict[str, Node]:
        """The values in `file` that have a URI of their own."""
        if file not in self._identified:
            base = _join(file.uri, file.top["$self"].text)
            found = self._identified[file] = {file.uri: file.top, base: file.top}
            pending: list[tuple[Any, Keys, str]] = [(file.data, (), base)]
            while pending:
                value, keys, base = pending.pop()
                if isinstance(value, dict):
                    if _has_id(value):
                        base = _join(base, value["$id"])
                        found.setdefault(base, Node(value, file, keys))
                    anchor = value.get("$anchor") or value.get("$dynamicAnchor")
                    if isinstance(anchor, str):
                        found[f"{base}#{anchor}"] = Node(value, file, keys)
                pending += [
                    (child, (*keys, key), base)
                    for key, child in _children(value)
                    if isinstance(child, dict | list)
                ]
        return self._identified[file]


def _children(value: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(value, dict | list):
        yield from value.items() if isinstance(value, dict) else enumerate(value)


def _scopes(mention: Node) -> Iterator[tuple[Node, str]]:
    """The file, then each schema with an `$id` around `mention`, with its base URI."""
    file = mention.file
    base = _join(file.uri, file.top["$self"].text)
    yield file.top, base
    value = file.data
    for depth, key in enumerate(mention.keys):
        if isinstance(value, dict) and _has_id(value):
            base = _join(base, value["$id"])
            yield Node(value, file, mention.keys[:depth]), base
        value = value[key] if isinstance(value, list) else value.get(key, {})


def _has_id(schema: dict[str, Any]) -> bool:
    declared = schema.get("$id")
    return isinstance(declared, str) and declared[:1] not in ("", "#")


def _join(base: str, address: str) -> str:
    with suppress(ValueError):
        address = urljoin(base, address) if address else base
    return address.partition("#")[0]


def _is_pointer(fragment: str) -> bool:
    return not fragment or fragment.lower().startswith(("/", "%2f"))


def _tokens(fragment: str) -> list[str]:
    fragment = re.sub("(?i)^%2f", "/", fragment)
    tokens = fragment.split("/")[1:] if fragment != "/" else []
    return [token.replace("~1", "/").replace("~0", "~") for token in tokens]


def _child(node: Node, token: str) -> Node | None:
    if isinstance(node.value, dict):
        # Percent-encoding is the rule, but many specs write names as they are.
        for key in (unquote(token).replace("~1", "/").replace("~0", "~"), token):
            if key in node.value:
                return node[key]
    elif isinstance(node.value, list) and re.fullmatch("[0-9]{1,9}", token):
        return node[int(token)] if int(token) < len(node.value) else None
    return None


def _pointer(keys: Keys) -> str:
    tokens = (str(key).replace("~", "~0").replace("/", "~1") for key in keys)
    return "".join("/" + quote(token, safe="~${}") for token in tokens)


def _loop(mention: Node) -> Exception:
    return mention.error(
        f"The reference '{shorten(mention.text, 200)}' goes round in a loop, or "
        f"through more than {MAX_HOPS} others, without reaching a definition."
    )
