"""YAML 1.2, read through PyYAML's parsers, which were written for 1.1."""

import re
from collections.abc import Callable
from typing import Any

import yaml

from toolcharter.diagnostics import Place, UnusableInput, unusable
from toolcharter.documents.limits import MAX_DEPTH, Keys
from toolcharter.documents.yaml_tree import YamlTree

# Every run may need the lines of `paths`, of each path and of each method.
_OPERATION_DEPTH = 3
# The parsers refuse these or take them for line breaks. Real descriptions hold them.
_AWKWARD = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_PRIVATE_USE = range(0x100000, 0x10FFFE)
_TABBED_EMPTY_LINE = re.compile(r"(?m)^ *\t[ \t]*+(?=#|$)")
# libyaml refuses these in valid YAML; the slower parser in Python does not.
_LIBYAML_GAPS = ("invalid Unicode character escape", "where an indentation space")


class YamlReader:
    def __init__(self, text: str, name: str, *, strict_keys: bool) -> None:
        self._name = name
        self._strict_keys = strict_keys
        self._originals = _stand_ins(text)
        for code, original in self._originals.items():
            text = text.replace(original, chr(code))
        self._text = text
        self._loader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
        self._tree = self._parse(MAX_DEPTH if strict_keys else _OPERATION_DEPTH)
        self.data = self._tree.data

    def line(self, keys: Keys) -> int:
        if min(len(keys), MAX_DEPTH) > self._tree.line_depth:
            self._tree = self._parse(MAX_DEPTH)
        return self._tree.line(keys)

    def _parse(self, line_depth: int) -> YamlTree:
        try:
            return YamlTree(
                self._events(),
                self._name,
                line_depth=line_depth,
                strict_keys=self._strict_keys,
            )
        except yaml.MarkedYAMLError as error:
            if not self._work_around(error):
                raise self._explain(error) from None
        except (yaml.YAMLError, ValueError, OverflowError) as error:
            raise unusable(
                Place(self._name),
                f"This is not valid YAML: {error}.",
                "Check its escapes and directives.",
            ) from None
        return self._parse(line_depth)

    def _work_around(self, error: yaml.MarkedYAMLError) -> bool:
        """Works around a gap in the parser, and returns whether to parse again."""
        spaced = _TABBED_EMPTY_LINE.sub(lambda indent: " " * len(indent[0]), self._text)
        if spaced != self._text:
            self._text = spaced
            return True
        is_gap = any(gap in str(error.problem) for gap in _LIBYAML_GAPS)
        if is_gap and self._loader is not yaml.BaseLoader:
            self._loader = yaml.BaseLoader
            return True
        return False

    def _events(self) -> Callable[[], Any]:
        next_event: Callable[[], Any] = self._loader(self._text).get_event
        in_python = self._loader is yaml.BaseLoader

        def next_restored_event() -> Any:
            event = next_event()
            if type(event) is yaml.ScalarEvent and not event.value.isascii():
                text = event.value.translate(self._originals)
                # Join escaped surrogate pairs, and replace lone halves.
                encoded = text.encode("utf-16", "surrogatepass")
                event.value = encoded.decode("utf-16", "replace")
            return event

        return next_restored_event if self._originals or in_python else next_event

    def _explain(self, error: yaml.MarkedYAMLError) -> UnusableInput:
        problem = str(error.problem)
        mark = error.problem_mark
        if error.context_mark and re.search("quoted scalar|simple key", str(error)):
            mark = mark if "escape" in problem else error.context_mark
        lines = self._text.split("\n", mark.line + 1) if mark else []
        index = min(mark.line, len(lines) - 1) if mark else -1
        near = lines[max(index - 1, 0) : index + 1]
        text = near[-1] if near else ""
        indent = text[: len(text) - len(text.lstrip())]
        remedy = "Check the indentation and the quotes here and on the line above."
        if "\t" in indent:
            problem, remedy = "the line is indented with a tab", "Indent with spaces."
        elif re.search(r"(?m)(^ *|[:-])\xa0", "\n".join(near)):
            problem = "there is a no-break space here or on the line above"
            remedy = "Use plain spaces."
        elif "mapping values are not allowed" in problem:
            remedy = "Quote text that holds `: `, or correct the indentation."
        elif "escape" in problem or "hexadecimal" in problem:
            remedy = "Put text that holds a backslash in single quotes."
        elif "cannot start any token" in problem:
            remedy = "Quote text that starts with @, ` or %."
        elif "end of stream" in problem:
            problem = "a quote that opens here is never closed"
            remedy = "Close it, and check that the file is complete."
        elif "flow" in str(error.context):
            remedy = (
                "Check the brackets and commas. Inside [ ] or { }, quote text that "
                'holds a bracket, as in "items[].sku".'
            )
        place = Place(self._name, index + 1 or None)
        return unusable(place, f"This is not valid YAML: {problem}.", remedy)


def _stand_ins(text: str) -> dict[int, str]:
    """Returns an unused character for each that the parsers would mistake."""
    awkward = sorted(set(_AWKWARD.findall(text)))
    used = set(text) if awkward else set()
    unused = (code for code in reversed(_PRIVATE_USE) if chr(code) not in used)
    return dict(zip(unused, awkward, strict=False))
