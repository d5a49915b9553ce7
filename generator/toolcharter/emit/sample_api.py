"""What the fake API knows: a reply for each operation that a package can call."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from toolcharter.emit.sample_calls import host_context
from toolcharter.emit.sample_replies import ReplyMaker
from toolcharter.lower.media import preferred
from toolcharter.lower.outputs import success_reply
from toolcharter.lower.own_reads import LoweredRead
from toolcharter.lower.package import LoweredPackage
from toolcharter.lower.tool import LoweredTool
from toolcharter_runtime.contract import (
    Keep,
    Paging,
    RequestTemplate,
    ToolContract,
    media,
    page_names,
)
from toolcharter_runtime.expressions import Bindings, Unevaluable, names_in
from toolcharter_runtime.integrations.testing.samples import (
    Echo,
    Pages,
    SampleApi,
    SampleOperation,
    operation_name,
    route_of,
)
from toolcharter_runtime.snapshot import plain_copy

_FIELD_READ = re.compile(r"""\.\??(\w+)|\[\??["']([^"'\\]+)""")
_RESPONSE_PATH = re.compile(r"\bresponse((?:\.\??\w+\b(?!\())+)")
_LITERAL = re.compile(r"""'([^'\\]*)'|"([^"\\]*)"|\b(\d{1,9})\b""")
_MOST_TRIES = 500

Caller = LoweredTool | LoweredRead


@dataclass
class _Uses:
    """How the tools, lookups and confirmations use one operation."""

    callers: list[Caller] = field(default_factory=list)
    tools: list[ToolContract] = field(default_factory=list)
    fields_read: set[str] = field(default_factory=set)  # Expressions read these.
    pagings: list[tuple[Paging, RequestTemplate]] = field(default_factory=list)

    @property
    def requests(self) -> list[RequestTemplate]:
        return [caller.contract["request"] for caller in self.callers]

    def add(self, caller: Caller, paging: Paging | None, fields: set[str]) -> None:
        self.callers.append(caller)
        self.pagings += [(paging, caller.contract["request"])] if paging else []
        self.fields_read |= fields


def sample_api(package: LoweredPackage) -> SampleApi:
    """Returns replies with only the fields in use, so others change no file."""
    uses: defaultdict[str, _Uses] = defaultdict(_Uses)
    for lowered in package.tools.values():
        tool, fields = lowered.contract, fields_read(lowered.contract)
        uses[operation_name(tool)].add(lowered, tool["output"].get("paging"), fields)
        uses[operation_name(tool)].tools.append(tool)
        for read in lowered.reads.values():
            paging, items = read.contract.get("paging"), read.contract.get("items", ())
            uses[operation_name(read.contract)].add(read, paging, {*fields, *items})
    context = host_context(package.contracts["tools"])
    variables = [tool.get("variables", {}) for tool in package.contracts["tools"]]
    hosts = {*context, *(n for v in variables for n in v.get("optional_context", ()))}
    operations = [_operation(name, uses[name], hosts) for name in uses]
    routes = Counter((o.get("api"), o["method"], o["path"]) for o in operations)
    for operation in operations:
        if routes[operation.get("api"), operation["method"], operation["path"]] > 1:
            operation["constants"] = _constants(uses[operation["name"]].requests)
    _shorten_names([each for each in operations if "api" in each])
    return {"context": context, "operations": operations}


def _shorten_names(operations: Sequence[SampleOperation]) -> None:
    """Lets an id or a route go without its API's name, unless another API has it."""

    def short(operation: SampleOperation) -> tuple[str, str]:
        return operation["name"].partition(":")[2], operation["aliases"][0]

    owners = {(word, each["api"]) for each in operations for word in short(each)}
    uses = Counter(word for word, _ in owners)
    for operation in operations:
        (name, route), tools = short(operation), operation["aliases"][1:]
        routes = [f"{operation['api']}:{route}", *[route] * (uses[route] == 1)]
        operation["aliases"] = [*dict.fromkeys([operation["name"], *routes]), *tools]
        if uses[name] == 1:
            operation["name"] = name


def fields_read(tool: ToolContract, of: str = "") -> set[str]:
    """Returns each name after a dot or in brackets, in the texts that mention `of`.

    One name too many does no harm.
    """
    if "variables" not in tool:
        return set()
    unread = ("examples", "description", "does", "not_for", "input_schema")
    texts = _texts([value for key, value in tool.items() if key not in unread])
    return {"".join(name) for t in texts if of in t for name in _FIELD_READ.findall(t)}


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _texts(member)


def _operation(name: str, uses: _Uses, context: set[str]) -> SampleOperation:
    first, request = uses.callers[0], uses.requests[0]
    responses = first.scope.operation.responses
    successes = [each for each in responses if each.status.startswith("2")]
    successes = successes or [each for each in responses if each.status == "default"]
    # A reply with a body shows more than an empty one.
    response = min(successes, key=lambda each: not each.contents, default=None)
    status = int(response.status) if response and response.status.isdigit() else 200
    operation: SampleOperation = {
        "name": name,
        "aliases": [route_of(first.contract), *(tool["name"] for tool in uses.tools)],
        "method": request["method"],
        "path": request["path"],
        "status": status,
    }
    if "api" in request:
        operation["api"] = request["api"]
    if status in (204, 205) or request["method"] == "HEAD":
        return operation

    reader = first.scope.reader
    content = preferred(response.contents) if response and response.contents else None
    media_type = media.concrete(
        content.media_type if content else "", "application/json"
    )
    maker = ReplyMaker(first.scope.api.spec, reader, uses.fields_read, seed=name)
    body = maker.reply(
        success_reply(reader, first.scope.operation).shapes,
        content,
        _union(tool["output"]["keep"] for tool in uses.tools),
    )
    if not media.is_json(media_type) and not isinstance(body, str | list):
        body = "made up"
    for paging, paged in uses.pagings:
        body = _last_page(body, paging)
        operation["pages"] = _pages(paging, paged)
    if any(isinstance(caller, LoweredRead) for caller in uses.callers):
        body = _whole(body)
    for tool in uses.tools:
        body = _succeeding(body, tool, status)
    operation["media_type"], operation["body"] = media_type, body
    if echoes := list(_echoes(maker.invented, body, uses.requests, context)):
        operation["echoes"] = echoes
    return operation


def _union(keeps: Iterable[Keep]) -> Keep:
    members: dict[str, list[Keep]] = {}
    for keep in keeps:
        if keep is True:
            return True
        for name, inner in keep.items():
            members.setdefault(name, []).append(inner)
    return {name: _union(inner) for name, inner in members.items()}


def _constants(requests: Sequence[RequestTemplate]) -> dict[str, str]:
    def of(request: RequestTemplate) -> dict[str, str]:
        return request.get("headers", {}) | {
            each["name"]: each["fixed"]
            for each in request["inputs"]
            if each["location"] in ("header", "query")
            and isinstance(each.get("fixed"), str)
        }

    first, *others = map(of, requests)
    return {n: v for n, v in first.items() if all(o.get(n) == v for o in others)}


def _pages(paging: Paging, request: RequestTemplate) -> Pages:
    names = {each.get("argument"): each.get("name") for each in request["inputs"]}
    pages: Pages = {"parameter": names.get(paging["argument"]) or paging["argument"]}
    if paging["kind"] != "cursor":
        pages["first"] = paging.get("first", int(paging["kind"] == "page"))
    return pages


def _last_page(body: Any, paging: Paging) -> Any:
    if "more" in paging:
        return _changed(body, paging["more"], False)
    is_cursor = paging["kind"] == "cursor" and "source" in paging
    return _changed(body, paging["source"], ...) if is_cursor else body


def _whole(value: Any, count: int | None = None) -> Any:
    """Returns a copy that says that its list has no other page."""
    if not isinstance(value, dict):
        return value
    lengths = [len(member) for member in value.values() if isinstance(member, list)]
    count = None if "id" in value else max(lengths, default=count)

    def ended(name: str, member: Any) -> Any:
        if page_names.MORE.fullmatch(name) and member is True and (lengths or count):
            return False
        if count is None or isinstance(member, list | bool):
            return _whole(member)
        if page_names.NEXT.fullmatch(name) or page_names.TOKEN.fullmatch(name):
            return None
        if isinstance(member, int) and re.fullmatch(
            "total.*|.*count|.*pages|lastpage", name
        ):
            return 1 if "page" in name else count
        return _whole(member, count)

    return {k: ended(page_names.folded(k), member) for k, member in value.items()}


def _changed(value: Any, path: Sequence[str], new: Any) -> Any:
    """Sets the member at `path`, or removes it if `new` is `...`. Skips lists."""
    if not isinstance(value, dict) or (new is ... and path[0] not in value):
        return value
    name, *rest = path
    member = _changed(value.get(name, {}), rest, new) if rest else new
    return {k: v for k, v in (value | {name: member}).items() if v is not ...}


def _succeeding(body: Any, tool: ToolContract, status: int) -> Any:
    """Tries likely values in the fields that `success` reads, until it holds."""
    source = tool.get("success")
    if not source or not names_in(source) <= {"response", "status"}:
        return body
    paths = list(dict.fromkeys(_RESPONSE_PATH.findall(source.replace("?", ""))))
    literals = [int(n) if n else a or b for a, b, n in _LITERAL.findall(source)]
    unchanged = object()
    choices = [unchanged, True, False, *literals, [], ..., None, 1]
    tries = itertools.product(choices, repeat=len(paths))
    for values in itertools.islice(tries, _MOST_TRIES):
        tried = plain_copy(body)
        for path, value in zip(paths, values, strict=True):
            if value is not unchanged:
                tried = _changed(tried, path.split(".")[1:], value)
        seen = Bindings(tool["variables"], {"response": tried, "status": status})
        with suppress(Unevaluable):
            if seen.holds(source):
                return tried
    return body


def _echoes(
    invented: Iterable[tuple[list[str | int], Any]],
    body: Any,
    requests: Sequence[RequestTemplate],
    context: set[str],
) -> Iterator[Echo]:
    """Yields the reply's fields that repeat a value of the request or context."""
    inputs = [each for request in requests for each in request["inputs"]]
    sent = {each.get("name") for each in inputs if each["location"] != "header"}
    last = re.search(r"\{([^{}]*)\}$", requests[0]["path"])
    for at, value in invented:
        keys = [step for step in at if isinstance(step, str)]
        if not keys or _at(body, at) != value:
            continue
        joined = "_".join(keys[-2:])
        names = [joined] if len(keys) > 1 and joined in {*sent, *context} else []
        is_records_own = len(at) == 1 or (len(keys) < 3 and isinstance(at[-2], int))
        if keys[-1] in context or (is_records_own and keys[-1] in sent):
            names.append(keys[-1])
        if last and len(at) == 1 and last[1].lower().endswith(keys[0].lower()):
            names.append(last[1])
        if names:
            yield {"at": at, "name": names[0]}


def _at(value: Any, path: Iterable[str | int]) -> Any:
    with suppress(LookupError, TypeError):
        for step in path:
            value = value[step]
        return value
    return None
