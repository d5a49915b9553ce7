"""Everything that a call's expressions read, and whether it can be judged.

A fact is whole and exact, or it is `Unavailable`. Whoever binds a value that is
partial, cut, failed or inexact binds an `Unavailable` in its place, and no
expression that depends on it has a value.
"""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, TypeVar

from ..arguments.cases import respelt, respelt_source, uuid_spellings
from ..contract import Expression, JsonObject, Template
from ..expressions import Bindings, Unevaluable, names_in
from ..expressions.bindings import PartsMissing
from ..expressions.templates import expressions_in, filled
from ..http.reply.receiving import RawReply
from ..http.reply.rounding import with_rounded
from ..http.reply.successes import raw_data
from ..http.request.styles import is_absent
from ..results import Failure
from ..snapshot import Rounded
from ..text import printable
from ..trail.masking import masked_reply
from . import outcomes
from .charter import Tool
from .journal import Journal
from .session import Session

T = TypeVar("T")

log = logging.getLogger("toolcharter")


class Unavailable(Unevaluable):
    """Stands in for a fact, or a part of one, and is raised by whatever reads it.

    The reason is for the host's log. The failure is what the model is told.
    """

    def __init__(self, reason: object, failure: Failure | None = None) -> None:
        super().__init__(str(reason))
        self._failure = failure

    @property
    def failure(self) -> Failure:
        return self._failure or outcomes.rule_unchecked()


class Missing(Unavailable):
    """The API says that a lookup's record does not exist."""


class Facts:
    """Immutable. Where a method is told `what` is judged, it logs why it cannot be."""

    __slots__ = ("_bindings", "_journal", "_unavailable", "_uuids")

    def __init__(
        self,
        bindings: Bindings,
        journal: Journal | None = None,
        unavailable: Mapping[str, Unavailable] | None = None,
        uuids: Mapping[str, str] | None = None,
    ) -> None:
        """`uuids` are the call's own. Facts and constants spell them as it does."""
        self._uuids = uuids or {}
        self._bindings = bindings
        self._journal = journal
        self._unavailable = unavailable or {}

    def plus(self, /, **values: Any) -> "Facts":
        """An `Unavailable` given here fails every expression that names it.

        One that lies within a value fails those whose result depends on that part.
        """
        values = {name: self._respelt(value) for name, value in values.items()}
        lost = {k: v for k, v in values.items() if isinstance(v, Unavailable)}
        kept = {k: v for k, v in self._unavailable.items() if k not in values}
        bindings = self._bindings.plus(**values)
        return Facts(bindings, self._journal, kept | lost, self._uuids)

    def with_reply(self, reply: RawReply, typed_as: str = "response") -> "Facts":
        """Binds `response`, `status` and `headers`."""
        try:
            body = self._respelt(exact_data(reply))
        except ValueError as error:
            body = Unavailable(error)
        bindings = self._bindings.plus(status=reply.status, headers=reply.headers)
        bindings = bindings.plus_as("response", typed_as, body)
        return Facts(bindings, self._journal, self._unavailable, self._uuids)

    def value(self, source: Expression, what: str | None = None) -> Any:
        """Returns JSON, or raises `Unavailable`."""
        return self._judge(self._bindings.value, source, what)

    def holds(self, source: Expression, what: str | None = None) -> bool:
        """Raises `Unavailable` unless the result is true or false."""
        return self._judge(self._bindings.holds, source, what)

    def arguments(self, sources: Mapping[str, Expression]) -> JsonObject:
        """Returns the arguments that a `with` gives, less those that are null."""
        values = {name: self.value(source) for name, source in sources.items()}
        return {name: value for name, value in values.items() if value is not None}

    def render(self, template: Template, unknown: str) -> str:
        """A part that has no value becomes `unknown`. Values are never templates."""
        values = {}
        for source in expressions_in(template):
            with suppress(Unavailable):
                values[source] = self.value(source)
        return filled(template, values, unknown)

    def bound(self) -> Mapping[str, Any]:
        """Returns each variable's value, for the trail."""
        return self._bindings.bound()

    def hiding(self, name: str, secrets: Sequence[str], *, was_told: bool) -> "Facts":
        """Masks secrets in one reply. `was_told` says that its request held one."""
        if (value := self.bound().get(name)) is None:
            return self
        return self.plus(**{name: masked_reply(value, secrets, was_told=was_told)})

    def differs(self, masked: "Facts", source: Expression) -> bool:
        """Says whether an expression has a value, and another one among masks."""
        value = None
        with suppress(Unavailable):
            value = self.value(source)
            return bool(masked.value(source) != value)
        return value is not None

    def values_read(self, source: Expression) -> dict[str, Any]:
        """Returns the available values that it reads, by path, as in `order.total`."""
        return self._bindings.values_read(source)

    def unavailable_for(self, *sources: Expression) -> Unavailable | None:
        """Returns the first fact that these expressions name and cannot have."""
        if not self._unavailable:
            return None
        names = {name for source in sources for name in names_in(source)}
        return next((v for k, v in self._unavailable.items() if k in names), None)

    def _respelt(self, value: Any) -> Any:
        try:
            return respelt(value, self._uuids) if self._uuids else value
        except RecursionError:
            return Unavailable("a value is nested too deeply")

    def _note(self, *causes: Exception) -> None:
        if self._journal:
            self._journal.unavailable += causes

    def _judge(
        self, evaluate: Callable[[Expression], T], source: Expression, what: str | None
    ) -> T:
        """Every evaluation of a call passes through here."""
        if unavailable := self.unavailable_for(source):
            self._note(unavailable)
            raise unavailable  # Whoever bound it has logged the reason.
        if self._uuids:
            source = respelt_source(source, self._uuids)
        try:
            return evaluate(source)
        except Unevaluable as error:
            if isinstance(error, PartsMissing):
                self._note(*error.causes)
            if what and self._journal:
                log_unavailable(self._journal, what, error)
            raise Unavailable(error) from None


