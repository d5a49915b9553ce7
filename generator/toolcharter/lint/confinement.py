"""Warnings about tools that reach records which are not the caller's."""

from collections.abc import Iterator, Mapping

from toolcharter.lint import words
from toolcharter.lint.fields import fields
from toolcharter.lint.finding import Finding
from toolcharter.lower.tool import LoweredTool
from toolcharter_runtime.contract import (
    Input,
    RequestTemplate,
    ToolContract,
    enforced_rules,
)
from toolcharter_runtime.contract.members import all_members
from toolcharter_runtime.expressions.reading import reading_of
from toolcharter_runtime.expressions.uses import fields_read

Tools = Mapping[str, ToolContract]


def confinement_findings(lowered: LoweredTool, tools: Tools) -> Iterator[Finding]:
    forgotten = _forgotten_defaults(lowered, tools)
    for key in sorted(forgotten):
        yield Finding(
            "unconfined",
            ("operation",),
            f"'defaults' confines tools to the context's '{key}', but this one neither "
            "sends nor checks it, so it reaches anyone's records.",
            f"Add a rule that compares the record's owner with context.{key}.",
            since=2,
        )
    if not (ids := _ids_taken(lowered)):
        return
    tool = lowered.contract
    read = {key for other in tools.values() for key in _context_read(other)}
    owners = {key for key in read if not words.is_setting(key)}
    for key in sorted(owners - _confining(tool, tools, ids) - forgotten):
        message = (
            f"The package reads the context's '{key}', but nothing ties '{ids[0]}' to "
            "it here, so this tool reaches anyone's records."
        )
        if key in _context_sent(tool["request"], {}):
            message += (
                " Sending the value beside an id does not make the API compare the "
                "two, and it may mean something else to this operation."
            )
        remedy = f"Add a rule that compares the record's owner with context.{key}."
        yield Finding("unconfined-record", ("operation",), message, remedy, since=3)


def _forgotten_defaults(lowered: LoweredTool, tools: Tools) -> set[str]:
    """Returns the context keys of `defaults.inputs` that the tool never uses."""
    tool, own = lowered.contract, lowered.scope.tool.inputs or {}
    used = _context_used(tool)
    if "after" in tool and tool["after"]["same"]:
        used |= _context_used(tools[tool["after"]["tool"]])
    replaced = [key for key, rule in own.items() if rule.sources and not rule.value]
    wanted = {
        rule.context
        for key, rule in lowered.scope.overlay.common_inputs.items()
        if rule.context and key not in replaced
    }
    return wanted - used


def _ids_taken(lowered: LoweredTool) -> list[str]:
    """Returns the model's arguments that seem to name a record."""
    tool = lowered.contract
    cursor = (
        tool["output"]["paging"]["argument"] if "paging" in tool["output"] else None
    )
    wire = {each.get("argument"): each for each in tool["request"]["inputs"]}
    paths = [entry.path for entry in lowered.scope.api.spec.entries]
    looked_up = fields_read("args", _lookup_sources(tool))

    def is_id(name: str, top: str) -> bool:
        source = wire.get(top) if name == top else None
        if (source and source["location"] == "path") or name in looked_up:
            return True
        names = {name, source.get("name", name) if source else name}
        return any(words.is_id(each, paths) for each in names)

    return [
        field.text
        for field in fields(tool["input_schema"])
        if field.path[0] != cursor
        and field.may_be("string", "integer")
        and not field.has({"enum", "const"})
        and is_id(field.name, field.path[0])
    ]


def _confining(tool: ToolContract, tools: Tools, ids: list[str]) -> set[str]:
    """Returns the context keys that keep the tool's ids to one owner's records."""
    rules = [rule["require"] for rule in enforced_rules(tool)]
    keys = fields_read("context", rules)
    keys |= _scoping(tool["request"], {}, is_read=tool["level"] != "write")
    # A record that is not found among the owner's stops whatever needs the lookup.
    computed = _computed_sources(tool["request"])
    needed = {name for source in (*rules, *computed) for name in reading_of(source)}
    for name, lookup in tool.get("lookups", {}).items():
        if name in needed:
            keys |= _scoping(lookup["request"], lookup["arguments"], is_read=True)
    after = tool.get("after")
    if after and any(name in after["same"] for name in ids):
        keys |= _confining(tools[after["tool"]], tools, ids)
    return keys


def _scoping(
    request: RequestTemplate, given: Mapping[str, str], *, is_read: bool
) -> set[str]:
    """Returns the context keys that say where a request looks, not what it carries."""
    inputs = [(each, _context_behind(each, given)) for each in request["inputs"]]
    is_by_id = any(
        each["location"] == "path" and "argument" in each and not keys
        for each, keys in inputs
    )
    is_list = is_read and not is_by_id  # Any of its inputs is then a filter.
    return {
        key
        for each, keys in inputs
        if is_list or each["location"] in ("path", "header", "cookie")
        for key in keys
    }


def _context_behind(source: Input, given: Mapping[str, str]) -> set[str]:
    """Returns the context keys that an input carries. `given` is a lookup's `with`."""
    members = list(all_members([source]))
    computed = [member["value"] for member in members if "value" in member]
    computed += filter(None, [given.get(source.get("argument", ""))])
    sent = {member["context"] for member in members if "context" in member}
    return sent | fields_read("context", computed)


def _context_used(tool: ToolContract) -> set[str]:
    """Returns the context keys that go into a request, or that a rule judges by."""
    keys = fields_read("context", (rule["require"] for rule in enforced_rules(tool)))
    keys |= _context_sent(tool["request"], {})
    for lookup in tool.get("lookups", {}).values():
        keys |= _context_sent(lookup["request"], lookup["arguments"])
    return keys


def _context_read(tool: ToolContract) -> set[str]:
    variables = tool.get("variables", {})
    read = [*variables.get("context", ()), *variables.get("optional_context", ())]
    return _context_used(tool).union(read)


def _context_sent(request: RequestTemplate, given: Mapping[str, str]) -> set[str]:
    return {key for each in request["inputs"] for key in _context_behind(each, given)}


def _computed_sources(request: RequestTemplate) -> list[str]:
    return [m["value"] for m in all_members(request["inputs"]) if "value" in m]


def _lookup_sources(tool: ToolContract) -> list[str]:
    lookups = tool.get("lookups", {}).values()
    return [source for lookup in lookups for source in lookup["arguments"].values()]
