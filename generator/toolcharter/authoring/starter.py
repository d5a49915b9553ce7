"""A first overlay for some operations, with the choices laid out for a person."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from toolcharter.authoring.catalogue import selectors
from toolcharter.authoring.choices import Argument, argument_choices, output_choices
from toolcharter.diagnostics import Place, Report
from toolcharter.emit.environment import render
from toolcharter.lint.words import is_secret
from toolcharter.lower.credentials import lower_credentials
from toolcharter.overlay.model import Overlay
from toolcharter.overlay.names import folded, usable_package_name, usable_tool_name
from toolcharter.overlay.settings import Settings
from toolcharter.runtime.text import compact_json, printable, shorten
from toolcharter.schemas.prose import one_line
from toolcharter.spec import Spec
from toolcharter.spec.model import Operation

_SAFE_METHODS = ("GET", "HEAD", "OPTIONS", "QUERY", "TRACE")
_LINE_LENGTH = 88


@dataclass(frozen=True)
class _Choice:
    key: str
    is_taken: bool
    note: str = ""


@dataclass(frozen=True)
class _Draft:
    name: str
    selector: str
    operation: Operation
    does: str
    is_read: bool
    inputs: list[_Choice]
    outputs: list[_Choice]


def package_for(spec: Spec) -> str:
    info = spec.data.get("info")
    title = str(info.get("title", "")) if isinstance(info, dict) else ""
    noise = r"\b(the|rest|web|http|open ?api|swagger|apis?|v?[0-9][0-9.]*)\b"
    return usable_package_name(" ".join(re.sub(noise, " ", title.lower()).split()[:3]))


def starter_overlay(
    spec: Spec,
    operations: Sequence[Operation],
    *,
    package: str,
    source: str,
    allow_remote_refs: bool,
) -> str:
    """`source` is the spec as the overlay should name it."""
    settings = Settings(
        toolcharter=1, package=package, allow_remote_refs=allow_remote_refs
    )
    bare = Overlay(Path(), settings, {}, (), {}, lambda *_: Place(spec.name))
    chosen_by = selectors(spec)
    return render(
        "starter.yaml.jinja",
        settings=settings,
        source=source,
        has_server=all("://" in (each.server or "") for each in operations),
        credentials=[
            {key: value for key, value in each.items() if value and key != "optional"}
            for each in lower_credentials(bare, operations, Report())
        ],
        tools=[
            _draft(spec, operation, name, chosen_by[operation.entry])
            for operation, name in zip(operations, _names(operations), strict=True)
        ],
        value=_value,
        comment=_comment,
        lines=_choice_lines,
    )


def _names(operations: Sequence[Operation]) -> list[str]:
    names: dict[str, str] = {}
    for operation in operations:
        name = stem = usable_tool_name(operation.entry.id or operation.entry.route)
        serial = 1
        while folded(name) in names:
            serial += 1
            name = f"{stem}_{serial}"
        names[folded(name)] = name
    return list(names.values())


def _draft(spec: Spec, operation: Operation, name: str, selector: str) -> _Draft:
    entry = operation.entry
    is_read = entry.method in _SAFE_METHODS
    arguments = argument_choices(spec, operation)
    # A read with no required argument starts with them all; a write starts with none.
    takes_all = is_read and not any(each.required for each in arguments.values())
    inputs = [
        _Choice(key, each.required or takes_all, _about(each))
        for key, each in arguments.items()
    ]
    return _Draft(
        name,
        selector,
        operation,
        shorten(one_line(entry.summary), 200),
        is_read,
        sorted(inputs, key=lambda each: not each.is_taken),
        _outputs(output_choices(spec, operation)),
    )


def _about(argument: Argument) -> str:
    schema = argument.schema
    kind = schema.get("format") or schema.get("type", "")
    if "enum" in schema:
        kind = [v if isinstance(v, str) else compact_json(v) for v in schema["enum"]]
    facts = [
        "required" if argument.required else "",
        kind if isinstance(kind, str) else " | ".join(kind),
        shorten(schema.get("description", ""), 100),
    ]
    return "; ".join(filter(None, facts))


def _outputs(paths: list[str]) -> list[_Choice]:
    """A line for each field; a related record gets one line that names the rest."""
    by_parent: dict[str, list[str]] = {"": []}
    for path in paths:
        by_parent.setdefault(path.rpartition(".")[0], []).append(path)
    # In an envelope such as {data: [...], has_more}, the record is one level down.
    main = next((own for own in by_parent.values() if any(map(_is_usual, own))), paths)
    harmless = [path for path in main if not is_secret(_last(path))]
    taken = [path for path in main if _is_usual(path)] or harmless[:4]
    choices = []
    for parent, own in by_parent.items():
        if not parent or own is main or not set(own).isdisjoint(taken):
            choices += [_Choice(path, path in taken, _caution(path)) for path in own]
        else:
            first = next(filter(_is_usual, own), own[0])
            others = ", ".join(_last(path) for path in own if path != first)
            choices.append(_Choice(first, False, others and f"also {others}"))
    return sorted(choices, key=lambda each: not each.is_taken)


def _last(path: str) -> str:
    return path.rpartition(".")[2]


def _is_usual(path: str) -> bool:
    return _last(path).lower() in ("id", "number", "name", "title", "status", "state")


def _caution(path: str) -> str:
    return "looks like a secret" if is_secret(_last(path)) else ""


def _choice_lines(choice: _Choice) -> list[str]:
    entry = f"{'' if choice.is_taken else '# '}{_value(choice.key)}:"
    room = max(_LINE_LENGTH - len(entry) - 10, 40)
    notes = textwrap.wrap(_comment(choice.note), room, break_on_hyphens=False)
    starts = [entry, *[" " * len(entry)] * len(notes)]
    return [
        f"{start}  # {note}" for start, note in zip(starts, notes, strict=False)
    ] or [entry]


def _comment(text: str) -> str:
    """Text that cannot end its comment."""
    return printable(shorten(" ".join(text.split()), 300))


def _value(value: object) -> str:
    """YAML on one line. Text is quoted unless YAML 1.1 and 1.2 both read it as such."""
    if isinstance(value, dict):
        pairs = (f"{key}: {_in_flow(item)}" for key, item in value.items())
        return f"{{{', '.join(pairs)}}}"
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
    return _value(text) if re.fullmatch(r"[\w-]+", text) else _quoted(text)


def _quoted(text: str) -> str:
    # Python's escapes for what cannot be printed are all YAML's too.
    return '"' + printable(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'
