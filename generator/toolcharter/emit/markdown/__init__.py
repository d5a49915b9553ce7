"""CONTRACTS.md: the contracts as a reviewer reads them.

The page has an overview, then what holds for every tool, then a section for each tool.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from toolcharter.emit import markup
from toolcharter.emit.json_text import readable_json
from toolcharter.emit.markdown.examples import example_blocks, prompt_blocks
from toolcharter.emit.markdown.guards import approval_cell, guard_blocks, guard_notes
from toolcharter.emit.markdown.inputs import input_blocks
from toolcharter.emit.markdown.results import result_blocks, with_use
from toolcharter.emit.markup import bullets, cell_code, code, prose, table
from toolcharter.emit.rendering import render
from toolcharter.overlay.named_values import as_written
from toolcharter.wording import contracts as wording
from toolcharter.wording.contracts import route_text
from toolcharter.wording.description import definition_bytes, estimated_tokens
from toolcharter_runtime.contract import Contracts, ToolContract, apis_of, limits_of
from toolcharter_runtime.contract.methods import SAFE
from toolcharter_runtime.ledger.identity import contract_digest
from toolcharter_runtime.text import duration_text

_NONE = "none"
_Column = Callable[[ToolContract], str]


def contracts_markdown(contracts: Contracts) -> str:
    tools = [_as_written(tool) for tool in contracts["tools"]]
    # The trail names the stored contract, whose expressions hold their `let` values.
    digests = map(contract_digest, contracts["tools"])
    usual = _usual_settings(tools)
    sections = [
        ("Every tool", _shared_blocks(contracts, usual)),
        *(
            (code(tool["name"]), _tool_blocks(tool, usual, digest))
            for tool, digest in zip(tools, digests, strict=True)
        ),
    ]
    if prompts := contracts.get("prompts"):
        sections.append(("Test prompts", prompt_blocks(prompts)))
    if phrases := contracts.get("phrases"):
        rows = [(cell_code(key), prose(text)) for key, text in phrases.items()]
        listing = table(("Key", "The model reads"), rows)
        sections.append(("The overlay's own phrases", iter([listing])))
    return render(
        "CONTRACTS.md.jinja",
        package=code(contracts["package"]),
        overview=_overview(tools),
        sections=sections,
    )


def _as_written(tool: ToolContract) -> ToolContract:
    written: ToolContract = as_written(tool, tool["let"]) if "let" in tool else tool
    return written


def _overview(tools: list[ToolContract]) -> Iterator[str]:
    """Yields a table of the writes, and one of the other tools."""
    yield _tool_table(
        [tool for tool in tools if tool["level"] == "write"],
        {
            "Write": _link,
            "Operation": _operation,
            "Rules": _rules,
            "Approval": approval_cell,
            "Limits": _limits,
            "Reversible": _reversible,
        },
    )
    yield _tool_table(
        [tool for tool in tools if tool["level"] != "write"],
        {
            "Read or prepare": _link,
            "Level": lambda t: t["level"] + " (author's claim)" * _is_claim(t),
            "Operation": _operation,
            "Rules": _rules,
            "Limits": _limits,
        },
    )


def _tool_table(tools: list[ToolContract], columns: dict[str, _Column]) -> str:
    """Leaves out a column that would say "none" in every row.

    No column depends on a tool's wording. Rows are adjacent lines, so git could not
    merge two branches that reword neighbours.
    """
    cells = {title: [*map(cell, tools)] for title, cell in columns.items()}
    cells = {title: each for title, each in cells.items() if set(each) != {_NONE}}
    return table([*cells], [*zip(*cells.values(), strict=True)])


def _link(tool: ToolContract) -> str:
    return f"[{cell_code(tool['name'])}](#{tool['name'].lower()})"


def _operation(tool: ToolContract) -> str:
    return cell_code(route_text(tool["request"]))


def _rules(tool: ToolContract) -> str:
    codes = (
        cell_code(rule["code"])
        + ("" if rule.get("enforce", True) else " (not enforced)")
        for rule in tool.get("rules", ())
    )
    return ", ".join(codes) or _NONE


def _limits(tool: ToolContract) -> str:
    return "; ".join(prose(wording.limit_terms(x)) for x in limits_of(tool)) or _NONE


def _reversible(tool: ToolContract) -> str:
    undo = tool["reversible"]
    if isinstance(undo, dict):
        return f"by {cell_code(undo['by'])}"
    return wording.reversible_text(undo)


def _settings(tool: ToolContract) -> dict[str, str]:
    """Returns the settings that most tools share, by their labels."""
    output = tool["output"]
    items = wording.counted(output["max_items"], "item")
    size = wording.counted(output["max_bytes"], "byte")
    return {
        "Timeout": f"{duration_text(tool['timeout'])}.",
        "Result size": f"cut at {items} or {size}.",
        "Repair": (
            "on. Arguments are repaired first: text that spells a value of the "
            "declared type becomes that value, and an empty optional one is left out."
            if tool.get("repair")
            else "off. An argument of the wrong type is refused."
        ),
    }


def _usual_settings(tools: list[ToolContract]) -> dict[str, str]:
    """Returns the commonest value of each setting, which the page states once."""
    values: dict[str, Counter[str]] = {}
    for tool in tools:
        for label, value in _settings(tool).items():
            values.setdefault(label, Counter())[value] += 1
    return {label: counts.most_common(1)[0][0] for label, counts in values.items()}


def _labelled(items: Iterable[tuple[str, str]]) -> str:
    return bullets(f"**{label}:** {text}" for label, text in items)


def _shared_blocks(contracts: Contracts, usual: dict[str, str]) -> Iterator[str]:
    yield bullets(_package_items(contracts))
    yield "Unless a tool's section says otherwise:"
    yield _labelled(usual.items())
    if notes := bullets(guard_notes(contracts["tools"])):
        yield "How the guards work:"
        yield notes


def _package_items(contracts: Contracts) -> Iterator[str]:
    for name, api in apis_of(contracts).items():
        label, address = f" {code(name)}" if name else "", api.get("base_url")
        yield f"**API{label}:** {code(address) if address else 'given by the host'}"
        label = label and f" for{label}"
        credentials = [code(wording.credential_text(each)) for each in api["auth"]]
        yield from (f"**Credential{label}:** {x}" for x in credentials or ["none"])
    if "edition" in contracts:
        yield f"**Edition:** {contracts['edition']}"
    if "runtime" in contracts:
        yield f"**Enforced by:** the installed {code('toolcharter_runtime')}"
    if "language" in contracts:
        yield f"**Language of the fixed phrases:** {code(contracts['language'])}"


def _tool_blocks(
    tool: ToolContract, usual: dict[str, str], digest: str
) -> Iterator[str]:
    yield _labelled(
        [*_summary_items(tool, usual), ("Contract on the trail", code(digest))]
    )
    if _is_claim(tool):
        yield (
            f"> **The author's claim:** this {prose(tool['request']['method'])} "
            f"{'changes' if tool['level'] == 'read' else 'finalizes'} nothing. "
            "toolcharter cannot check that, and the call runs without approval."
        )
    for heading, blocks in (
        ("Inputs", input_blocks(tool)),
        ("Guards", guard_blocks(tool)),
        ("Examples", example_blocks(tool)),
        ("Result", result_blocks(tool)),
        ("What the model sees", _definition_blocks(tool)),
    ):
        if written := [block for block in blocks if block]:
            yield from (f"### {heading}", *written)


def _summary_items(
    tool: ToolContract, usual: dict[str, str]
) -> Iterator[tuple[str, str]]:
    yield "Does", prose(tool["does"])
    for entry in tool["not_for"]:
        yield "Not for", with_use(entry["text"], entry.get("use"))
    yield "Level", tool["level"]
    deprecated = ", which the API has **deprecated**" if tool.get("deprecated") else ""
    yield "Operation", code(route_text(tool["request"])) + deprecated
    yield from (item for item in _settings(tool).items() if item not in usual.items())


def _definition_blocks(tool: ToolContract) -> Iterator[str]:
    size = wording.counted(definition_bytes(tool), "byte")
    yield markup.block(tool["description"], "text")
    yield markup.block(readable_json(tool["input_schema"]).rstrip(), "json")
    yield f"That is {size} as compact JSON, or about {estimated_tokens(tool)} tokens."


def _is_claim(tool: ToolContract) -> bool:
    """Returns whether only the author's word says that the call changes nothing."""
    return tool["level"] != "write" and tool["request"]["method"] not in SAFE
