"""The docstrings of generated code. They are for a programmer, not for a model."""

import textwrap
from collections.abc import Iterator

from toolcharter.overlay.named_values import as_written
from toolcharter.wording.contracts import conditions_text, limit_text
from toolcharter_runtime.contract import (
    ToolContract,
    approval_policy,
    enforced_rules,
    limits_of,
)
from toolcharter_runtime.text import duration_text, printable

_LINE_LENGTH = 88
_QUOTES = '"""'
_INDENT = "    "


def docstring(text: str, indent: int) -> str:
    """Returns `text` as a string literal. An indented line gets a hanging indent."""
    room = _LINE_LENGTH - indent
    lines = [
        line.replace("\\", "\\\\").replace(_QUOTES, r"\"\"\"")
        for number, paragraph in enumerate(text.split("\n"))
        for line in textwrap.wrap(
            printable(paragraph),
            room - (0 if number else 2 * len(_QUOTES)),
            subsequent_indent=2 * _INDENT * paragraph.startswith(_INDENT),
            break_on_hyphens=False,
        )
        or [""]
    ]
    if len(lines) == 1 and not lines[0].endswith('"'):
        return f"{_QUOTES}{lines[0]}{_QUOTES}"
    body = "\n".join([_QUOTES + lines[0], *lines[1:], _QUOTES])
    return textwrap.indent(body, " " * indent).lstrip()


def method_text(tool: ToolContract) -> str:
    """Returns what a tool does, what a call entails, and how it can fail."""
    tool = as_written(tool, tool["let"]) if "let" in tool else tool
    paragraphs = [
        _sentence(tool["does"]),
        "\n".join(_consequences(tool)),
        _section(
            "Not for", [_advice(e["text"], e.get("use")) for e in tool["not_for"]]
        ),
        _section("Error codes", list(_errors(tool))),
    ]
    return "\n\n".join(filter(None, paragraphs))


def _consequences(tool: ToolContract) -> Iterator[str]:
    if tool["level"] == "prepare":
        yield "This call finalizes nothing."
    if tool["level"] == "write":
        yield f"This write {_reversibility(tool)}."
        yield f"It {_approval(tool)}."
    if after := tool.get("after"):
        same = " and ".join(f"`{name}`" for name in after["same"])
        yield (
            f"Call `{after['tool']}` at most {duration_text(after['within'])} before it"
            + (f", with the same {same}." if same else ".")
        )
    if groups := tool.get("requires_any"):
        choices = (" with ".join(f"`{name}`" for name in group) for group in groups)
        yield f"Give {' or '.join(choices)}."
    names = {f"args.{name}": f"`{name}`" for name in tool["input_schema"]["properties"]}
    if limits := [limit_text(x, names) for x in limits_of(tool) if "then" not in x]:
        yield f"It is limited to {', and to '.join(limits)}."
    for limit in limits_of(tool):
        if "then" in limit:
            yield f"Beyond {limit_text(limit, names)}, a person must approve it."


def _reversibility(tool: ToolContract) -> str:
    undo = tool["reversible"]
    if isinstance(undo, dict):
        return f"can be undone with `{undo['by']}`"
    return "can be undone" if undo else "cannot be undone"


def _approval(tool: ToolContract) -> str:
    if tool["approval"] == "never":
        return "needs no approval"
    unless = approval_policy(tool).get("unless")
    if unless is None:
        return "needs a person's approval"
    condition = unless if isinstance(unless, str) else conditions_text(unless)
    return f"needs a person's approval unless `{' '.join(condition.split())}`"


def _errors(tool: ToolContract) -> Iterator[str]:
    """Yields each of the tool's own codes once, with a rule's words before a hint."""
    reasons: dict[str, str] = {}
    for rule in enforced_rules(tool):
        reasons.setdefault(rule["code"], rule["says"])
    for status, error in tool["errors"].items():
        if "code" in error:
            answer = "with an error" if status == "default" else status
            hint = _advice(error["hint"], error.get("use")) if "hint" in error else ""
            reasons.setdefault(error["code"], f"The API answered {answer}. {hint}")
    return (f"{code}: {_sentence(reason)}" for code, reason in reasons.items())


def _advice(text: str, tool: str | None) -> str:
    return f"{text.rstrip('.')}; use `{tool}`." if tool else _sentence(text)


def _section(title: str, entries: list[str]) -> str:
    return f"\n{_INDENT}".join([f"{title}:", *entries]) if entries else ""


def _sentence(text: str) -> str:
    text = " ".join(text.split())
    return text if text.endswith((".", "!", "?", "。", "…")) else f"{text}."
