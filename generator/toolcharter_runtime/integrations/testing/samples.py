"""What the API answers when a test does not say: replies.json, drawn from the spec."""

import json
from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict

from ...call.charter import Charter
from ...contract import JsonObject, OwnRead, ToolContract, api_name
from ...results import ConfigurationError
from ...snapshot import plain_copy

FILE_NAME = "integrations/replies.json"  # in the package


class Echo(TypedDict):
    """A made-up field that takes the request's or the context's value of its name."""

    at: list[str | int]
    name: str


class Pages(TypedDict):
    parameter: str
    first: NotRequired[int]


class SampleOperation(TypedDict):
    api: NotRequired[str]
    name: str  # its id or route, after its API's name if another API has it too
    aliases: list[str]  # its method and path, and its tools
    method: str
    path: str
    constants: NotRequired[dict[str, str]]  # They tell apart two on one route.
    status: int
    media_type: NotRequired[str]
    body: NotRequired[Any]
    echoes: NotRequired[list[Echo]]
    pages: NotRequired[Pages]


class SampleApi(TypedDict):
    context: JsonObject
    operations: list[SampleOperation]


def load(charter: Charter) -> SampleApi:
    path = charter.file(FILE_NAME)
    try:
        sample: SampleApi = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise ConfigurationError(
            f"{path} cannot be read ({error!r}). Run `toolcharter generate` again."
        ) from error
    return sample


def route_of(caller: ToolContract | OwnRead) -> str:
    return f"{caller['request']['method']} {caller['request']['path']}"


def operation_name(caller: ToolContract | OwnRead) -> str:
    """Returns a name that no other API's operation has, such as billing:GetCharge."""
    name = caller.get("operation_id") or route_of(caller)
    return f"{api}:{name}" if (api := api_name(caller)) else name


def own_reads(tool: ToolContract) -> list[OwnRead]:
    reads: list[OwnRead] = list(tool.get("lookups", {}).values())
    if "idempotency" in tool and "confirm" in tool["idempotency"]:
        reads.append(tool["idempotency"]["confirm"])
    return reads


def body_for(operation: SampleOperation, values: Mapping[str, Any]) -> Any:
    """Asked for order 7, the API answers with order 7, and it has only one page."""
    body = plain_copy(operation.get("body"))
    for echo in operation.get("echoes", ()):
        if echo["name"] in values:
            *way, last = echo["at"]
            holder = body
            for step in way:
                holder = holder[step]
            holder[last] = _like(holder[last], values[echo["name"]])
    if pages := operation.get("pages"):
        first = pages.get("first")
        if str(values.get(pages["parameter"], first)) != str(first):
            return _without_items(body)
    return body


def _like(sample: Any, given: Any) -> Any:
    """The given value in the type of the made-up one, if it has such a form."""
    if isinstance(given, str) and not isinstance(sample, str):
        try:
            given = json.loads(given, parse_constant=str)
        except ValueError:
            return sample
    if {type(given), type(sample)} == {int, float}:
        return given if isinstance(given, int) else sample
    return given if type(given) is type(sample) else sample


def _without_items(body: Any) -> Any:
    if isinstance(body, dict):
        return {name: _without_items(member) for name, member in body.items()}
    return [] if isinstance(body, list) else body
