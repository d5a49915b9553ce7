"""Warnings about a repeat that may be replayed when it was meant to be sent."""

from collections.abc import Iterator, Mapping

from toolcharter.lint.finding import Finding
from toolcharter.overlay.model import Tool
from toolcharter_runtime.contract import ToolContract
from toolcharter_runtime.contract.members import amount_arguments
from toolcharter_runtime.contract.methods import SET_STATE, may_set_state


def repeat_findings(
    tool: ToolContract, written: Tool, tools: Mapping[str, ToolContract]
) -> Iterator[Finding]:
    if tool["level"] != "write":
        return
    yield from _partial_undo(tool, tools)
    if tool["idempotency"]["repeatable"]:
        return
    method, declared = tool["request"]["method"], written.idempotency
    is_decided = declared and (declared.identity or declared.repeatable is not None)
    # A call of the other tool of a pair ends the replay by itself.
    is_paired = any(
        _undoer(one) == other["name"] != one["name"]
        for each in tools.values()
        for one, other in ((tool, each), (each, tool))
    )
    remedy = (
        "Say 'idempotency: {repeatable: true}' to send every call, or "
        "'repeatable: false' or an 'identity' to keep the replay."
    )
    if method in SET_STATE and not is_decided:
        message = (
            f"A {method} sets state, and a repeat of it is replayed even if someone "
            "else has changed that state since."
        )
        yield Finding("undecided-repeat", ("idempotency",), message, remedy, since=2)
    elif may_set_state(method, tool["request"]["path"]) and not (
        is_decided or is_paired
    ):
        message = (
            "This POST acts on one record. If it sets state, then off, on, off replays "
            "the third call, and the record stays on."
        )
        yield Finding("undecided-repeat", ("idempotency",), message, remedy, since=3)
    undo = tool["reversible"]
    if not isinstance(undo, dict) or "arguments" in undo:
        return
    if reason := _why_unmatched(tool, tools[undo["by"]]):
        yield Finding(
            "unmatched-undo",
            ("reversible", "by"),
            f"It can never be told that '{undo['by']}' undid this write, since "
            f"{reason}. A repeat stays a replay.",
            "Give its arguments under 'with', as in {id: response.id}.",
            since=2,
        )


def _undoer(tool: ToolContract) -> str | None:
    undo = tool.get("reversible")
    return undo["by"] if isinstance(undo, dict) else None


def _partial_undo(
    tool: ToolContract, tools: Mapping[str, ToolContract]
) -> Iterator[Finding]:
    undo = tool["reversible"]
    if not isinstance(undo, dict) or undo["by"] not in tools:
        return
    given = undo.get("arguments", tool["input_schema"]["properties"])
    for name in amount_arguments(tools[undo["by"]]):
        if name not in given:
            yield Finding(
                "partial-undo",
                ("reversible", "by"),
                f"'{undo['by']}' takes '{name}', so it may undo only a part of this "
                "write, and `with` does not say how much the whole is.",
                f"Give '{name}' under 'with', as in {{{name}: response.{name}}}.",
                since=3,
            )


def _why_unmatched(tool: ToolContract, undoer: ToolContract) -> str | None:
    ours, theirs = tool["request"], undoer["request"]
    if (
        ours["path"] == theirs["path"]
        and {ours["method"], theirs["method"]} <= SET_STATE
    ):
        return None  # the URL tells
    if undoer is tool:
        return "a call with the same arguments is this write again"
    for name in undoer["input_schema"].get("required", ()):
        if name not in tool["input_schema"]["properties"]:
            return f"this tool has no argument '{name}'"
    return None
