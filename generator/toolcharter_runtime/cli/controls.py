"""The commands of approvers and of the person on call. Each returns an exit status."""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ..operator import Operator, OperatorError
from ..results import ConfigurationError
from ..trail.record import TrailRecord
from . import display, terminal
from .parser import context_of

_PAGE = 100
_WAIT_STATUS = {"approved": 0, "denied": 1, "pending": 3}
_FINDINGS = {
    "happened": "happened",
    "not_happened": "did not happen",
    "unknown": "still unknown",
}


@dataclass(frozen=True)
class Controls:
    """A method for each command, by the same name."""

    operator: Operator
    options: argparse.Namespace
    ledger: str

    def approvals(self) -> int:
        def show(requests: Sequence[Any]) -> None:
            for request in requests:
                display.approval(request, full=self.options.full)

        if self.options.approved:
            requests = self.operator.approvals(state="approved")
            return self._report(requests, show, "No approved call is still unused")
        requests = self.operator.approvals()
        return self._report(requests, show, "No call is waiting for approval")

    def approve(self) -> int:
        request = self.operator.approve(self.options.id, **self._signature)
        display.decision("Approved", request)
        return 0

    def deny(self) -> int:
        request = self.operator.deny(self.options.id, **self._signature)
        display.decision("Denied", request)
        return 0

    def wait(self) -> int:
        answer = self.operator.wait(self.options.id, timeout=self.options.timeout)
        terminal.line(answer)
        return _WAIT_STATUS[answer]

    def show(self) -> int:
        if not self.options.id.startswith("ap_"):
            return self._report(self._records_of(self.options.id), _in_full, "")
        request = self.operator.approval(self.options.id)
        if self.options.json:
            terminal.json_value(request)
        else:
            display.approval(request, full=True)
        return 0

    def pause(self) -> int:
        self.operator.pause(self.options.tool, **self._signature)
        what = self.options.tool or "all writes"
        terminal.line(f"Paused {what} in the ledger at {self.ledger}.")
        return 0

    def resume(self) -> int:
        self.operator.resume(self.options.tool, **self._signature)
        left = [each["tool"] or "all writes" for each in self.operator.pauses()]
        terminal.line(
            f"Still paused: {', '.join(left)}."
            if left
            else f"Nothing is paused now in the ledger at {self.ledger}."
        )
        return 0

    def pauses(self) -> int:
        return self._report(self.operator.pauses(), display.pauses, "Nothing is paused")

    def resolve(self) -> int:
        options, none = self.options, "No write has an unknown outcome"
        if not options.ids and not options.all and options.happened is None:
            show = _in_full if options.full else display.unresolved
            return self._report(self._unresolved(), show, none)
        if options.happened is None or bool(options.ids) == options.all:
            raise ConfigurationError(
                "Look at the API, then run `resolve ID... (--happened | "
                "--not-happened)`. Give one or more ids, or --all in their place. "
                "`resolve` alone lists the ids."
            )
        if options.ids and options.tool:
            raise ConfigurationError("--tool goes with --all, not with ids.")
        found = options.ids or [each["operation_id"] for each in self._unresolved()]
        if ids := list(dict.fromkeys(found)):
            self.operator.resolve(ids, happened=options.happened, **self._signature)
        repeat = "is now a replay" if options.happened else "can now be sent"

        def confirm(resolved: Sequence[str]) -> None:
            for each in resolved:
                terminal.line(f"Resolved {each}. The same call {repeat}.")

        self._say_or_show(ids, confirm, none)
        return 0

    def reconcile(self) -> int:
        reports = self.operator.reconcile_in_detail(
            by=self.options.by, reason=self.options.reason
        )
        findings = {id_: report["finding"] for id_, report in reports.items()}

        def show(_: object) -> None:
            rows = [(id_, _FINDINGS[found]) for id_, found in findings.items()]
            terminal.table(("OPERATION", "FINDING"), rows)
            for id_, report in reports.items():
                if report["finding"] == "unknown":
                    terminal.aside(f"{id_}: {report['message']}")

        lines = [{"operation_id": id_, "finding": f} for id_, f in findings.items()]
        self._report(lines, show, "No write can be confirmed")
        if left := len(self.operator.unresolved()):
            terminal.aside(f"Still unknown: {left}. `resolve` lists them.")
        return 1 if left else 0

    def undo(self) -> int:
        result = self.operator.undo(self.options.id, **self._signature)
        terminal.json_value(result, indent=2)
        return 0 if result["ok"] else 1

    def erase(self) -> int:
        counts = self.operator.erase(
            principal=getattr(self.options, "principal", None),
            context=context_of(self.options) or None,
            **self._signature,
        )
        amounts = ", ".join(f"{kind}: {count}" for kind, count in counts.items())
        terminal.line(f"Erased from the ledger at {self.ledger}: {amounts}.")
        if not any(counts.values()):
            terminal.line("Nothing was found. Check the ledger and the spelling.")
        return 0

    def trace(self) -> int:
        options = self.options
        is_paged = options.limit is None and not options.json
        records = self.operator.trace(
            about=options.about,
            tool=options.tool,
            principal=getattr(options, "principal", None),
            scope=getattr(options, "scope", None),
            outcome=options.outcome,
            operation_id=options.operation,
            since=options.since,
            before=options.before,
            limit=_PAGE if is_paged else options.limit,
        )
        show = _in_full if options.full else display.trail
        self._report(records, show, "No call is on record")
        if is_paged and len(records) == _PAGE:
            terminal.aside(
                f"These are the newest {_PAGE}. --limit shows more, and --before "
                f"{records[0]['id']} the page before."
            )
        return 0

    @property
    def _signature(self) -> dict[str, Any]:
        return {"by": self.options.by, "reason": self.options.reason}

    def _unresolved(self) -> list[TrailRecord]:
        tool = self.options.tool
        return [r for r in self.operator.unresolved() if tool in (None, r["tool"])]

    def _records_of(self, id_: str) -> list[TrailRecord]:
        """An unresolved write's entry knows more than its record: what was sent."""
        known = {each["id"]: each for each in self.operator.trace(operation_id=id_)}
        for each in self.operator.unresolved():
            if id_ in (each["id"], each.get("operation_id")):
                known[each["id"]] = each
        try:
            return [known[key] for key in sorted(known)] or [self.operator.record(id_)]
        except OperatorError:
            raise OperatorError(
                f"There is no approval, operation or record {id_} in the ledger at "
                f"{self.ledger}."
            ) from None

    def _report(
        self, values: Sequence[Any], show: Callable[[Sequence[Any]], None], none: str
    ) -> int:
        if self.options.json:
            terminal.json_lines(values)
        else:
            self._say_or_show(values, show, none)
        return 0

    def _say_or_show(
        self, values: Sequence[Any], show: Callable[[Sequence[Any]], None], none: str
    ) -> None:
        if values:
            show(values)
        else:  # often because the agent uses another ledger
            terminal.line(f"{none} in the ledger at {self.ledger}.")


def _in_full(records: Sequence[TrailRecord]) -> None:
    for record in records:
        display.record(record)
