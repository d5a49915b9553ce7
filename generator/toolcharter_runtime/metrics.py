"""OpenTelemetry metrics, for hosts that have loaded OpenTelemetry.

No principal, argument or holder is an attribute: metrics travel far, and each value
would make a series of its own.
"""

import logging
import sys
import weakref
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeAlias

from .call.session import Shared
from .guards.limits import fullest
from .ledger.database import LedgerError, Transaction, WaitLimit
from .ledger.store import Job
from .ledger.tables import approvals, limits, operations
from .text import duration_text
from .trail.record import TrailRecord

Measurement: TypeAlias = tuple[float, dict[str, str]]
Gauge: TypeAlias = Callable[[Shared, Transaction], Iterator[Measurement]]

_TOOL = "gen_ai.tool.name"
_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
_LEDGER_WAIT = 2.0  # An exporter gives up on all of its metrics after ten seconds.

log = logging.getLogger("toolcharter")


class _Instruments:
    """One package's instruments. OpenTelemetry keeps only a gauge's first callback."""

    def __init__(self, api: Any, provider: Any, package: str) -> None:
        self.provider = provider
        self.clients: weakref.WeakValueDictionary[int, Shared] = (
            weakref.WeakValueDictionary()
        )
        self._api = api
        self._package = {"toolcharter.package": package}
        meter = provider.get_meter(f"toolcharter.{package}")
        self._calls = meter.create_counter(
            "toolcharter.calls", "{call}", "Calls, by tool and outcome."
        )
        self._duration = meter.create_histogram(
            "toolcharter.call.duration",
            "s",
            "How long calls took.",
            explicit_bucket_boundaries_advisory=_BUCKETS,
        )
        for name, (gauge, unit, description) in _GAUGES.items():
            callbacks = [partial(self._observe, gauge)]
            meter.create_observable_gauge(name, callbacks, unit, description)

    def count(self, record: TrailRecord) -> None:
        # A model can make up any number of names.
        tool = record["tool"] if record["level"] else "(unknown)"
        labels = self._package | {_TOOL: tool, "toolcharter.outcome": record["outcome"]}
        self._calls.add(1, labels)
        self._duration.record(record.get("duration_ms", 0.0) / 1000, labels)

    def _observe(self, gauge: Gauge, _: object) -> list[Any]:
        """Reads the newest client's ledger. One that is down gives no value, not 0."""
        if not (clients := list(self.clients.values())):
            return []
        shared = clients[-1]
        job = Job(lambda tx: list(gauge(shared, tx)), "read")
        try:
            found = shared.ledger.do(
                job, WaitLimit(shared.ledger.database, wait=_LEDGER_WAIT)
            )
        except LedgerError:
            return []
        return [self._api.Observation(n, self._package | more) for n, more in found]


_by_package: dict[str, _Instruments | None] = {}


def watch(shared: Shared) -> _Instruments | None:
    """Starts the gauges of this client's ledger."""
    # A host with a provider has imported this module. Others need not pay for it.
    api: Any = sys.modules.get("opentelemetry.metrics")
    if not hasattr(api, "get_meter_provider"):
        return None
    package, provider = shared.charter.contracts["package"], api.get_meter_provider()
    found = _by_package.get(package)
    if package not in _by_package or (found and found.provider is not provider):
        try:
            earlier, found = found, _Instruments(api, provider, package)
            if earlier:  # OpenTelemetry's proxy has passed its gauges to this provider.
                found.clients = earlier.clients
        except TypeError:
            found = None
            log.warning("Metrics need OpenTelemetry 1.30 or later.")
        _by_package[package] = found
    if found:
        found.clients.setdefault(id(shared), shared)
    return found


def count(shared: Shared, record: TrailRecord) -> None:
    if instruments := watch(shared):
        instruments.count(record)


def _waiting(shared: Shared, tx: Transaction) -> Iterator[Measurement]:
    yield len(approvals.waiting(tx, shared.charter.contracts["package"])), {}


def _unknown(shared: Shared, tx: Transaction) -> Iterator[Measurement]:
    yield len(operations.unresolved(tx, shared.charter.contracts["package"])), {}


def _budgets(shared: Shared, tx: Transaction) -> Iterator[Measurement]:
    package, seen = shared.charter.contracts["package"], set()
    for name, tool in shared.charter.tools.items():
        for number, limit in enumerate(tool.limits, 1):
            labels = {"toolcharter.limit": limit.get("name", f"{name}#{number}")}
            if "name" not in limit:
                labels[_TOOL] = name
            labels["toolcharter.per"] = duration_text(limit["per"])
            if (key := tuple(labels.values())) not in seen:
                seen.add(key)
                used = sum(sum_ for _, sum_ in fullest(tx, package, name, limit, 1))
                most = limits.ceiling(limit)
                yield (used / most if most else 1.0), labels


_GAUGES: dict[str, tuple[Gauge, str, str]] = {
    "toolcharter.approvals.waiting": (
        _waiting,
        "{request}",
        "Calls that wait for a person.",
    ),
    "toolcharter.writes.unknown": (_unknown, "{write}", "Writes of unknown outcome."),
    "toolcharter.budget.used": (
        _budgets,
        "1",
        "The fullest holder's share of a limit.",
    ),
}
