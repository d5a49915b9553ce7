"""One key that differs, as its judge sees it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from toolcharter.diff.dependents import Dependents
from toolcharter.diff.expressions import Move, move_of
from toolcharter.diff.findings import Note, Notes, Record, changed, differing_keys, note

Judge: TypeAlias = Callable[["Difference"], Notes]
Judges: TypeAlias = Mapping[type, Mapping[str, Judge]]  # by TypedDict, then by key


@dataclass(frozen=True)
class Difference:
    judges: Judges
    dependents: Dependents  # Its tools are empty for a key of the whole package.
    old: Record  # what holds the key
    new: Record
    key: str
    prefix: str = ""
    argument: str = ""  # For a key of an input, the argument that fills the input.

    @property
    def before(self) -> Any:
        return self.old.get(self.key)

    @property
    def after(self) -> Any:
        return self.new.get(self.key)

    @property
    def subject(self) -> str:
        return self.prefix + self.key

    @property
    def tools(self) -> tuple[Record, Record]:
        return self.dependents.old, self.dependents.new

    def said(self, rule: str, text: Callable[[Any], str] | None = None) -> Note:
        """Returns a note of the key's two values, each spelled by `text`."""
        values = self.before, self.after
        return changed(
            rule,
            self.subject,
            *(text(v) if text and v is not None else v for v in values),
        )

    def edited(self, rule: str, stricter: str | None = None) -> Note:
        """Returns a note of an edited condition. Only a stricter one escapes `rule`."""
        move = move_of(self.before, self.after)
        if move is Move.SAME:
            return self.said("rewritten")
        if move is Move.UNSURE:
            return self.said(rule)
        rule = stricter if stricter and move is Move.DOWN else rule
        sentence = f"{{}} is {move.value}: it was {{}}, now {{}}."
        return note(rule, sentence, self.subject, self.before, self.after)

    def judged_as(self, shape: type) -> Notes:
        """Runs the key's judge. `unjudged` reports the keys that have none."""
        if judge := self.judges[shape].get(self.key):
            yield from judge(self)

    def within(self, shape: type, old: Record, new: Record, prefix: str) -> Notes:
        """Hands each differing key of two records inside this one to its judge."""
        for key in differing_keys(old, new):
            inner = replace(self, old=old, new=new, key=key, prefix=prefix)
            yield from inner.judged_as(shape)

    def key_by_key(self, shape: type) -> Notes:
        """Hands each differing key of this key's two records to its judge."""
        before, after = self.before or {}, self.after or {}
        return self.within(shape, before, after, f"{self.subject}.")


def always(rule: str, text: Callable[[Any], str] | None = None) -> Judge:
    """Returns the judge of a key whose every change falls under one rule."""
    return lambda difference: iter([difference.said(rule, text)])


def with_parent(_: Difference) -> Notes:
    """Judges a key that means nothing alone, and is weighed with its record."""
    return iter(())


def expression(rule: str) -> Judge:
    """Returns the judge of an expression of which only a respelling is harmless."""

    def judge(found: Difference) -> Notes:
        both = found.before, found.after
        is_same = None not in both and move_of(*both) is Move.SAME
        yield found.said("rewritten" if is_same else rule)

    return judge
