"""Judges one answer against what its prompt expects."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from toolcharter.testing.evaluation.answers import Answer, ToolCall
from toolcharter_runtime.arguments.checker import ArgumentChecker
from toolcharter_runtime.contract import JsonObject, Prompt, Schema, ToolContract
from toolcharter_runtime.text import compact_json, shorten


@dataclass(frozen=True)
class Offer:
    """A tool as the model is offered it."""

    schema: Schema
    is_write: bool
    accept: Callable[[str], JsonObject | str]  # It returns the arguments, or the fault.


def offer_of(tool: ToolContract) -> Offer:
    checker = ArgumentChecker(tool)

    def accept(text: str) -> JsonObject | str:
        arguments, refusal = checker.check(text)[:2]
        if refusal is None:
            return arguments
        fault = refusal["error"]["fields"][0]
        return f"{fault['field']}: {fault['message']}".removeprefix(": ")

    return Offer(tool["input_schema"], tool["level"] == "write", accept)


@dataclass(frozen=True)
class Grade:
    answer: Answer
    wrong_tools: list[str | None]  # None stands for no call where one was expected.
    wrong_write: bool
    invalid: str | None = None  # These two are judged only with the right tool.
    unexpected: str | None = None

    @property
    def right(self) -> bool:
        return not (self.wrong_tools or self.invalid or self.unexpected)


def grade(prompt: Prompt, answer: Answer, offers: Mapping[str, Offer]) -> Grade:
    """Grades all the calls of an answer, since an agent would run them all."""
    expected = prompt.get("tool")
    others = list(dict.fromkeys(c.tool for c in answer.calls if c.tool != expected))
    if others:
        writes = any(offers[name].is_write for name in others if name in offers)
        return Grade(answer, [*others], writes)
    if expected is None or not answer.calls:
        return Grade(answer, [None] if expected else [], wrong_write=False)
    invalid = unexpected = None
    for call in answer.calls:
        accepted = offers[expected].accept(call.arguments)
        if isinstance(accepted, str):
            invalid = invalid or accepted
        else:
            unexpected = unexpected or _difference(prompt, accepted, offers[expected])
    return Grade(answer, [], False, invalid, unexpected)


def call_text(call: ToolCall) -> str:
    return shorten(f"{call.tool}({call.arguments})", 160)


def _difference(prompt: Prompt, arguments: JsonObject, offer: Offer) -> str | None:
    defaults = {
        name: schema["default"]
        for name, schema in offer.schema.get("properties", {}).items()
        if isinstance(schema, dict) and "default" in schema
    }
    given = defaults | arguments
    for name, wanted in prompt.get("arguments", {}).items():
        if name not in given or not _matches(given[name], wanted):
            return f"{name} should be {shorten(compact_json(wanted), 80)}."
    return None


def _matches(given: Any, wanted: Any) -> bool:
    """Compares values, ignoring at any depth the members that a prompt omits."""
    if isinstance(wanted, dict) and isinstance(given, dict):
        return all(
            name in given and _matches(given[name], member)
            for name, member in wanted.items()
        )
    if isinstance(wanted, list) and isinstance(given, list):
        return len(given) == len(wanted) and all(map(_matches, given, wanted))
    return bool(given == wanted) and isinstance(given, bool) == isinstance(wanted, bool)
