"""Warnings about the operations that a tool calls, its lookups included."""

from collections.abc import Iterator

from toolcharter.diagnostics import first_few
from toolcharter.lint.finding import Finding
from toolcharter.lower.keep import left_out
from toolcharter.lower.tool import LoweredTool
from toolcharter_runtime.contract import key_name
from toolcharter_runtime.contract.methods import SAFE


def operation_findings(lowered: LoweredTool) -> Iterator[Finding]:
    level = lowered.contract["level"]
    if level != "write" and lowered.scope.operation.entry.method not in SAFE:
        yield Finding(
            "post-not-write",
            ("level",),
            f"A {level} runs without approval, and this one is a POST.",
            "Make it a write, or say why it is safe: accept: {post-not-write: REASON}.",
        )
    if lowered.scope.operation.entry.method == "PUT":
        yield from _partial_put(lowered)
    for keys, read in lowered.reads.items():
        if read.scope.operation.entry.method not in SAFE:
            yield Finding(
                "post-not-write",
                (*keys, "operation"),
                f"'{keys[-1]}' runs without approval, and it is a POST.",
                "Name a read, or say why it is safe: accept: {post-not-write: REASON}.",
            )
    for scope in (lowered.scope, *(read.scope for read in lowered.reads.values())):
        if scope.operation.entry.deprecated:
            yield Finding(
                "deprecated",
                (*scope.within, "operation"),
                "The spec marks this operation as deprecated.",
                "Move to its successor; 'toolcharter list' finds operations.",
            )


def _partial_put(lowered: LoweredTool) -> Iterator[Finding]:
    tool = lowered.contract
    key = key_name(tool["idempotency"]) if "idempotency" in tool else None
    lost = [e for e in left_out(lowered.scope, lowered.offered, tool) if e != key]
    if lost:
        names = first_few(lost, 5)
        yield Finding(
            "partial-put",
            ("keep",) if "keep" in tool else ("operation",),
            f"A PUT replaces the record, and may wipe what a call leaves out: {names}.",
            "The lookup does not give these. Require them, or give each a `value`."
            if "keep" in tool
            else "Add a lookup of the record, and name it in 'keep'.",
            since=3,
        )
