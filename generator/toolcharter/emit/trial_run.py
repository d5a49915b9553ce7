"""Runs a tool against the fake API, to learn what its emitted tests should expect."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from unittest.mock import ANY

from toolcharter.emit.sample_api import fields_read
from toolcharter.emit.sample_calls import runtime_log
from toolcharter.schemas.samples import NoSample
from toolcharter_runtime.client import SyncClient
from toolcharter_runtime.contract import Example, JsonObject, Keep, ToolContract, media
from toolcharter_runtime.integrations.testing import Request, api_of
from toolcharter_runtime.integrations.testing.clients import BASE_URL
from toolcharter_runtime.integrations.testing.examples import OK, WAITS, code_of, staged
from toolcharter_runtime.integrations.testing.samples import (
    SampleApi,
    body_for,
    operation_name,
)
from toolcharter_runtime.results import ConfigurationError, Result
from toolcharter_runtime.text import compact_json

_NOW = "2030-01-15T09:30:00Z"
_MOST_CALLS = 30  # A limit on a total is looked for within this many calls.
_LONGEST_REPLY = 2000  # A longer one is not worth reading in a test.
UNLISTED = {"unlisted": "not in the contract"}


class TrialRun:
    """One call of a tool, in the situation that `case` describes."""

    def __init__(
        self, client: type[SyncClient], api: SampleApi, tool: ToolContract, case: Any
    ) -> None:
        self._client = client
        self._api = api
        self._tool = tool
        self.case = case  # It has the form of an example.

    def alone(self, changes: JsonObject) -> str:
        """Returns the call's code with these changes, when nobody approves."""
        with self._staged() as tools:
            return code_of(self._call(tools, changes))

    def approved(self, changes: JsonObject) -> str:
        with self._staged(approver=_yes) as tools:
            return code_of(self._call(tools, changes))

    def request(self) -> tuple[str, JsonObject]:
        """Returns the request's route, and its query and body by `Request`'s names.

        What differs between two scopes is an idempotency key, and becomes `ANY`.
        """
        first, second = map(self._request_in, ("ticket-1", "ticket-2"))
        address = first.url.partition("?")[0].removeprefix(BASE_URL)
        return f"{first.method} {address}", _common(_parts(first), _parts(second))

    def trimming(self) -> tuple[Any, Any] | None:
        """Returns a reply, and the data that it gives with unlisted fields added."""
        keep = self._tool["output"]["keep"]
        sample = _body(self._api, operation_name(self._tool), self.case)
        sample = _pruned(sample, keep, fields_read(self._tool, "response"))
        reply = _filled(self.case.get("given", {}).get("response", sample), sample)
        if not isinstance(reply, dict | list):
            return None  # Text and files have no fields.
        if len(compact_json(reply)) > _LONGEST_REPLY:
            reply = type(reply)()
        with self._staged(approver=_yes) as tools:
            api_of(tools).reply(operation_name(self._tool), _with_unlisted(reply))
            result = self._call(tools, {})
        return (reply, result["data"]) if result["ok"] else None

    def calls_allowed(self, at_most: int | None) -> int | None:
        """Returns how many calls pass the limits, or None if none is reached soon."""
        with self._staged(approver=_yes) as tools:
            for count in range(min(at_most or _MOST_CALLS, _MOST_CALLS) + 1):
                if not self._call(tools.view(scope=f"ticket-{count}"), {})["ok"]:
                    return count
        return None

    def _request_in(self, scope: str) -> Request:
        with self._staged(approver=_yes, scope=scope) as tools:
            self._call(tools, {})
        return api_of(tools).requests[-1]

    @contextmanager
    def _staged(self, **settings: Any) -> Iterator[SyncClient]:
        stage = staged(
            self._client, self._tool["name"], self.case, sample=self._api, **settings
        )
        with runtime_log(), stage as tools:
            yield tools

    def _call(self, tools: SyncClient, changes: JsonObject) -> Result[Any]:
        return tools.call(self._tool["name"], self.case["arguments"] | changes)


