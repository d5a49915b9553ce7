"""What is wrong with an expression, in its author's words."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass

from toolcharter.expressions.kinds import NUMERIC, Type, content_of, names_of
from toolcharter_runtime.expressions.syntax import (
    Constant,
    FunctionCall,
    Name,
    Node,
    Select,
)
from toolcharter_runtime.text import shorten

_WORDS = {
    "bool": "a boolean",
    "bytes": "bytes",
    "double": "a double",
    "duration": "a duration",
    "dyn": "any value",
    "int": "an int",
    "list": "a list",
    "map": "an object",
    "null": "null",
    "optional": "an optional",
    "string": "text",
    "timestamp": "a timestamp",
    "type": "a type",
    "uint": "a uint",
}
_SYNTAX_ERROR = re.compile(r"<input>:(\d+):(\d+): (?:Syntax error: )?(.*)")
_FOREIGN_WORDS = {"and": "&&", "or": "||", "not": "!", "=": "==", "===": "=="}


@dataclass(frozen=True)
class Fault:
    message: str
    remedy: str


class Mistake(Exception):
    """Ends the check of one part of an expression."""

    def __init__(self, message: str, remedy: str) -> None:
        super().__init__(message)
        self.fault = Fault(message, remedy)


def syntax_fault(source: str, report: str) -> Fault:
    if "recursion limit" in report:
        remedy = "Group long chains in brackets, or name their parts with cel.bind()."
        return Fault("The expression is nested too deeply.", remedy)
    remedy = "Expressions are CEL: see https://cel.dev."
    for word in re.findall(r"\w+|[=!<>]+", re.sub(r"""(['"]).*?\1""", "", source)):
        if word in _FOREIGN_WORDS and f".{word}(" not in source:
            remedy = f"CEL writes '{word}' as '{_FOREIGN_WORDS[word]}'."
    if found := _SYNTAX_ERROR.search(report):
        line = "".join(source.split("\n")[int(found[1]) - 1 :][:1])
        rest = shorten(line[max(int(found[2]) - 1, 0) :], 30)
        where = f"at '{rest}'" if rest.strip() else "at its end"
        reason = f" {where}: {shorten(found[3], 120)}"
    else:
        reason = f": {shorten(report.removeprefix('Syntax error: '), 120)}"
    return Fault(f"The expression has a syntax error{reason}.", remedy)


def words_for(kinds: Type) -> str:
    words = [_WORDS[name] for name in names_of(kinds)]
    if words == ["a list"] and len(items := names_of(content_of(kinds, "list"))) == 1:
        return f"a list that holds {_WORDS[items[0]]}"
    return " or ".join(words) or "nothing"


def spelt(node: Node) -> str:
    """A name or a path as it was written, and the outline of anything else."""
    match node:
        case Name(name):
            return name
        case Constant("string" | "int" | "double", value):
            return shorten(repr(value), 40)
        case Select(operand, field, "plain" | "optional" as mode, indexed):
            mark = "?" if mode == "optional" else ""
            step = f"[{mark}{field!r}]" if indexed else f".{mark}{field}"
            return spelt(operand) + step
        case FunctionCall("_[_]", (operand, key)):
            return f"{spelt(operand)}[{spelt(key)}]"
    return "…"


def subject(node: Node) -> str:
    return "a value" if spelt(node) == "…" else f"'{spelt(node)}'"


def misspelt(word: str, options: Iterable[str], likeness: float = 0.8) -> str | None:
    """The option that `word` is so close to that it can hardly be meant as it is."""
    by_folded = {option.casefold(): option for option in options}
    close = difflib.get_close_matches(word[:200].casefold(), by_folded, 1, likeness)
    return by_folded[close[0]] if close else None


def conversion(*types: Type) -> str:
    """A remedy for values whose types do not go together."""
    names = {name for kinds in types for name in names_of(kinds)}
    if "optional" in names:
        return "Give the optional a default with .orValue(…)."
    if names >= {"timestamp", "string"} or names >= {"duration", "string"}:
        return "A date is text until it is converted: timestamp(…) or duration('24h')."
    if names & {"timestamp", "duration"} and names & NUMERIC:
        return "Write a span as duration('24h'), and Unix seconds as timestamp(…)."
    if "string" in names and names & NUMERIC:
        return "Convert one side, with string(…), int(…) or double(…)."
    if len(names & NUMERIC) > 1:
        return (
            "CEL does not mix an int with a double. Write 2.0 for 2, or convert with "
            "double(…) or int(…)."
        )
    if "list" in names:
        return "Reach into a list with [0], .exists(x, …), .all(x, …) or .map(x, …)."
    if "map" in names:
        return "Name one of the object's fields."
    return "Compare the value with something, or convert it."
