"""One key that differs, as its judge sees it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from toolcharter.diff.findings import Note, Notes, Record, changed, differing_keys

Judge: TypeAlias = Callable[["Difference"], Notes]
Judges: TypeAlias = Mapping[type, Mapping[str, Judge]]  # by TypedDict, then by key


@dataclass(frozen=True)
class Difference:
    judges: Judges
    tools: tuple[Record, Record]  # the old and the new; both empty outside any tool
    old: Record  # what holds the key
    new: Record
    key: str
    prefix: str = ""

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
    def writes(self) -> bool:
        return any(tool["level"] not in ("read", "prepare") for tool in self.tools)

    def said(self, rule: str, text: Callable[[Any], str] | None = None) -> Note:
        """That the key was one thing and is now another, each spelled by `text`."""
        values = self.before, self.after
        return changed(
            rule,
            self.subject,
            *(text(v) if text and v is not None else v for v in values),
        )

    def judged_as(self, shape: type) -> Notes:
        """A key with no judge yields nothing here: `unjudged` finds every one."""
        if judge := self.judges[shape].get(self.key):
            yield from judge(self)

    def within(self, shape: type, old: Record, new: Record, prefix: str) -> Notes:
        """Hand each differing key of two records inside this one to its judge."""
        for key in differing_keys(old, new):
            inner = replace(self, old=old, new=new, key=key, prefix=prefix)
            yield from inner.judged_as(shape)

    def key_by_key(self, shape: type) -> Notes:
        """The same for this key's own two values."""
        before, after = self.before or {}, self.after or {}
        return self.within(shape, before, after, f"{self.subject}.")


def always(rule: str, text: Callable[[Any], str] | None = None) -> Judge:
    """The judge of a key whose every change falls under one rule."""
    return lambda difference: iter([difference.said(rule, text)])


def with_parent(_: Difference) -> Notes:
    """For a key that means nothing alone: the judge of its record weighs it."""
    return iter(())
