"""Made-up calls and replies for a tool. The same contract always gets the same ones."""

import logging
import random
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from logging.handlers import BufferingHandler

from toolcharter.schemas.samples import PLAIN_WORDS, NoSample, near_misses, sample
from toolcharter_runtime.arguments.checker import ArgumentChecker
from toolcharter_runtime.call.charter import Charter
from toolcharter_runtime.client import SyncClient
from toolcharter_runtime.contract import (
    Contracts,
    Credential,
    JsonObject,
    Schema,
    ToolContract,
)
from toolcharter_runtime.contract.members import all_members
from toolcharter_runtime.integrations.testing.samples import own_reads
from toolcharter_runtime.schemas.validation import satisfies

_ATTEMPTS = 10


def valid_call(
    tool: ToolContract,
    rng: random.Random,
    *,
    optional: bool = False,
    words: Sequence[str] = PLAIN_WORDS,
) -> JsonObject:
    """Returns arguments that pass the package's checks, or raises NoSample."""
    checker = ArgumentChecker(tool)
    schema = tool["input_schema"]
    if groups := tool.get("requires_any"):
        schema = schema | {"anyOf": [{"required": group} for group in groups]}
    reason = ""
    for attempt in range(_ATTEMPTS):
        # The checks may want more members (an empty object is no path) or fewer.
        generous = optional if attempt < _ATTEMPTS // 2 else not optional
        drawn = sample(schema, rng, optional=generous, words=words)
        arguments, refusal, _ = checker.check(drawn)
        if refusal is None:
            return arguments
        reason = refusal["error"]["message"].rstrip(".")
    raise NoSample(f"every made-up call was refused ({reason})")


def secrets(credentials: Iterable[Credential]) -> dict[str, str]:
    """Returns a value for each credential's environment variable."""
    pair, single = "made-up-user:made-up-secret", "made-up-secret"
    return {
        each["env"]: pair if each["type"] in ("basic", "oauth2") else single
        for each in credentials
    }


def client_for(contracts: Contracts) -> type[SyncClient]:
    """Returns the `Tools` class of these contracts, without its typed methods."""
    return type("Tools", (SyncClient,), {"_charter": Charter(contracts)})


@contextmanager
def runtime_log() -> Iterator[list[logging.LogRecord]]:
    """Collects what the runtime would tell its host, and keeps it off the terminal."""
    log, handler = logging.getLogger("toolcharter"), BufferingHandler(sys.maxsize)
    handler.setLevel(logging.WARNING)
    log.addHandler(handler)
    try:
        yield handler.buffer
    finally:
        log.removeHandler(handler)


def context_schemas(tools: Iterable[ToolContract]) -> dict[str, list[Schema]]:
    """Returns what each context value must satisfy, as far as the contracts tell."""
    schemas: dict[str, list[Schema]] = {}
    for tool in tools:
        for name in tool.get("variables", {}).get("context", ()):
            schemas.setdefault(name, [])
        reads = own_reads(tool)
        inputs = [i for caller in (tool, *reads) for i in caller["request"]["inputs"]]
        for member in all_members(inputs):
            if name := member.get("context") or _context_name(member.get("value", "")):
                schemas.setdefault(name, []).append(member.get("schema", {}))
        for read in reads:
            whole = read["input_schema"]
            for argument, source in read["arguments"].items():
                if name := _context_name(source):
                    schema = whole.get("properties", {}).get(argument, {})
                    schema = schema | {"$defs": whole.get("$defs", {})}
                    schemas.setdefault(name, []).append(schema)
    return schemas


def _context_name(source: str) -> str:
    found = re.fullmatch(r"context\.(\w+)", source.strip())
    return found[1] if found else ""


def host_context(tools: Sequence[ToolContract]) -> JsonObject:
    """Returns the context values: from the examples if they fit, or else made up."""
    examples = [example for tool in tools for example in tool.get("examples", ())]
    # Another example may well have an odd value on purpose.
    examples.sort(key=lambda example: example["expect"] != "ok")
    context = {}
    for name, schemas in context_schemas(tools).items():
        definitions = {k: v for s in schemas for k, v in s.get("$defs", {}).items()}
        whole = {"allOf": [{}, *schemas], "$defs": definitions}
        known = [e["context"][name] for e in examples if name in e.get("context", {})]
        if fitting := [value for value in known if satisfies(whole, value)]:
            context[name] = fitting[0]
        else:
            with suppress(NoSample):
                context[name] = sample(whole, random.Random(name), optional=False)
    return context


class Exemption:
    """Finds calls on either side of a tool's `approval.unless`."""

    def __init__(
        self, tool: ToolContract, conditions: dict[str, Schema], call: JsonObject
    ) -> None:
        self._tool = tool
        self._conditions = conditions
        self._call = call

    def met(self) -> JsonObject | None:
        """Returns changes that make the call exempt, at the bounds if possible."""
        at_bounds = {
            name: {"const": rule["maximum"]} | rule if "maximum" in rule else rule
            for name, rule in self._conditions.items()
        }
        choices = [self._all_of(at_bounds), self._all_of(self._conditions)]
        return self._changes(choices, lambda call: True)

    def missed(self, name: str) -> JsonObject | None:
        """Returns changes after which `name` alone fails its condition."""
        rule = self._conditions[name]
        misses = [{"const": value} for value in near_misses(rule)] + [{"not": rule}]
        choices = [self._all_of(self._conditions | {name: miss}) for miss in misses]
        others = {key: each for key, each in self._conditions.items() if key != name}
        choices.append(self._all_of(others))  # An absent argument fails too.
        holds = self._all_of({name: rule})
        return self._changes(choices, lambda call: not satisfies(holds, call))

    def _changes(
        self, choices: list[Schema], is_wanted: Callable[[JsonObject], bool]
    ) -> JsonObject | None:
        schema = self._tool["input_schema"]
        checker = ArgumentChecker(self._tool)
        for choice in choices:
            narrowed = schema | {"allOf": [*schema.get("allOf", []), choice]}
            try:
                drawn = sample(narrowed, random.Random(0), optional=False)
            except NoSample:
                continue
            named = {self._path(name)[0] for name in self._conditions} & drawn.keys()
            changes = {name: drawn[name] for name in drawn if name in named}
            call = self._call | changes
            if checker.check(call)[1] is None and is_wanted(call):
                return changes
        return None

    def _all_of(self, conditions: dict[str, Schema]) -> Schema:
        parts: list[Schema] = [{}]
        for name, schema in conditions.items():
            for key in reversed(self._path(name)):
                members = {"properties": {key: schema}, "required": [key]}
                schema = {"type": "object"} | members
            parts.append(schema)
        return {"allOf": parts}

    def _path(self, name: str) -> list[str]:
        is_argument = name in self._tool["input_schema"].get("properties", {})
        return [name] if is_argument else name.split(".")
