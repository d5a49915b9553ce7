"""Tries a tool that has expressions, since only running it tells what it will do."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx2

from toolcharter.emit.sample_calls import runtime_log, with_unlisted
from toolcharter.schemas.samples import NoSample
from toolcharter_runtime.client import SyncClient
from toolcharter_runtime.contract import Example, JsonObject, ToolContract
from toolcharter_runtime.integrations.testing import api_of
from toolcharter_runtime.integrations.testing.examples import OK, WAITS, code_of, staged
from toolcharter_runtime.integrations.testing.samples import (
    SampleApi,
    body_for,
    operation_name,
)
from toolcharter_runtime.results import ConfigurationError, Result
from toolcharter_runtime.text import compact_json

_NOW = "2030-01-15T09:30:00Z"
_MOST_CALLS = 30  # to find where a limit on a total is reached
_LONGEST_REPLY = 2000  # characters that are worth reading in a test


class TrialRun:
    def __init__(
        self, client: type[SyncClient], api: SampleApi, tool: ToolContract, case: Any
    ) -> None:
        self._client = client
        self._api = api
        self._tool = tool
        self.case = case  # an example, without its name and what it expects

    def alone(self, changes: JsonObject) -> str:
        """What the call gives with these changes, when nobody approves."""
        with self._staged() as tools:
            return code_of(self._call(tools, changes))

    def approved(self, changes: JsonObject) -> str:
        with self._staged(approver=_yes) as tools:
            return code_of(self._call(tools, changes))

    def request(self) -> tuple[str, str, bytes]:
        """Method, URL and body. The URL lacks the key, which differs each time."""
        with self._staged(approver=_yes) as tools:
            self._call(tools, {})
        request = api_of(tools).requests[-1]
        url, key = httpx2.URL(request.url), self._tool.get("idempotency")
        if key and key["location"] == "query":
            url = url.copy_remove_param(key["name"])
        return request.method, str(url), request.content

    def trimming(self) -> tuple[Any, Any] | None:
        """A reply with fields that the tool must drop, and the data that is left."""
        output = self._tool["output"]
        sample = _body(self._api, operation_name(self._tool), self.case)
        reply = _filled(self.case["given"].get("response", sample), sample)
        reply = with_unlisted(reply, output["keep"], output["max_items"])
        if reply is None or len(compact_json(reply)) > _LONGEST_REPLY:
            return None
        with self._staged(approver=_yes) as tools:
            api_of(tools).reply(operation_name(self._tool), reply)
            result = self._call(tools, {})
        return (reply, result["data"]) if result["ok"] else None

    def calls_allowed(self, at_most: int | None) -> int | None:
        """None if no limit is reached soon."""
        with self._staged(approver=_yes) as tools:
            for count in range(min(at_most or _MOST_CALLS, _MOST_CALLS) + 1):
                if not self._call(tools.view(scope=f"ticket-{count}"), {})["ok"]:
                    return count
        return None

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
    """Of an example that passes the rules, or else of the made-up call, or NoSample."""
    code = ""
    for example in _candidates(api, tool, call):
        case = {k: v for k, v in example.items() if k not in ("name", "expect")}
        case["given"] = _sample_given(api, tool, case) | example.get("given", {})
        trial = TrialRun(client, api, tool, case)
        try:
            if (code := trial.approved({})) == OK:
                return trial
        except ConfigurationError:
            code = "an error about its context"
    raise NoSample(f"a made-up call gets {code}; add an example that expects {OK}")


def _candidates(
    api: SampleApi, tool: ToolContract, call: JsonObject
) -> Iterator[Example]:
    yield from (e for e in tool.get("examples", ()) if e["expect"] in (OK, WAITS))
    sample: Example = {"name": "made up", "arguments": call, "expect": OK}
    yield sample
    if api["context"]:  # a rule may want a value that is optional for this tool
        yield sample | {"context": api["context"]}


def _sample_given(api: SampleApi, tool: ToolContract, case: Any) -> JsonObject:
    given: JsonObject = {"now": _NOW}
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


def _filled(given: Any, sample: Any) -> Any:
    """An example gives only what its rules read, which is too little to trim."""
    if not isinstance(given, dict) or not isinstance(sample, dict):
        return given
    return sample | {key: _filled(given[key], sample.get(key)) for key in given}


def _yes(_: object) -> bool:
    return True
