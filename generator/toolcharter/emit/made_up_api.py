"""What the fake API knows: a reply for each operation that a package can call."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from toolcharter.emit.made_up_replies import ReplyMaker
from toolcharter.emit.sample_calls import host_context
from toolcharter.lower.media import preferred
from toolcharter.lower.outputs import success_reply
from toolcharter.runtime.contract import (
    Contracts,
    JsonObject,
    Keep,
    OwnRead,
    Paging,
    Request,
    ToolContract,
    media,
)
from toolcharter.runtime.expressions import Bindings, Unevaluable, names_in
from toolcharter.runtime.integrations.testing.made_up import (
    Echo,
    MadeUpApi,
    Operation,
    Pages,
)
from toolcharter.runtime.snapshot import plain_copy
from toolcharter.schemas.reader import ShapeReader
from toolcharter.spec import Spec, model

_FIELD_READ = re.compile(r"""\.\??(\w+)|\[\??\\?["']([^"'\\]+)""")
_RESPONSE_PATH = re.compile(r"\bresponse((?:\.\??\w+\b(?!\())+)")
_LITERAL = re.compile(r"""'([^'\\]*)'|"([^"\\]*)"|\b(\d{1,9})\b""")
_MOST_TRIES = 500

Caller = ToolContract | OwnRead


@dataclass
class _Uses:
    """Of one operation, by all the tools, lookups and confirmations that call it."""

    callers: list[Caller] = field(default_factory=list)
    tools: list[ToolContract] = field(default_factory=list)
    fields_read: set[str] = field(default_factory=set)  # by expressions
    pagings: list[tuple[Paging, Request]] = field(default_factory=list)


def made_up_api(contracts: Contracts, spec: Spec) -> MadeUpApi:
    """A reply has only what is used, so other changes to the spec change no file."""
    uses: dict[str, _Uses] = {}

    def use(caller: Caller, tool: ToolContract, paging: Paging | None) -> _Uses:
        found = uses.setdefault(operation_name(caller), _Uses())
        found.callers.append(caller)
        found.pagings += [(paging, caller["request"])] if paging else []
        if "variables" in tool:
            terms = json.dumps(tool | {"examples": []}, ensure_ascii=False)
            found.fields_read |= set(map("".join, _FIELD_READ.findall(terms)))
        return found

    for tool in contracts["tools"]:
        use(tool, tool, tool["output"].get("paging")).tools.append(tool)
        for lookup in tool.get("lookups", {}).values():
            found = use(lookup, tool, lookup.get("paging"))
            found.fields_read |= set(lookup.get("items", ()))
        if "idempotency" in tool and "confirm" in tool["idempotency"]:
            use(tool["idempotency"]["confirm"], tool, None)
    context = host_context(contracts["tools"])
    operations = [_operation(name, uses[name], spec, context) for name in uses]
    routes = [(each["method"], each["path"]) for each in operations]
    for operation, route in zip(operations, routes, strict=True):
        if routes.count(route) > 1:
            operation["marks"] = _constants(uses[operation["name"]].callers)
    return {"context": context, "operations": operations}


def operation_name(caller: Caller) -> str:
    return caller.get("operation_id") or _route(caller["request"])


def in_spec(caller: Caller, spec: Spec) -> model.Operation:
    """A contract's path is the one to send, which the spec may write otherwise."""
    request = caller["request"]
    likely = [*spec.find(operation_name(caller)), *spec.entries]
    operations = (spec.operation(e) for e in likely if e.method == request["method"])
    return next(each for each in operations if each.path == request["path"])


def _route(request: Request) -> str:
    return f"{request['method']} {request['path']}"


def _operation(name: str, uses: _Uses, spec: Spec, context: JsonObject) -> Operation:
    request = uses.callers[0]["request"]
    described = in_spec(uses.callers[0], spec)
    successes = [each for each in described.responses if each.status.startswith("2")]
    successes = successes or [r for r in described.responses if r.status == "default"]
    # One with a body shows more than an empty one.
    response = min(successes, key=lambda each: not each.contents, default=None)
    status = int(response.status) if response and response.status.isdigit() else 200
    operation: Operation = {
        "name": name,
        "aliases": [_route(request), *(tool["name"] for tool in uses.tools)],
        "method": request["method"],
        "path": request["path"],
        "status": status,
    }
    if status in (204, 205) or request["method"] == "HEAD":
        return operation

    reader = ShapeReader(spec, described.entry)
    reply = success_reply(reader, described)
    contents = response.contents if response else ()
    content = preferred(contents) if contents else None
    accepted = media.concrete(content.media_type if content else "", "application/json")
    keep = _union(tool["output"]["keep"] for tool in uses.tools)
    maker = ReplyMaker(spec, reader, uses.fields_read, seed=name)
    body = maker.reply(reply.shapes, content, keep)
    if not media.is_json(accepted) and not isinstance(body, str | list):
        body = "made up"
    for paging, paged in uses.pagings:
        body = _last_page(body, paging)
        operation["pages"] = _pages(paging, paged)
    for tool in uses.tools:
        body = _succeeding(body, tool, status)
    operation["media_type"], operation["body"] = accepted, body
    if echoes := list(_echoes(maker.invented, body, uses.callers, context)):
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


def _constants(callers: Sequence[Caller]) -> dict[str, str]:
    def of(request: Request) -> dict[str, str]:
        return request.get("headers", {}) | {
            each["name"]: each["fixed"]
            for each in request["inputs"]
            if each["location"] in ("header", "query")
            and isinstance(each.get("fixed"), str)
        }

    first, *others = (of(caller["request"]) for caller in callers)
    return {n: v for n, v in first.items() if all(o.get(n) == v for o in others)}


def _pages(paging: Paging, request: Request) -> Pages:
    names = {each.get("argument"): each.get("name") for each in request["inputs"]}
    pages: Pages = {"parameter": names.get(paging["argument"]) or paging["argument"]}
    if paging["kind"] != "cursor":
        pages["first"] = paging.get("first", int(paging["kind"] == "page"))
    return pages


def _last_page(body: Any, paging: Paging) -> Any:
    if "more" in paging:
        return _changed(body, paging["more"], False)
    return _changed(body, paging["source"], ...) if "source" in paging else body


def _changed(value: Any, path: Sequence[str], new: Any) -> Any:
    """With `...` the member is removed. A path that crosses a list changes nothing."""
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
    callers: Sequence[Caller],
    context: JsonObject,
) -> Iterator[Echo]:
    """`customer.id` echoes `customer_id`, and the record's `id` the end of the path."""
    inputs = [each for caller in callers for each in caller["request"]["inputs"]]
    sent = {each.get("name") for each in inputs if each["location"] != "header"}
    last = re.search(r"\{([^{}]*)\}$", callers[0]["request"]["path"])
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
