"""Which fields of a reply a first overlay keeps: the records', not the envelope's."""

import re
from dataclasses import dataclass, field

from toolcharter.lint.words import is_secret
from toolcharter.lower.outputs import success_reply, through_lists
from toolcharter.overlay.names import snake_case
from toolcharter.schemas.outputs import field_shapes, fields_of
from toolcharter.schemas.reader import ShapeReader
from toolcharter.schemas.shape import Shape
from toolcharter.spec.model import Operation
from toolcharter_runtime.contract import page_names

_DEEPEST = 4
_FEW = 4
_IDENTITY = ("id", "uuid", "guid", "sid", "name", "title")
_USUAL = (*_IDENTITY, "number", "status", "state")
_PAYLOADS = (
    *page_names.LISTS,
    *("result", "response", "payload", "embedded", "d", "hits", "edges", "nodes"),
    *("resources", "entries", "elements", "rows", "list", "objects"),
)
# A record may keep all but its id one level down.
_INSIDES = (
    "attributes",
    "fields",
    "properties",
    "source",
    "node",
    "metadata",
    "snippet",
)
# A wrapper around one record, such as a search hit, holds it under one of these names.
_CONTENTS = (
    *("document", "doc", "source", "payload", "record", "data", "fields", "item"),
    "result",
)
_MONEY = re.compile(
    r"(.*_)?(amount|balance|price|cost|subtotal|money)|amount_.*|(grand_|order_)?total"
)
_CURRENCY = re.compile(r"(.*_)?currency(_(code|iso))?")
# A reply with status 200 may still say that the work failed, or is not finished.
_OUTCOME = re.compile(
    r"errors?|error_(message|msg|code|description)|last_error|is_error|done"
    r"|(failure|decline|reject|rejection|finish|stop|done)_(reason|message|code|detail)"
    r"|failures?|failed(_(items|operations|records))?"
    r"|(order|payment|transaction|job|task)_status"
)
_TOTAL = re.compile(
    r"(odata_)?count|total(_(count|elements|items|records|results|size))?"
)
_PAGING = re.compile(
    r"(.*_)?(pages?|paging|pagination|pageable|cursors?|offset|limit)(_.*)?"
    r"|(has|is)_(more|next|prev|last).*|(odata_)?(next|prev|previous|continuation).*"
    r"|total_(count|elements|items|records|results)|more"
)
_WRAPPING = re.compile(
    r"(.*_)?(count|size|total|links?|meta|metadata|token|errors?|warnings?|messages?)"
    r"|(total|odata|api|number_of|incomplete|max|start)(_.*)?|(request|trace|correlation)_?id"
    r"|ok|success|status(_code)?|code|msg|timestamp|version|took|timed_out|shards"
    r"|first|last|empty|number|sort|skip|self|href|url|object|kind|etag|schemas"
    r"|included|includes|facets|jsonapi|jsonrpc|done|(first|last)_id"
)


@dataclass
class Fields:
    """The fields of a reply, as paths that `output` takes."""

    kept: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)
    related: dict[str, list[str]] = field(default_factory=dict)  # with its siblings
    flag: str | None = None  # a boolean by which the API reports failure in a 2xx


@dataclass(frozen=True)
class _Member:
    name: str
    path: str
    is_list: bool
    inner: list[Shape]  # its own shapes, or those of its items

    @property
    def word(self) -> str:
        return snake_case(self.name)

    @property
    def is_nested(self) -> bool:
        return self.is_list or any(
            shape.type == "object" or shape.properties for shape in self.inner
        )

    @property
    def prefix(self) -> str:
        return f"{self.path}{'[]' * self.is_list}."


def reply_fields(reader: ShapeReader, operation: Operation) -> Fields:
    shapes = success_reply(reader, operation).shapes
    fields, is_list = Fields(), any(shape.type == "array" for shape in shapes)
    _choose(
        reader, through_lists(reader, shapes), "", _DEEPEST, fields, is_item=is_list
    )
    for name in ("ok", "success"):
        if any(shape.type == "boolean" for shape in field_shapes(reader, shapes, name)):
            fields.flag = fields.flag or name
    return fields


def _choose(
    reader: ShapeReader,
    shapes: list[Shape],
    prefix: str,
    depth: int,
    fields: Fields,
    *,
    is_item: bool,
) -> None:
    members = [_member(reader, shapes, prefix, name) for name in fields_of(shapes)]
    harmless = [each for each in members if not is_secret(each.name)]
    # What a list holds is a record, unless it has nothing of its own to show.
    is_record = is_item and not all(each.is_nested for each in members)
    if opened := _payloads(harmless) if depth and not is_record else []:
        plain = [each for each in harmless if not each.is_nested]
        kept = [e for e in plain if _TOTAL.fullmatch(e.word) or not _only_wraps(e)][
            :_FEW
        ]
    else:
        kept, opened = _of_a_record(harmless, may_open=depth > 0)
    if is_record or not opened or any(each.word in _IDENTITY for each in kept):
        money, holders = _money(harmless, may_open=depth > 0)
        kept += money
        opened += [each for each in holders if each not in opened]
    kept += [each for each in harmless if _OUTCOME.fullmatch(each.word)][:_FEW]
    kept = [e for n, e in enumerate(kept) if e not in (*kept[:n], *opened)]
    for member in opened:
        if fields_of(member.inner):
            _choose(
                reader,
                member.inner,
                member.prefix,
                depth - 1,
                fields,
                is_item=member.is_list,
            )
        else:
            fields.kept.append(member.path)
    fields.kept += [member.path for member in kept]
    for member in (each for each in members if each not in (*kept, *opened)):
        if inner := sorted(
            fields_of(member.inner), key=lambda n: n.lower() not in _USUAL
        ):
            fields.related[member.prefix + inner[0]] = inner[1:]
        else:
            fields.others.append(member.path)


