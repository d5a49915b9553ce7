"""Warnings about a repeat that may be replayed when it was meant to be sent."""

from collections.abc import Iterator, Mapping

from toolcharter.lint.finding import Finding
from toolcharter.overlay.model import Tool
from toolcharter_runtime.contract import ToolContract
from toolcharter_runtime.contract.methods import SET_STATE


def repeat_findings(
    tool: ToolContract, written: Tool, tools: Mapping[str, ToolContract]
) -> Iterator[Finding]:
    if tool["level"] != "write" or tool["idempotency"]["repeatable"]:
        return
    method, declared = tool["request"]["method"], written.idempotency
    is_decided = declared and (declared.identity or declared.repeatable is not None)
    if method in SET_STATE and not is_decided:
        yield Finding(
            "undecided-repeat",
            ("idempotency",),
            f"A {method} sets state, and a repeat of it is replayed even if someone "
            "else has changed that state since.",
            "Say 'idempotency: {repeatable: true}' to send every call, or "
            "'repeatable: false' or an 'identity' to keep the replay.",
            since=2,
        )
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
