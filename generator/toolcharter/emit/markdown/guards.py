"""What stands between a call and the API: rules, approval, repeats and limits."""

from collections.abc import Callable, Iterator, Mapping

from toolcharter.emit.markdown.results import with_use
from toolcharter.emit.markup import bullets, cell_expression, code, expression, prose
from toolcharter.wording import contracts as wording
from toolcharter.wording.contracts import route_text
from toolcharter_runtime import contract
from toolcharter_runtime.contract import ToolContract
from toolcharter_runtime.text import duration_text

_NOT_ENFORCED = "**Not enforced:** the trail records what it would refuse."


def guard_notes(tools: list[ToolContract]) -> Iterator[str]:
    """Explains, once for the page, each kind of guard that some tool has."""
    keys = {key for tool in tools for key in tool}
    if "lookups" in keys:
        yield (
            "A **lookup** is a read that the package makes with the caller's "
            "credentials. The model never sees it."
        )
    if "uuid_case" in keys:
        yield "A **UUID** is put in lower case on arrival, unless it has a `case`."
    if "rules" in keys:
        yield (
            "**Rules** are judged in order. The first that is broken refuses the call, "
            "and so does one that cannot be checked."
        )
    if "lock_until_settled" in keys:
        yield (
            "A **lock** outlasts an unknown outcome: other writes of that value are "
            "refused until the outcome is settled."
        )
    if "asks_after_denial" in keys:
        yield (
            "While a person's **no** stands, that principal's other calls of the tool "
            "need approval too. With a lock, only those with the same value do."
        )
    if "idempotency" in keys:
        yield "**Repeats** of a write are recognized within one principal and scope."
    if "examples" in keys:
        yield "`toolcharter check` runs the **examples** through the real guards."


def guard_blocks(tool: ToolContract) -> Iterator[str]:
    yield bullets(_fact_items(tool))
    if rules := tool.get("rules"):
        yield "\n".join(
            f"1. Rule {code(rule['code'])}: {with_use(rule['says'], rule.get('use'))}\n"
            f"   - Requires {expression(rule['require'])}"
            + ("" if rule.get("enforce", True) else f"\n   - {_NOT_ENFORCED}")
            for rule in rules
        )
    yield bullets(_guard_items(tool))


def _fact_items(tool: ToolContract) -> Iterator[str]:
    """Yields what the tool's expressions read besides its arguments."""
    variables = tool.get("variables", {})
    names = [code(name) for name in variables.get("context", ())]
    names += [f"{code(n)} (optional)" for n in variables.get("optional_context", ())]
    if names:
        yield f"**The host's context:** {', '.join(names)}."
    for name, lookup in tool.get("lookups", {}).items():
        yield f"**Lookup** {code(name)}: {_lookup(lookup)}."
    for name, source in tool.get("let", {}).items():
        yield f"**Let** {code(name)} be {expression(source)}."


def _guard_items(tool: ToolContract) -> Iterator[str]:
    if "after" in tool:
        uses = (
            "A write uses them all up"
            if "uses_all" in tool["after"]
            else "Each serves one write"
        )
        yield f"**After:** {_after(tool['after'])}. {uses}."
    if "keep" in tool:
        fields = [field["input"]["name"] for field in tool["kept"]["fields"]]
        others = ["the fields that the spec does not name"] * ("*" in fields)
        names = ", ".join([*(code(name) for name in fields if name != "*"), *others])
        etag = " Its ETag is sent as `If-Match`." if "if_match" in tool["kept"] else ""
        yield (
            f"**Kept:** what a call leaves out of {names} is sent as "
            f"{code(tool['keep'])} has it.{etag}"
        )
    if "lock" in tool:
        value = expression(tool["lock"])
        yield f"**Lock:** writes with the same value of {value} run one at a time."
    if approval := tool.get("approval"):
        yield f"**Approval:** {_approval(approval, expression)}{_past_limit(tool)}."
        if isinstance(approval, dict) and "summary" in approval:
            yield f"**The approver reads:** {prose(approval['summary'])}"
    yield from (f"**Limit:** {_limit(each)}." for each in contract.limits_of(tool))
    if "success" in tool:
        yield f"**Success:** a 2xx counts only if {expression(tool['success'])}."
    if tool["level"] == "write":
        yield from _repeat_items(tool["idempotency"])
        yield f"**Reversible:** {_reversible(tool['reversible'])}."


def approval_cell(tool: ToolContract) -> str:
    return _approval(tool["approval"], cell_expression) + _past_limit(tool)


