"""Runs one of a tool's `examples` through the real call path."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, TypeVar

from ...client import SyncClient, with_given
from ...contract import ToolContract, may_skip_approval
from ...results import Result
from ...trail.record import TrailRecord
from .clients import api_of, fake_client
from .samples import operation_name, own_reads
from .scripts import Reply

ToolsT = TypeVar("ToolsT", bound=SyncClient)

OK = "ok"
WAITS = "approval_required"
_DENIED = "approval_denied"
_REPLY = {"response": "body", "status": "status", "headers": "headers"}
_NOT_GIVEN = Reply(status=400)  # a failure that no client tries again


@dataclass(frozen=True)
class Outcome:
    result: Result[Any]
    record: TrailRecord
    code: str


def code_of(result: Result[Any]) -> str:
    return OK if result["ok"] else result["error"]["code"]


def moment(text: str) -> datetime:
    """Raises ValueError. A time with no offset is in UTC."""
    time = datetime.fromisoformat(text.upper())
    return time if time.tzinfo else time.replace(tzinfo=UTC)


@contextmanager
def staged(
    client: type[ToolsT], name: str, example: Mapping[str, Any], **settings: Any
) -> Iterator[ToolsT]:
    """Opens one fake tool with an example's caller, time, lookups and reply."""
    tool = client._charter.tools[name].contract
    given = dict(example.get("given", {}))
    if "now" in given:
        now = moment(given.pop("now"))
        settings["clock"] = lambda: now
    replies = {operation_name(read): _NOT_GIVEN for read in own_reads(tool)}
    reply = {_REPLY[key]: given.pop(key) for key in _REPLY if key in given}
    replies[operation_name(tool)] = Reply(**reply)
    with fake_client(
        client,
        replies,
        only=[name],
        context=example.get("context"),
        principal=example.get("principal"),
        **settings,
    ) as tools:
        yield with_given(tools, given)


def run_example(
    client: type[SyncClient], name: str, example: Mapping[str, Any], **settings: Any
) -> Outcome:
    tool = client._charter.tools[name].contract
    records: list[TrailRecord] = []
    tools: SyncClient

    def call() -> Result[Any]:
        # A lookup may use the tool's own operation, so that fails too until the guard,
        # which comes after the lookups.
        api_of(tools).fail(operation_name(tool), _NOT_GIVEN, times=None)
        return tools.call(name, example["arguments"])

    settings["guards"] = [lambda _: api_of(tools).recover()]
    with staged(client, name, example, on_record=records.append, **settings) as tools:
        result = call()
        if (
            not result["ok"]
            and code_of(result) == WAITS
            and _is_answered(tool, example)
        ):
            operator = tools.operator
            answer = operator.deny if example["expect"] == _DENIED else operator.approve
            answer(result["error"]["approval_id"], by="example")
            result = call()
    # An example of a rule holds whether or not the rule is enforced yet.
    observed = [rule["code"] for rule in records[-1].get("observed", ())]
    code = example["expect"] if example["expect"] in observed else code_of(result)
    return Outcome(result, records[-1], code)


def _is_answered(tool: ToolContract, example: Mapping[str, Any]) -> bool:
    """Where some calls are exempt, `ok` says that this one is, so nobody steps in."""
    if example["expect"] == OK:
        return not may_skip_approval(tool)
    return bool(example["expect"] != WAITS)
