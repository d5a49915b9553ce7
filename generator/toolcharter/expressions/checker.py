"""Checks the expressions of one tool, and gathers what the runtime must know."""

import importlib.util
import zoneinfo
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from toolcharter.diagnostics import suggest
from toolcharter.expressions.faults import Fault, Mistake, syntax_fault, words_for
from toolcharter.expressions.inference import Inference
from toolcharter.expressions.kinds import (
    ANY,
    TEXT,
    TIMESTAMP,
    Path,
    Type,
    names_of,
    nullable,
)
from toolcharter.expressions.results import as_json, fits
from toolcharter_runtime import expressions as runtime
from toolcharter_runtime.contract import Expression, Keep, Template, Variables
from toolcharter_runtime.expressions import zones
from toolcharter_runtime.expressions.evaluation import program_of
from toolcharter_runtime.expressions.library import HOW_TO_INSTALL
from toolcharter_runtime.expressions.reading import reading_of
from toolcharter_runtime.expressions.syntax import parse

ALWAYS: Mapping[str, Type] = {
    "context": ANY,
    "principal": nullable(TEXT),
    "now": TIMESTAMP,
}

_CONVERSIONS = {
    "bool": "Compare it with something.",
    "double": "Convert it with double(…).",
    "int": "Convert it with int(…), after math.round(…) if it has a fraction.",
    "list": "Put a single value in brackets, and convert items with .map(x, …).",
    "string": "Convert it with string(…).",
}


@dataclass(frozen=True)
class Checked:
    faults: list[Fault]
    type: Type  # of the result as JSON
    ordered_texts: Sequence[Fault] = ()


class Checker:
    def __init__(self) -> None:
        self._doubles: set[Path] = set()
        self._context: set[str] = set()
        self._optional_context: set[str] = set()

    def check(
        self,
        source: Expression,
        names: Mapping[str, Type],
        expect: Type | None = ANY,
        *,
        stored_as: Mapping[str, str | None] | None = None,
    ) -> Checked:
        """`stored_as` renames a variable in `variables()`, or leaves it out.

        With `expect` as None, the result need not be JSON.
        """
        if faults := syntax_faults(source):
            return Checked(faults, ANY)
        inference = Inference(names)
        result = inference.type_of(parse(source), {})
        for name, *steps in inference.doubles:
            if stored := (stored_as or {}).get(name, name):
                self._doubles.add((stored, *steps))
        faults = list(dict.fromkeys(inference.faults))
        try:
            self._note_context(source)
            _check_zones(source)
            if expect is not None:
                result = as_json(result)
                _check_result(result, expect)
        except Mistake as mistake:
            faults.append(mistake.fault)
        return Checked(faults, ANY if faults else result, inference.ordered_texts)

    def variables(self) -> Variables:
        variables: Variables = {}
        if self._context:
            variables["context"] = sorted(self._context)
        if optional := self._optional_context - self._context:
            variables["optional_context"] = sorted(optional)
        if self._doubles:
            variables["doubles"] = _tree(self._doubles)
        return variables

    def _note_context(self, source: Expression) -> None:
        if not (context := reading_of(source).get("context")):
            return
        if context.whole or context.each:
            raise Mistake(
                "The expression reads all of `context`, so the host cannot be told "
                "what to give.",
                "Name each key, as in context.customer_id or has(context.role).",
            )
        for key, reading in context.fields.items():
            (self._optional_context if reading.is_optional else self._context).add(key)


def syntax_faults(source: Expression) -> list[Fault]:
    if importlib.util.find_spec("cel_expr_python") is None:
        return [Fault("The CEL library is not installed.", HOW_TO_INSTALL)]
    try:
        program_of(source)
    except runtime.Unevaluable as error:
        return [syntax_fault(source, str(error))]
    return []


def template_faults(template: Template) -> list[Fault]:
    """Returns the faults in its braces, but not those of its expressions."""
    literal = "For a literal brace, write {{ or }}."
    try:
        sources = runtime.expressions_in(template)
    except runtime.Unevaluable:
        return [Fault("A '{' in the text is never closed.", literal)]
    if not all(sources):
        return [Fault("The text has '{}' with no expression in it.", literal)]
    return []


def names_in(source: Expression) -> frozenset[str]:
    """Nothing for bad syntax, which the checker reports."""
    try:
        return runtime.names_in(source)
    except runtime.Unevaluable:
        return frozenset()


def _check_zones(source: Expression) -> None:
    for zone in zones.zones_in(source):
        # A system with no zone files cannot judge a name. `ready` checks where it runs.
        can_judge = zones.is_known(zones.ANY_ZONE) or not zone[:1].isalpha()
        if can_judge and not zones.is_known(zone):
            known = sorted(zoneinfo.available_timezones())
            remedy = "Write a name such as 'Europe/Lisbon', or an offset: '-03:00'."
            message = f"There is no time zone {zone!r}."
            raise Mistake(message, suggest(zone, known, remedy))


def _check_result(result: Type, expected: Type) -> None:
    if fits(result, expected):
        return
    if words_for(result) == words_for(expected):
        raise Mistake(
            f"The expression gives {words_for(result)} whose members have other types "
            "than the spec's.",
            "Convert them with string(…), int(…) or double(…).",
        )
    wanted = "a number" if names_of(expected) == ["double"] else words_for(expected)
    raise Mistake(
        f"The expression gives {words_for(result)}, where {wanted} is needed.",
        _CONVERSIONS.get(names_of(expected)[0], "Give a value of that type."),
    )


def _tree(paths: Iterable[Path]) -> dict[str, Keep]:
    below: dict[str, list[Path]] = {}
    for path in sorted(paths):
        below.setdefault(path[0], []).extend([path[1:]] if path[1:] else [])
    return {name: _tree(rest) or True for name, rest in below.items()}