def _of_a_record(
    members: list[_Member], *, may_open: bool
) -> tuple[list[_Member], list[_Member]]:
    """Returns the members that identify a record, and those to look into for more."""
    plain = [each for each in members if not each.is_nested]
    kept = [each for each in plain if each.word in _USUAL]
    nested = [
        e
        for e in members
        if may_open
        and fields_of(e.inner)
        and (e.word in _INSIDES or not _only_wraps(e))
    ]
    is_thin = len(plain) <= _FEW and not any(e.word in ("name", "title") for e in kept)
    insides = [each for each in nested if is_thin and each.word in _INSIDES]
    is_anonymous = not any(each.word in _IDENTITY for each in kept)
    # The spec often leaves a wrapper's content untyped, since it is the user's own.
    contents = [
        each
        for each in members
        if may_open and (is_thin or is_anonymous) and _is_content(each)
    ]
    if insides:
        return kept, insides
    if len(kept) >= 2:
        return kept, contents[:1]
    rest = [each for each in plain if each not in kept]
    rest.sort(key=lambda each: each.word.rpartition("_")[2] not in _USUAL)
    kept = [*kept, *rest][:_FEW]
    opened = nested[:2] if sum(not _only_wraps(each) for each in plain) < 2 else []
    opened = [*contents[:1], *(each for each in opened if each not in contents[:1])]
    return kept or ([] if opened else members[:_FEW]), opened


def _is_content(member: _Member) -> bool:
    """Returns whether the member is what its holder exists to carry."""
    if member.word == "message":
        return not {"content", "text"}.isdisjoint(fields_of(member.inner))
    is_untyped = any(shape.type is None for shape in member.inner)
    return member.word in _CONTENTS and (member.is_nested or is_untyped)


def _money(
    members: list[_Member], *, may_open: bool
) -> tuple[list[_Member], list[_Member]]:
    """Returns a record's amounts and their currency, or the part that has them."""
    amounts = [
        each
        for each in members
        if _MONEY.fullmatch(each.word)
        and len(fields_of(each.inner)) <= 2 * _FEW
        and not any(shape.type == "boolean" for shape in each.inner)
    ]
    if amounts:
        # The shortest names, such as `amount`, are the main ones.
        amounts.sort(key=lambda each: each.word.removeprefix("total_").count("_"))
        currencies = [each for each in members if _CURRENCY.fullmatch(each.word)]
        currencies.sort(key=lambda each: len(each.word))
        return [*amounts[:3], *currencies[:1]], []
    if not may_open or any(each.word in ("name", "title") for each in members):
        return [], []
    holders = [e for e in members if "amount" in map(snake_case, fields_of(e.inner))]
    # A member that may be only an id is another record, with an amount of its own.
    return [], [e for e in holders if all(s.type != "string" for s in e.inner)][:1]


def _member(
    reader: ShapeReader, holders: list[Shape], prefix: str, name: str
) -> _Member:
    shapes = field_shapes(reader, holders, name)
    is_list = any(shape.type == "array" for shape in shapes)
    return _Member(name, prefix + name, is_list, through_lists(reader, shapes))


def _payloads(members: list[_Member]) -> list[_Member]:
    """Returns what an envelope holds, or nothing if the members are a record's."""
    own = [each for each in members if each.word in _PAYLOADS or not _only_wraps(each)]
    nested = [each for each in own if each.is_nested]
    usual = [each for each in nested if each.word in _PAYLOADS]
    lists = [each for each in nested if each.is_list]
    plain = [each for each in own if not each.is_nested]
    if not nested:  # A list that looks like wrapping, such as `messages`, is the data.
        lists = [
            e
            for e in members
            if e.is_list and e.word not in ("errors", "links", "warnings")
        ]
    is_paged = any(_PAGING.fullmatch(each.word) for each in members)
    if is_paged and any(each.is_list for each in usual):
        return usual[:1]
    if any(each.word in _IDENTITY for each in plain):
        return []
    if usual and len(plain) <= _FEW:
        return usual[:1]
    records = [
        e for e in nested if not e.is_list and len(fields_of(e.inner)) > 2 * _FEW
    ]
    if records and not plain:  # Lists beside a whole record only annotate it.
        return [*records, *lists][:3]
    if lists and (len(plain) < _FEW or (is_paged and len(lists) == 1)):
        return ([each for each in lists if fields_of(each.inner)] or lists)[:3]
    return nested[:3] if len(plain) <= 1 else []


def _only_wraps(member: _Member) -> bool:
    if member.is_list and member.word == "pages":
        return False
    return bool(_PAGING.fullmatch(member.word) or _WRAPPING.fullmatch(member.word))
