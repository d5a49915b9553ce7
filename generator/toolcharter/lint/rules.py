"""Warnings about lookups, rules and context that do less than they seem to."""

from collections.abc import Iterable, Iterator, Mapping

from toolcharter.lint.finding import Finding
from toolcharter.lower.tool import LoweredTool
from toolcharter_runtime.contract import Rule, ToolContract
from toolcharter_runtime.contract.members import all_members
from toolcharter_runtime.expressions.reading import reading_of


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
    yield from _unconfined(lowered, tools)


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


def _unconfined(
    lowered: LoweredTool, tools: Mapping[str, ToolContract]
) -> Iterator[Finding]:
    tool, own = lowered.contract, lowered.scope.tool.inputs or {}
    used = _confining_context(tool)
    if "after" in tool and tool["after"]["same"]:
        used |= _confining_context(tools[tool["after"]["tool"]])
    replaced = [key for key, rule in own.items() if rule.sources and not rule.value]
    wanted = {
        rule.context
        for key, rule in lowered.scope.overlay.common_inputs.items()
        if rule.context and key not in replaced
    }
    for key in sorted(wanted - used):
        yield Finding(
            "unconfined",
            ("operation",),
            f"'defaults' confines tools to the context's '{key}', but this one neither "
            "sends nor checks it, so it reaches anyone's records.",
            f"Add a rule that compares the record's owner with context.{key}.",
            since=2,
        )


def _confining_context(tool: ToolContract) -> set[str]:
    """The context values that go into a request, or that a rule judges by."""
    lookups = tool.get("lookups", {}).values()
    inputs = [each for read in (tool, *lookups) for each in read["request"]["inputs"]]
    members = list(all_members(inputs))
    sources = [
        *(rule["require"] for rule in tool.get("rules", ())),
        *(member["value"] for member in members if "value" in member),
        *(source for lookup in lookups for source in lookup["arguments"].values()),
    ]
    return {m["context"] for m in members if "context" in m} | _context_in(sources)


def _context_in(sources: Iterable[str]) -> set[str]:
    readings = (reading_of(source).get("context") for source in sources)
    return {key for reading in readings if reading for key in reading.fields}