def _past_limit(tool: ToolContract) -> str:
    asks = any("then" in limit for limit in contract.limits_of(tool))
    if not asks or not contract.may_skip_approval(tool):
        return ""
    return f", {'except' if tool['approval'] == 'never' else 'and'} past a limit"


def _approval(
    approval: str | contract.ApprovalPolicy, as_code: Callable[[str], str]
) -> str:
    unless = approval.get("unless") if isinstance(approval, dict) else None
    if unless is None:
        return wording.approval_text(approval)
    if not isinstance(unless, str):
        unless = wording.conditions_text(unless)
    return f"needed unless {as_code(unless)}"


def _lookup(lookup: contract.Lookup) -> str:
    text = _read(lookup)
    if "each" in lookup:
        text += f", for each `item` of {expression(lookup['each'])}"
    if lookup.get("all_pages"):
        text += "; every page"
    elif lookup.get("first_page"):
        text += "; only the first page"
    return text + ("; null if it is not found" if lookup.get("optional") else "")


def _read(read: contract.OwnRead) -> str:
    name = f" ({code(read['operation_id'])})" if "operation_id" in read else ""
    return code(route_text(read["request"])) + name + _with(read["arguments"])


def _with(arguments: Mapping[str, str]) -> str:
    given = [f"{code(name)} = {expression(text)}" for name, text in arguments.items()]
    return f" with {', '.join(given)}" if given else ""


def _after(after: contract.After) -> str:
    same = f", with the same {code(', '.join(after['same']))}" if after["same"] else ""
    return (
        f"needs a successful {code(after['tool'])} by the same principal and context "
        f"within {duration_text(after['within'])}{same}"
    )


def _reversible(undo: bool | contract.ReversibleBy) -> str:
    if isinstance(undo, dict) and "arguments" in undo:
        return f"an operator can run {code(undo['by'])}{_with(undo['arguments'])}"
    return prose(wording.reversible_text(undo))


def _repeat_items(once: contract.Idempotency) -> Iterator[str]:
    if once["repeatable"]:
        yield (
            "**Repeats:** sent each time; the author says that this write only sets "
            "state."
        )
    else:
        names = once.get("identity")
        same = "arguments" if names is None else ", ".join(map(code, names)) or "tool"
        yield (
            f"**Repeats:** sent at most once in {duration_text(once['window'])} for "
            f"the same {same}."
        )
    yield f"**Idempotency key:** {' '.join(_key_sentences(once))}"
    if confirm := once.get("confirm"):
        otherwise = "Otherwise it stays unknown."
        if "absent_after" in confirm:
            wait = duration_text(confirm["absent_after"])
            otherwise = f"If that is still false after {wait}, it did not."
        yield (
            f"**An unknown outcome** is settled with no person by reading "
            f"{'every page of ' * confirm.get('all_pages', False)}{_read(confirm)}. "
            f"The write happened if {expression(confirm['happened'])}. {otherwise}"
        )
        if "failed" in confirm:
            failed = expression(confirm["failed"])
            yield f"**A write that was only accepted** is sent again if {failed}."


def _key_sentences(once: contract.Idempotency) -> Iterator[str]:
    quotes = ", in quotes" if once.get("quoted") else ""
    yield f"in the {once['location']} as {code(contract.key_name(once))}{quotes}."
    if once["honoured"]:
        if "path" in once:
            yield "The header `Idempotency-Key` carries it too."
        kept = once.get("honoured_for")
        yield (
            "The author says that the API honours it"
            f"{f' for {duration_text(kept)}' if kept else ''}, "
            "so a call with an unknown outcome is sent again."
        )
    else:
        yield "The API is not trusted to honour it."
    if "check" in once:
        yield f"{code(once['check'])} shows whether the write happened."


def _limit(limit: contract.Limit) -> str:
    if "total" in limit:
        # The overlay has no commas.
        most = wording.number_text(limit["maximum"]).replace(",", "")
        amount = f"the sum of {expression(limit['total'])} is at most {most}"
    else:
        amount = wording.counted(limit["calls"], "call")
    if "unit" in limit:
        amount += (
            f" {prose(limit['unit'])}"
            if "total" in limit
            else f" ({prose(limit['unit'])})"
        )
    by = limit.get("by")
    whom = {None: "each principal", "everyone": "everyone together"}.get(by)
    whom = whom or f"each value of {expression(by or '')}"
    text = f"{amount} per {duration_text(limit['per'])} for {whom}"
    if "name" in limit:
        text += f", counted with every limit named {code(limit['name'])}"
    if "then" in limit:
        text += ". Past it a person is asked, and approved calls do not count"
    return text