NO_FACTS = Facts(Bindings({}, {}))


def facts_of(
    session: Session,
    tool: Tool,
    journal: Journal,
    arguments: JsonObject,
    context: JsonObject,
) -> Facts:
    """Returns what a call's expressions see before any lookup."""
    uuids = uuid_spellings(tool.contract, arguments, context)
    values = {
        "args": as_sent(tool, arguments),
        "context": respelt(context, uuids) if uuids else context,
        "principal": session.principal,
        "now": _now(session),
    }
    bindings = Bindings(tool.contract.get("variables", {}), values)
    return Facts(bindings, journal, uuids=uuids)


def exact_data(reply: RawReply) -> Any:
    """Returns the whole body, in which no expression can read a rounded number."""
    try:
        return with_rounded(raw_data(reply), reply.content, Rounded)
    except RecursionError:
        raise ValueError("The reply is nested too deeply.") from None


def as_sent(tool: Tool, arguments: JsonObject) -> JsonObject:
    """Returns the arguments, less those that leave no trace in the request."""
    inputs = tool.inputs_by_argument
    return {
        name: value
        for name, value in arguments.items()
        if name not in inputs or not is_absent(inputs[name], value)
    }


def log_unavailable(
    journal: Journal, what: str, cause: object, *, quietly: bool = False
) -> None:
    """Only the host learns why, since the cause may quote what was looked up."""
    text = journal.redact(str(cause)) if journal.keeps_messages else ""
    level = logging.INFO if quietly else logging.WARNING
    log.log(level, "%s: %s failed. %s", journal.record["tool"], what, printable(text))


def _now(session: Session) -> datetime | Unavailable:
    clock = session.shared.clock
    if clock is None:
        return datetime.now(UTC)
    try:
        now = clock()
    except Exception:
        log.exception("The clock failed, so no expression can read `now`.")
        return Unavailable("the clock failed")
    if isinstance(now, datetime) and now.utcoffset() is not None:
        return now
    log.warning("The clock must return a datetime with a time zone, not %r.", now)
    return Unavailable("the clock gave no time")
