"""Warnings about lookups and rules that do less than they seem to."""

from collections.abc import Iterator, Mapping

from toolcharter.lint.finding import Finding
from toolcharter.lower.tool import LoweredTool
from toolcharter_runtime.contract import Rule, ToolContract


def rule_findings(
    lowered: LoweredTool, tools: Mapping[str, ToolContract]
) -> Iterator[Finding]:
    tool = lowered.contract
    for rule in tool.get("rules", ()):
        # A rule of `defaults` needs an example on one of its tools only.
        if not any(_has_example(other, rule) for other in tools.values()):
            yield Finding(
                "untested-rule",
                ("rules", rule["code"]),
                f"No example breaks the rule '{rule['code']}'.",
                f"Add one under 'examples', with 'expect: {rule['code']}'.",
                since=2,
            )
    for name in lowered.scope.tool.extra_inputs:
        if name not in lowered.arguments_read:
            yield Finding(
                "unused-input",
                ("extra_inputs", name),
                f"No expression reads '{name}', so what the model gives is dropped.",
                f"Use args.{name} in a 'value', a lookup or a rule, or remove it.",
                since=2,
            )


def _has_example(tool: ToolContract, rule: Rule) -> bool:
    # A lookup that is given as null is a 404, which may have the rule's code too.
    is_shared = any(
        each.get("code") == rule["code"] for each in tool["errors"].values()
    )
    needed = [
        n for n, each in tool.get("lookups", {}).items() if "optional" not in each
    ]
    return rule in tool.get("rules", ()) and any(
        example["expect"] == rule["code"]
        and not (
            is_shared
            and any(example.get("given", {}).get(n, 0) is None for n in needed)
        )
        for example in tool.get("examples", ())
    )
