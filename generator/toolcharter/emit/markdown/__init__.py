"""CONTRACTS.md: the contracts as a reviewer reads them."""

from collections.abc import Iterator

from toolcharter.emit import markup
from toolcharter.emit.environment import render
from toolcharter.emit.json_text import readable_json
from toolcharter.emit.markdown.examples import example_blocks, prompt_blocks
from toolcharter.emit.markdown.guards import approval_terms, guard_items, rule_blocks
from toolcharter.emit.markdown.inputs import input_blocks
from toolcharter.emit.markdown.results import result_blocks, with_use
from toolcharter.emit.markup import bullets, cell_code, code, prose, table
from toolcharter.wording import guards as wording
from toolcharter.wording.routes import route_text
from toolcharter.wording.size import definition_bytes, estimated_tokens
from toolcharter_runtime.contract import Contracts, ToolContract, limits_of
from toolcharter_runtime.contract.methods import SAFE
from toolcharter_runtime.text import duration_text


def contracts_markdown(contracts: Contracts) -> str:
    sections = [(code(tool["name"]), _tool_blocks(tool)) for tool in contracts["tools"]]
    if prompts := contracts.get("prompts"):
        sections.append(("Test prompts", prompt_blocks(prompts)))
    if phrases := contracts.get("phrases"):
        rows = [(cell_code(key), prose(text)) for key, text in phrases.items()]
        listing = table(("Key", "The model reads"), rows)
        sections.append(("The overlay's own phrases", iter([listing])))
    return render(
        "CONTRACTS.md.jinja",
        package=code(contracts["package"]),
        overview=_overview(contracts["tools"]),
        shared=bullets(_shared_items(contracts)),
        sections=sections,
    )


def _overview(tools: list[ToolContract]) -> str:
    has_rules = any("rules" in tool for tool in tools)
    rows = [_overview_row(tool, has_rules) for tool in tools]
    columns = ["Tool", "Level", "Reversible", "Approval", *["Rules"] * has_rules]
    columns += ["Operation", "Size (~tokens)"]
    return table(columns, rows, ends_in_numbers=True)


def _overview_row(tool: ToolContract, has_rules: bool) -> list[str]:
    name, level, undo = tool["name"], tool["level"], tool.get("reversible")
    if isinstance(undo, dict):
        undo = {"by": undo["by"]}
    approval = (
        approval_terms(tool["approval"], in_cell=True) if "approval" in tool else "-"
    )
    limits = [f"at most {prose(wording.limit_text(each))}" for each in limits_of(tool)]
    rules = ", ".join(cell_code(rule["code"]) for rule in tool.get("rules", ()))
    return [
        f"[{cell_code(name)}](#{name.lower()})",
        "**write**"
        if level == "write"
        else level + " (author's claim)" * _is_claim(tool),
        "-" if undo is None else prose(wording.reversible_text(undo)),
        "; ".join([approval, *limits]),
        *[rules or "-"] * has_rules,
        cell_code(route_text(tool["request"])),
        str(estimated_tokens(tool)),
    ]


def _shared_items(contracts: Contracts) -> Iterator[str]:
    address = contracts.get("base_url")
    yield f"**API:** {code(address) if address else 'given by the host'}"
    credentials = [code(wording.credential_text(each)) for each in contracts["auth"]]
    yield from (f"**Credential:** {text}" for text in credentials or ["none"])
    if "edition" in contracts:
        yield f"**Edition:** {contracts['edition']}"
    if "language" in contracts:
        yield f"**Language of the fixed phrases:** {code(contracts['language'])}"


def _tool_blocks(tool: ToolContract) -> Iterator[str]:
    request, level = tool["request"], tool["level"]
    yield (
        f"Level **{level}**: {code(route_text(request))}, "
        f"with a timeout of {duration_text(tool['timeout'])}."
    ) + (
        " The API has **deprecated** this operation." if tool.get("deprecated") else ""
    )
    if _is_claim(tool):
        yield (
            f"> **The author's claim:** this {prose(request['method'])} "
            f"{'changes' if level == 'read' else 'finalizes'} nothing. "
            "toolcharter cannot check that, and the call runs without approval."
        )
    yield f"**Does:** {prose(tool['does'])}"
    for entry in tool["not_for"]:
        yield f"**Not for:** {with_use(entry['text'], entry.get('use'))}"
    yield from input_blocks(tool)
    yield from rule_blocks(tool)
    yield from example_blocks(tool)
    yield from result_blocks(tool)
    yield bullets(guard_items(tool))
    size = wording.counted(definition_bytes(tool), "byte")
    yield (
        "**The model sees** this description and input schema "
        f"({size} as compact JSON):"
    )
    yield markup.block(tool["description"], "text")
    yield markup.block(readable_json(tool["input_schema"]).rstrip(), "json")


def _is_claim(tool: ToolContract) -> bool:
    """Whether only the author's word says that the call changes nothing."""
    return tool["level"] != "write" and tool["request"]["method"] not in SAFE
