"""Warnings about the operations that a tool calls, its lookups included."""

from collections.abc import Iterator

from toolcharter.lint.finding import Finding
from toolcharter.lower.tool import LoweredTool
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
