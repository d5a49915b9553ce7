"""What a first overlay calls and says of each operation, and what it leaves open."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from toolcharter.authoring.catalogue import (
    first_sentence,
    function_of,
    selectors,
    summary_of,
)
from toolcharter.authoring.records import Fields, reply_fields
from toolcharter.diagnostics import UnusableInput
from toolcharter.lower.api_inputs import ApiInput, read_api_inputs, sendable_shapes
from toolcharter.lower.idempotency import without_keys
from toolcharter.overlay.names import folded, usable_package_name, usable_tool_name
from toolcharter.schemas.inputs import input_schema
from toolcharter.schemas.prose import one_line
from toolcharter.schemas.reader import ShapeReader
from toolcharter.spec import Spec
from toolcharter.spec.model import Operation, OperationEntry
from toolcharter_runtime.contract import methods
from toolcharter_runtime.text import compact_json, shorten


@dataclass(frozen=True)
class Argument:
    name: str
    about: str
    is_taken: bool
    names_a_place: bool  # required, and outside the body, as an owner or an id is


@dataclass(frozen=True)
class Draft:
    name: str
    selector: str
    entry: OperationEntry
    does: str
    arguments: list[Argument]
    output: Fields

    @property
    def is_read(self) -> bool:
        return self.entry.method in methods.SAFE

    @property
    def sets_state(self) -> bool:
        return methods.may_set_state(self.entry.method, self.entry.path)


def drafts_for(spec: Spec, operations: Sequence[Operation]) -> list[Draft]:
    chosen_by = selectors(spec)
    names = tool_names([operation.entry for operation in operations])
    drafts = []
    for operation, name in zip(operations, names, strict=True):
        entry = operation.entry
        reader = ShapeReader(spec, entry)
        # FastAPI's summary is only the function's name, and its docstring says more.
        docstring = first_sentence(operation.description) if function_of(entry) else ""
        does = shorten(one_line(docstring or summary_of(spec, entry)), 200)
        arguments, output = (
            _arguments(reader, operation),
            reply_fields(reader, operation),
        )
        drafts.append(Draft(name, chosen_by[entry], entry, does, arguments, output))
    return drafts


def shared_arguments(drafts: Sequence[Draft]) -> list[Argument]:
    """Returns the arguments to put in `defaults`: those that all their tools take."""
    every = [argument for draft in drafts for argument in draft.arguments]
    uses = Counter(each.name for each in every if each.names_a_place)
    unwanted = {each.name for each in every if not each.is_taken}
    firsts = {each.name: each for each in reversed(every) if each.names_a_place}
    return [firsts[name] for name, n in uses.items() if n > 1 and name not in unwanted]


def _arguments(reader: ShapeReader, operation: Operation) -> list[Argument]:
    offered = without_keys(read_api_inputs(reader, operation)).by_argument
    # A read with no required argument starts with them all; a write starts with none.
    takes_all = operation.entry.method in methods.SAFE and not any(
        each.required for each in offered.values()
    )
    return [
        Argument(
            name,
            _about(reader, each),
            is_taken=each.required or takes_all,
            names_a_place=each.required and each.location != "body",
        )
        for name, each in offered.items()
    ]


def _about(reader: ShapeReader, api_input: ApiInput) -> str:
    try:
        schema, _ = input_schema(reader, sendable_shapes(reader, api_input))
    except UnusableInput:
        schema = {}  # `generate` explains, should this argument be picked
    kind = schema.get("format") or schema.get("type", "")
    if "enum" in schema:
        kind = [v if isinstance(v, str) else compact_json(v) for v in schema["enum"]]
    facts = [
        "required" if api_input.required else "",
        kind if isinstance(kind, str) else " | ".join(kind),
        schema.get("description", ""),
    ]
    return "; ".join(filter(None, facts))


def package_for(spec: Spec) -> str:
    info = spec.data.get("info")
    title = str(info.get("title", "")) if isinstance(info, dict) else ""
    noise = r"\b(the|rest|web|http|open ?api|fastapi|swagger|apis?|v?[0-9][0-9.]*)\b"
    return usable_package_name(" ".join(re.sub(noise, " ", title.lower()).split()[:3]))


def tool_names(entries: Sequence[OperationEntry]) -> list[str]:
    functions = Counter(map(function_of, entries))
    names: dict[str, str] = {}
    for entry in entries:
        words = entry.id or entry.route
        if function := function_of(entry):
            # Routers often call their functions just `create` or `index`.
            is_clear = functions[function] == 1 and "_" in function.strip("_")
            words = function if is_clear else _with_resource(function, entry)
        name = stem = usable_tool_name(words)
        serial = 1
        while folded(name) in names:
            serial += 1
            name = f"{stem}_{serial}"
        names[folded(name)] = name
    return list(names.values())


def _with_resource(function: str, entry: OperationEntry) -> str:
    news = [
        segment
        for segment in entry.path.split("/")
        if not re.fullmatch(r"|api|v\d+|.*\{.*", segment)
        and folded(segment.replace("-", "")).removesuffix("s") not in folded(function)
    ]
    return " ".join([function, *news[-1:]])
