"""Erasing one person's data, on an operator's word."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from ..arguments.cases import folded_context
from ..call.settings import label
from ..http.request.styles import scalar_text
from ..ledger import erasure
from ..ledger.database import LedgerError, Transaction
from ..ledger.identity import subject_of
from ..ledger.tables import records
from ..results import ConfigurationError, OperatorError
from ..trail.masking import MASK, without_echoes
from ..trail.owners import Person, context_hashes
from ..trail.record import Act
from .pausing import control_record
from .services import Services

_CALLS_AT_ONCE = 200  # so that other people's writes get their turn


def person_named(principal: str | None, context: Mapping[str, Any] | None) -> Person:
    if (principal is None) == (context is None):
        raise ConfigurationError(
            "Name the person by principal or by context, not both."
        )
    if context is None:
        return Person(label("principal", principal), {})
    values = context if isinstance(context, Mapping) else {}
    if not values or len(context_hashes(values)) < len(values) or "" in values.values():
        raise ConfigurationError(
            "context must give names, each with a text or a number that is not empty."
        )
    return Person(None, {name: scalar_text(value) for name, value in values.items()})


def erase(services: Services, person: Person, act: Act) -> dict[str, int]:
    batches, subjects = services.transact(partial(_find, services, person), "read")
    counts = Counter(records=0, writes=0, approvals=0)
    try:
        for calls, locks in zip(batches, subjects, strict=True):
            counts.update(services.transact(partial(_erase, calls), "durable", *locks))
    except (LedgerError, OperatorError):
        if counts.total():
            _record(services, person, act, dict(counts))
        raise
    _record(services, person, act, dict(counts))
    try:
        services.ledger.database.purge()
    except LedgerError as error:
        raise LedgerError(
            f"{error} The rows are erased, but its files may still hold their bytes. "
            "Erase again."
        ) from error
    return dict(counts)


def _find(
    services: Services, person: Person, tx: Transaction
) -> tuple[list[list[str]], list[list[str]]]:
    """Returns the person's calls in batches, and the locks for each batch."""
    people, own = _spellings(services, person), set()
    recorded = {id_ for each in people for id_ in erasure.recorded_calls(tx, each)}
    if person.principal is not None:
        own = _subjects_here(services, person.principal)
        for calls in _batches(sorted(recorded)):
            own.update(erasure.subjects_of(tx, calls))
    rest = {id_ for each in people for id_ in erasure.unrecorded_calls(tx, each, own)}
    # The oldest records go last, as they help to find the others on a second try.
    batches = _batches([*sorted(rest), *sorted(recorded, reverse=True)])
    for calls in batches:
        _check_settled(tx, calls)
    return batches, [erasure.subjects_of(tx, calls) for calls in batches]


def _spellings(services: Services, person: Person) -> list[Person]:
    """Returns the person as named, and as `case` spells their context values."""
    context = folded_context(services.charter.contracts["tools"], dict(person.context))
    return [person] if context == person.context else [person, Person(None, context)]


def _subjects_here(services: Services, principal: str) -> set[str]:
    urls = services.session.shared.base_urls if services.session else {}
    return {subject_of(url, tool, principal, "") for tool, url in urls.items()}


def _erase(calls: Sequence[str], tx: Transaction) -> dict[str, int]:
    _check_settled(tx, calls)
    return erasure.erase(tx, calls)


def _check_settled(tx: Transaction, calls: Sequence[str]) -> None:
    if found := erasure.unsettled(tx, calls):
        raise OperatorError(
            f"The outcome of {found[0].id}, this person's write in {found[0].package}, "
            "is unknown, and its data is needed to settle it. Let it finish or resolve "
            "it, then erase again."
        )


def _record(
    services: Services, person: Person, act: Act, counts: dict[str, int]
) -> None:
    signed = act.copy()
    names = [name for each in _spellings(services, person) for name in each.names]
    if act["by"] in names:
        signed["by"] = MASK
    if "reason" in act:
        signed["reason"] = without_echoes(act["reason"], names)
    record = control_record(services, None, "erased", signed)
    record["result"] = {"ok": True, "data": counts}
    services.transact(
        lambda tx: records.add(tx, record, services.ledger.retention), "durable"
    )
    services.tell_hook(record)


def _batches(calls: list[str]) -> list[list[str]]:
    starts = range(0, len(calls), _CALLS_AT_ONCE)
    return [calls[start : start + _CALLS_AT_ONCE] for start in starts]
