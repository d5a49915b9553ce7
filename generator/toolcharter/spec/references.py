"""`$ref`: within a file, across files, and by a declared URI."""

import functools
import re
from contextlib import suppress
from typing import Any
from urllib.parse import urljoin

from toolcharter.diagnostics import UnusableInput, suggest
from toolcharter.documents import Key, Keys, is_url
from toolcharter.spec import pointers
from toolcharter.spec.files import Files
from toolcharter.spec.model import RawSchema
from toolcharter.spec.nodes import REPAIR, File, Node
from toolcharter_runtime.text import shorten

MAX_HOPS = 100
_INSTANCE_KEYWORDS = frozenset({"const", "default", "enum", "example", "examples"})
_NAMED_SCHEMAS = frozenset(
    {"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
)
_MAPS_TO_A_REFERENCE = re.compile(r"[#/]|\.(json|ya?ml)$")


class References:
    """Follows references. A *mention* is the node that holds a reference's text."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._identifiers = functools.cache(identifiers)
        self._mentions: dict[str, Node] = {}  # It has the first of each reference.
        self._targets: dict[tuple[File, Keys, str], Node] = {}
        self._schemas: dict[tuple[File, Keys], RawSchema] = {}

    def follow(self, node: Node) -> Node:
        """Returns what `node` refers to, or `node` itself if it is no reference."""
        return self.chain(node)[-1]

    def chain(self, node: Node) -> list[Node]:
        """Returns `node`, then each value that its reference leads through."""
        chain = [node]
        while isinstance((mention := chain[-1]["$ref"]).value, str):
            if len(chain) > MAX_HOPS:
                raise _loop(node["$ref"])
            chain.append(self._target(mention))
        return chain

    def schema(self, node: Node) -> RawSchema:
        """Returns the schema at `node`, with references that `resolve` can follow."""
        return {} if node.value is None else self._rebased(node, is_schema=True)

    def resolve(self, ref: str) -> RawSchema:
        """Returns a reference's target: the same object for every spelling of it."""
        node = self._target(self._mentions.get(ref) or Node(ref, self._files.root, ()))
        if (node.file, node.keys) not in self._schemas:
            self._schemas[node.file, node.keys] = self.schema(node)
        return self._schemas[node.file, node.keys]

    def _rebased(self, node: Node, *, is_schema: bool) -> Any:
        """Copies only what holds a reference that has to change."""
        value = node.value
        if not isinstance(value, dict | list):
            return value
        changed: dict[Key, Any] = {}
        for key in value if isinstance(value, dict) else range(len(value)):
            old = new = value[key]
            if key == "$ref" and isinstance(old, str):
                new = self._portable(node[key])
            elif not isinstance(old, dict | list):
                continue
            elif is_schema and key == "discriminator" and isinstance(old, dict):
                new = self._discriminator(node[key])
            elif not (is_schema and key in _INSTANCE_KEYWORDS):
                holds_names = is_schema and key in _NAMED_SCHEMAS
                new = self._rebased(node[key], is_schema=not holds_names)
            if new is not old:
                changed[key] = new
        if changed and isinstance(value, list):
            return [changed.get(index, item) for index, item in enumerate(value)]
        return {**value, **changed} if changed and isinstance(value, dict) else value

    def _discriminator(self, node: Node) -> Any:
        def target(choice: Node) -> Any:
            is_ref = _MAPS_TO_A_REFERENCE.search(choice.text)
            return self._portable(choice) if is_ref else choice.value

        copy = dict(node.value)
        if isinstance(node["mapping"].value, dict):
            copy["mapping"] = {key: target(to) for key, to in node["mapping"].members()}
        if "defaultMapping" in node:
            copy["defaultMapping"] = target(node["defaultMapping"])
        return node.value if copy == node.value else copy

    def _portable(self, mention: Node) -> str:
        """Returns the reference as the root file would write it, reading no file."""
        written: str = mention.value
        start, fragment = self._address(mention)
        if isinstance(start, Node):
            name = self._files.short_name(start.file.uri)
            fragment = pointers.pointer(start.keys) + fragment
        elif is_url(mention.file.uri):
            name = start  # A short name could make it pass for a local file.
        else:
            name = self._files.short_name(start)
        ref = f"{name}#{fragment}" if fragment or not name else name
        self._mentions.setdefault(ref, mention)
        return written if ref == written else ref

    def _address(self, mention: Node) -> tuple[Node | str, str]:
        """Returns the value or URI at which a reference starts, and its fragment."""
        address, _, fragment = mention.value.strip().partition("#")
        file = mention.file
        around, base = scope(mention)
        if address := address.replace("\\", "/"):
            for declaring in (file, self._files.root):
                if found := self._identifiers(declaring).get(join(base, address)):
                    return found, fragment
            # An `$id` seldom says where the neighbouring files really are.
            return join(file.uri, address), fragment
        if not pointers.is_pointer(fragment):
            anchor = self._identifiers(file).get(f"{base}#{fragment}")
            return (anchor, "") if anchor else (file.top, fragment)
        # Many specs point at their components from inside a schema with an `$id`.
        first = pointers.tokens(fragment)[:1]
        is_inside = not first or pointers.step(around, first[0])
        return around if is_inside else file.top, fragment

    def _target(self, mention: Node, hops: int = 0) -> Node:
        known = (mention.file, mention.keys, mention.value)
        if known not in self._targets:
            self._targets[known] = self._find(mention, hops)
        return self._targets[known]

    def _find(self, mention: Node, hops: int) -> Node:
        node, fragment = self._address(mention)
        if isinstance(node, str):
            node = self._files.open(node, mention).top
        if not pointers.is_pointer(fragment):
            for uri, anchor in self._identifiers(node.file).items():
                if uri.endswith(f"#{fragment}"):
                    return anchor
            fragment = f"/{fragment}"  # `#definitions/Pet` lacks its first slash.
        for token in pointers.tokens(fragment):
            # Specs in several files often put a whole section behind one reference.
            while not (child := pointers.step(node, token)):
                if not isinstance(node["$ref"].value, str):
                    raise _dead_end(mention, node, pointers.key_of(token))
                if (hops := hops + 1) > MAX_HOPS:
                    raise _loop(mention)
                node = self._target(node["$ref"], hops)
            node = child
        return node


def _dead_end(mention: Node, reached: Node, key: str) -> UnusableInput:
    return mention.error(
        f"The reference '{shorten(mention.text, 200)}' leads nowhere: "
        f"{reached.file.name} has no '{shorten(key, 80)}' there.",
        suggest(key, (name for name, _ in reached.members()), REPAIR),
    )


def _loop(mention: Node) -> UnusableInput:
    return mention.error(
        f"The reference '{shorten(mention.text, 200)}' goes round in a loop, or "
        f"through more than {MAX_HOPS} others, without reaching a definition."
    )


def identifiers(file: File) -> dict[str, Node]:
    """Returns the values in `file` that declare a URI."""
    base = _base(file)
    found = {base: file.top} if "$self" in file.top else {}
    pending: list[tuple[Any, Keys, str]] = [(file.data, (), base)]
    while pending:
        value, keys, base = pending.pop()
        if isinstance(value, list):
            children: Any = enumerate(value)
        elif isinstance(value, dict):
            children = value.items()
            if declared := _id(value):
                base = join(base, declared)
                found[base] = Node(value, file, keys)
            anchor = value.get("$anchor") or value.get("$dynamicAnchor")
            if isinstance(anchor, str):
                found[f"{base}#{anchor}"] = Node(value, file, keys)
        else:
            continue
        pending += [
            (child, (*keys, key), base)
            for key, child in children
            if isinstance(child, dict | list)
        ]
    return found


def scope(mention: Node) -> tuple[Node, str]:
    """Returns the nearest schema with an `$id`, or else the file, and its URI."""
    nearest = node = mention.file.top
    base = _base(mention.file)
    for key in mention.keys:
        if declared := _id(node.value):
            nearest, base = node, join(base, declared)
        node = node[key]
    return nearest, base


def join(base: str, address: str) -> str:
    with suppress(ValueError):  # A malformed address is refused when it is opened.
        address = urljoin(base, address) if address else base
    return address.partition("#")[0]


def _base(file: File) -> str:
    return join(file.uri, file.top["$self"].text)


def _id(schema: object) -> str:
    declared = schema.get("$id") if isinstance(schema, dict) else None
    return declared.partition("#")[0] if isinstance(declared, str) else ""