def passing_trial(
    client: type[SyncClient], api: SampleApi, tool: ToolContract, call: JsonObject
) -> TrialRun:
    """Returns a trial of an example that passes the rules, or else of the made-up call.

    Raises NoSample if neither passes.
    """
    code = ""
    for example in _candidates(api, tool, call):
        whole = _sample_given(api, tool, example)
        read = fields_read(tool)
        # The shorter situation reads better, and is nearly always enough.
        for sample in ({k: _pruned(v, {}, read) for k, v in whole.items()}, whole):
            given = sample | example.get("given", {})
            trial = TrialRun(
                client, api, tool, example | {"given": given} if given else example
            )
            try:
                if (code := trial.approved({})) == OK:
                    return trial
            except ConfigurationError:
                code = "an error about its context"
    raise NoSample(f"a made-up call gets {code}; add an example that expects {OK}")


def _candidates(api: SampleApi, tool: ToolContract, call: JsonObject) -> Iterator[Any]:
    yield from (e for e in tool.get("examples", ()) if e["expect"] in (OK, WAITS))
    yield {"arguments": call}
    if api["context"]:  # A rule may want a value that is optional for this tool.
        yield {"arguments": call, "context": api["context"]}


def _sample_given(api: SampleApi, tool: ToolContract, case: Example) -> JsonObject:
    reads_time = "variables" in tool and re.search(r"\bnow\b", compact_json(tool))
    given: JsonObject = {"now": _NOW} if reads_time else {}
    for name, lookup in tool.get("lookups", {}).items():
        value = _body(api, operation_name(lookup), case)
        for key in lookup.get("items", ()):
            value = value.get(key, []) if isinstance(value, dict) else []
        given[name] = [value] if "each" in lookup else value
    if "after" in tool:
        given["prepared"] = {"data": _body(api, tool["after"]["tool"], case)}
    return given


def _body(api: SampleApi, name: str, case: Any) -> Any:
    operations = api["operations"]
    operation = next(o for o in operations if name in (o["name"], *o["aliases"]))
    return body_for(
        operation, api["context"] | case.get("context", {}) | case["arguments"]
    )


def _pruned(value: Any, keep: Keep, read: Collection[str]) -> Any:
    """Leaves out the members that are neither kept nor read by an expression."""
    if isinstance(value, list):
        return [_pruned(item, keep, read) for item in value]
    if not isinstance(value, dict) or keep is True or "*" in keep:
        return value
    wanted = [name for name in value if name in keep or name in read]
    return {name: _pruned(value[name], keep.get(name, {}), read) for name in wanted}


def _filled(given: Any, sample: Any) -> Any:
    """Completes an example's reply, which has only what its rules read."""
    if not isinstance(given, dict) or not isinstance(sample, dict):
        return given
    return sample | {key: _filled(given[key], sample.get(key)) for key in given}


def _with_unlisted(value: Any) -> Any:
    """Adds a field to every object, as the emitted test does."""
    if isinstance(value, list):
        return list(map(_with_unlisted, value))
    if isinstance(value, dict):
        return {name: _with_unlisted(each) for name, each in value.items()} | UNLISTED
    return value


def _parts(request: Request) -> JsonObject:
    parts: JsonObject = {"query": request.query} if request.query else {}
    if request.form:
        return parts | {"form": request.form}
    if request.content and media.is_json(request.headers.get("content-type", "")):
        with suppress(ValueError):
            return parts | {"json": request.json}
    return parts | ({"content": request.content} if request.content else {})


def _common(first: Any, second: Any) -> Any:
    if isinstance(first, dict) and isinstance(second, dict):
        return {name: _common(each, second.get(name)) for name, each in first.items()}
    return first if first == second else ANY


def _yes(_: object) -> bool:
    return True
