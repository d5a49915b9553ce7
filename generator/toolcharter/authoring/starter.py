"""A first overlay for some operations, short enough to read and to keep."""

import re
import textwrap
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from toolcharter.authoring.drafts import Draft, drafts_for, shared_arguments
from toolcharter.diagnostics import Place, Report
from toolcharter.emit.rendering import render
from toolcharter.lint.words import is_secret
from toolcharter.lower.credentials import lower_credentials
from toolcharter.overlay.editions import LATEST
from toolcharter.overlay.model import Overlay
from toolcharter.overlay.names import folded
from toolcharter.overlay.settings import Settings
from toolcharter.spec import Spec
from toolcharter.spec.model import Operation
from toolcharter_runtime.contract import variable_name
from toolcharter_runtime.text import printable, shorten

_WIDTH = 82  # of a line below `inputs` or `output`
# Up to this many tools, choices get a line each. With more, they get lists.
_FEW_TOOLS = 3
_MOST_LINES = 12  # of choices that are commented out


@dataclass(frozen=True)
class Starter:
    text: str
    lacks_credential: bool


def starter_overlay(
    spec: Spec,
    operations: Sequence[Operation],
    *,
    package: str,
    source: str,
    allow_remote_refs: bool,
    api: str = "",
    beside: Collection[str] = (),
) -> Starter:
    """Returns an overlay that names the spec as `source`, under `apis` if `api` is set.

    `beside` holds the tools of an overlay that this one will be added to.
    """
    settings = Settings.model_validate(
        {
            "toolcharter": LATEST,
            "package": package,
            "allow_remote_refs": allow_remote_refs,
            **({"apis": {api: {}}} if api else {}),
        }
    )
    bare = Overlay(Path(), settings, {}, (), {}, lambda *_: Place(spec.name))
    credentials = [
        {key: value for key, value in each.items() if value and key != "optional"}
        for each in lower_credentials(bare, api, operations, Report())
    ]
    taken = set(map(folded, beside))
    drafts = [
        replace(each, name=f"{api}_{each.name}") if folded(each.name) in taken else each
        for each in drafts_for(spec, operations)
    ]
    shared = (
        [] if beside else shared_arguments(drafts)
    )  # Defaults would reach those too.
    layout = _Layout({each.name for each in shared}, len(drafts) <= _FEW_TOOLS)
    text = render(
        "starter.yaml.jinja",
        settings=settings,
        source=source,
        api=api,
        prefix=variable_name(package, api, ""),
        has_server=all("://" in (each.server or "") for each in operations),
        credentials=credentials,
        shared=[_line(each.name, each.about) for each in shared],
        tools=drafts,
        layout=layout,
        value=value_of,
        comment=comment,
    )
    return Starter(text, lacks_credential=bool(operations) and not credentials)


@dataclass(frozen=True)
class _Layout:
    """The lines of a tool's keys. Each method returns those of one key."""

    shared: set[str]
    is_roomy: bool

    def inputs(self, tool: Draft) -> list[str]:
        taken = {each.name: each.about for each in tool.arguments if each.is_taken}
        others = {each.name: each.about for each in tool.arguments if not each.is_taken}
        own = {name: about for name, about in taken.items() if name not in self.shared}
        if not others and not own:
            return ["inputs: {}" + ("  # only those of `defaults`" if taken else "")]
        if not self.is_roomy:
            first = value_of(list(own)) if own else "{}" if taken else "TODO  # a list"
            return [
                *_wrapped(f"inputs: {first}", own),
                *_indented(_named(list(others), 2)),
            ]
        # With no line of its own, the key would have no value.
        lines = _choices(own or taken, others)
        return [
            "inputs:"
            + ("" if taken else "  # TODO: uncomment those that the model may pass"),
            *_indented(lines),
        ]

    def output(self, tool: Draft) -> list[str]:
        fields = tool.output
        if not (fields.kept or fields.others or fields.related):
            return ["output: all  # the spec describes no fields"]
        others = {path: _caution(path) for path in fields.others} | {
            path: _caution(path) or (f"also {', '.join(more)}" if more else "")
            for path, more in fields.related.items()
        }
        if self.is_roomy:
            note = (
                ""
                if fields.kept
                else "  # TODO: uncomment those that the model may see"
            )
            return [
                f"output:{note}",
                *_indented(_choices(dict.fromkeys(fields.kept, ""), others)),
            ]
        first = value_of(fields.kept) if fields.kept else "TODO  # a list"
        harmless = [path for path in others if not _caution(path)]
        return [
            *_wrapped(f"output: {first}", fields.kept),
            *_indented(_named(harmless, 2)),
        ]


def _choices(taken: dict[str, str], others: dict[str, str]) -> list[str]:
    shown = list(others.items())[:_MOST_LINES]
    return [
        *(_line(key, note) for key, note in taken.items()),
        *(_line(key, note, "# ") for key, note in shown),
        *_named(list(others)[_MOST_LINES:], 4),
    ]


def _line(key: str, note: str, mark: str = "") -> str:
    entry = f"{mark}{value_of(key)}:"
    room = max(_WIDTH - len(entry) - 4, 30)
    return f"{entry}  # {shorten(comment(note), room)}" if note.strip() else entry


def _named(keys: list[str], most_lines: int) -> list[str]:
    return textwrap.wrap(
        ", ".join(map(comment, keys)),
        _WIDTH,
        initial_indent="# also: ",
        subsequent_indent="#   ",
        max_lines=most_lines,
        placeholder=" …",
        break_on_hyphens=False,
    )


def _wrapped(line: str, keys: Iterable[str]) -> list[str]:
    """Wraps a list over lines, but never inside a quoted name."""
    if any(" " in key for key in keys):
        return [line]
    return textwrap.wrap(
        line,
        _WIDTH,
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def _caution(path: str) -> str:
    return "looks like a secret" if is_secret(path.rpartition(".")[2]) else ""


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
