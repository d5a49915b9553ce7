"""What text a regular expression matches: a likely sample, and what all of it holds."""

import random
import re
import string
import warnings
from re import _parser  # type: ignore[attr-defined]  # no public module parses patterns
from typing import Any

# Letters and digits first: a class yields punctuation only when it has few of them.
_ALPHABET = (
    string.ascii_lowercase + string.digits + string.ascii_uppercase + "-_ ."
) + string.punctuation
_LONGEST_RUN = 10_000
_CATEGORIES = {
    "DIGIT": r"\d",
    "NOT_DIGIT": r"\D",
    "SPACE": r"\s",
    "NOT_SPACE": r"\S",
    "WORD": r"\w",
    "NOT_WORD": r"\W",
}
_PROPERTY_MEMBERS = {"Lu": "A", "N": "1", "Nd": "1", "P": "!", "Z": " ", "Zs": " "}


def matching_text(pattern: str, rng: random.Random, stretch: int) -> str:
    """Returns text that matches, repeating `stretch` times what may repeat."""
    try:
        return _PatternSampler(rng, stretch).sequence(_parsed(pattern))
    except (re.error, OverflowError, RecursionError):
        return ""


def always_holds(pattern: str, character: str) -> bool:
    """Returns whether every match plainly contains this character."""
    try:
        return character in pattern and _needs(_parsed(pattern), ord(character))
    except (re.error, OverflowError, RecursionError):
        return False


def _needs(nodes: Any, code: int) -> bool:
    def needs(kind: str, value: Any) -> bool:
        match kind:
            case "LITERAL":
                return bool(value == code)
            case "BRANCH":
                return all(_needs(branch, code) for branch in value[1])
            case "SUBPATTERN":
                return _needs(value[-1], code)
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                return value[0] > 0 and _needs(value[2], code)
        return False

    return any(needs(str(kind), value) for kind, value in nodes)


def _parsed(pattern: str) -> Any:
    with warnings.catch_warnings(action="ignore"):
        return _parser.parse(_in_python_syntax(pattern))


def _in_python_syntax(pattern: str) -> str:
    pattern = re.sub(r"\(\?<(?=\w)", "(?P<", pattern).replace(r"\z", r"\Z")
    return re.sub(
        r"\\[pP]\{([^}]*)\}",
        lambda found: _PROPERTY_MEMBERS.get(found[1], "a"),
        pattern,
    )


class _PatternSampler:
    def __init__(self, rng: random.Random, stretch: int) -> None:
        self._rng = rng
        self._stretch = stretch
        self._groups: dict[int, str] = {}

    def sequence(self, nodes: Any) -> str:
        return "".join(self._node(str(kind), value) for kind, value in nodes)

    def _node(self, kind: str, value: Any) -> str:
        match kind:
            case "LITERAL":
                return chr(value)
            case "ANY" | "NOT_LITERAL":
                return self._rng.choice(string.ascii_lowercase)
            case "IN":
                return self._member(value)
            case "BRANCH":
                return self.sequence(self._rng.choice(value[1]))
            case "SUBPATTERN":
                self._groups[value[0]] = self.sequence(value[-1])
                return self._groups[value[0]]
            case "GROUPREF":
                return self._groups.get(value, "")
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                return self._repeat(*value)
        return ""  # Anchors and look-arounds take no room.

    def _repeat(self, least: int, most: int, nodes: Any) -> str:
        text = ""
        for count in range(min(max(least, self._stretch), most, _LONGEST_RUN)):
            if len(text) >= (_LONGEST_RUN if count < least else self._stretch):
                break
            text += self.sequence(nodes)
        return text

    def _member(self, items: Any) -> str:
        ranges, classes, negated = [], [], False
        for kind, value in items:
            if str(kind) == "NEGATE":
                negated = True
            elif str(kind) == "CATEGORY":
                classes.append(_CATEGORIES[str(value).removeprefix("CATEGORY_")])
            else:
                ranges.append(value if str(kind) == "RANGE" else (value, value))

        def is_listed(character: str) -> bool:
            return any(low <= ord(character) <= high for low, high in ranges) or any(
                re.match(each, character) for each in classes
            )

        candidates = _ALPHABET + "".join(chr(low) for low, _ in ranges)
        members = [each for each in candidates if is_listed(each) != negated]
        return self._rng.choice(members[:62] or ["é"])
