"""Findings as text, Markdown, JSON and GitHub annotations."""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from toolcharter.diff.findings import EVERY_TOOL, Finding, Note
from toolcharter.emit.markup import cell_code, code
from toolcharter.wording.contracts import counted
from toolcharter_runtime.text import printable

if TYPE_CHECKING:
    from toolcharter.diff.runtime_change import RuntimeChange


def summary(findings: Sequence[Finding]) -> str:
    if not findings:
        return "No contract changed."
    counts = Counter(found.note.kind for found in findings)
    kinds = ", ".join(f"{count} {kind}" for kind, count in counts.items())
    return f"{counted(len(findings), 'finding')}: {kinds}."


def text_lines(findings: Sequence[Finding]) -> list[str]:
    return [
        f"{note.kind:<10}  {printable(tools)}: {note.message()} [{note.rule}]"
        for note, tools in _grouped(findings).items()
    ]


def as_text(findings: Sequence[Finding]) -> str:
    return "\n".join([*text_lines(findings), summary(findings)])


def as_markdown(findings: Sequence[Finding]) -> str:
    lines = ["### Tool contracts", "", summary(findings)]
    if findings:
        lines += ["", "| Kind | Tool | Change | Rule |", "|---|---|---|---|"]
    for note, tools in _grouped(findings).items():
        kind = f"**{note.kind}**" if note.kind == "permission" else note.kind
        # In code spans, upstream text cannot link, mention anyone or hide itself.
        cells = kind, cell_code(tools), note.message(cell_code), note.rule
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def as_json(findings: Sequence[Finding]) -> str:
    records = [
        {
            "tool": found.tool,
            "kind": found.note.kind,
            "rule": found.note.rule,
            "message": found.note.message(),
        }
        for found in findings
    ]
    return json.dumps(records, indent=2)


def as_annotation(found: Finding, file: str, failing: Collection[str]) -> str:
    note = found.note
    level = "warning" if note.kind in ("permission", "breaking") else "notice"
    level = "error" if note.kind in failing else level
    title = f"{note.kind}: {note.rule}"
    message = _escaped(f"{_label(found.tool)}: {note.message()}")
    return f"::{level} file={_property(file)},title={_property(title)}::{message}"


def runtime_line(change: "RuntimeChange", style: str) -> str:
    if style == "markdown":
        return f"\n{change.line(code)}"
    return (
        f"::notice::{_escaped(change.line())}" if style == "github" else change.line()
    )


def _escaped(text: str) -> str:
    return printable(text).replace("%", "%25")


def _property(text: str) -> str:
    return _escaped(text).replace(":", "%3A").replace(",", "%2C")


def _label(tool: str) -> str:
    return "every tool" if tool == EVERY_TOOL else tool


def _grouped(findings: Sequence[Finding]) -> dict[Note, str]:
    """Groups tools by note, as one change to a spec often touches several alike."""
    tools: dict[Note, list[str]] = {}
    for found in findings:
        tools.setdefault(found.note, []).append(_label(found.tool))
    return {note: ", ".join(names) for note, names in tools.items()}
