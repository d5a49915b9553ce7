"""Takes the spec's descriptions out of a schema."""

from collections.abc import Collection, Iterable
from copy import deepcopy

from toolcharter.lower.input_entries import Entry
from toolcharter.lower.scope import ToolScope
from toolcharter.schemas.prose import one_line
from toolcharter_runtime.contract import Schema
from toolcharter_runtime.phrases import say

_BY_NAME = ("properties", "patternProperties", "$defs")
_VALUES = ("enum", "const", "default", "dependentRequired")


def own_descriptions(scope: ToolScope, entries: Iterable[Entry]) -> set[str]:
    extra = (part for each in scope.tool.extra_inputs.values() for part in each.parts())
    written = (*(entry.rule for entry in entries), *extra)
    ours = {say("input.file"), say("input.plain_text")}
    return ours | {one_line(each.description) for each in written if each.description}


def without_descriptions(schema: Schema, but: Collection[str] = ()) -> Schema:
    bare = deepcopy(schema)
    queue: list[object] = [bare]
    for node in queue:
        if isinstance(node, list):
            queue += node
        elif isinstance(node, dict):
            if "contentEncoding" in node and node.get("description") not in but:
                # The spec's words followed this phrase.
                node["description"] = say("input.file")
            if node.get("description") not in but:
                node.pop("description", None)
            for keyword, inner in node.items():
                if keyword not in _VALUES:
                    queue += inner.values() if keyword in _BY_NAME else [inner]
    return bare
