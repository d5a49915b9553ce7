"""What has become of requests for approval, beyond what their own rows say."""

import json
from datetime import datetime
from functools import cached_property, partial

from ...ledger.tables.approvals import replacements
from ...operator import OperatorError
from ...trail.abridging import abridged
from ...trail.record import Answer, ApprovalRequest, TrailRecord, first_id_at
from .packages import Package, is_error

_ASKING = ("approval_required", "approval_denied")  # A framework's no has the second.
_MOST_RECORDS = 200
_MOST_SEARCHES = 20


class Approvals:
    """One package's requests. It keeps what it reads, so it serves only one page."""

    def __init__(self, package: Package) -> None:
        self._package = package

    def pending(self) -> list[ApprovalRequest]:
        found = self._package.operator.approvals()  # An older runtime lists them all.
        return [each for each in found if not self.replacement(each)]

    def get(self, approval_id: str) -> ApprovalRequest | None:
        try:
            found = self._package.operator.approval(approval_id)
        except LookupError as error:
            if is_error(error, OperatorError):
                return None
            raise
        return found if found["package"] == self._package.name else None

    def asking_record(self, approval_id: str) -> TrailRecord | None:
        """Returns the call that asked, which keeps the answers after they expire."""
        try:
            return self._package.operator.record(approval_id.removeprefix("ap_"))
        except LookupError:
            return None

    def replacement(self, asked: ApprovalRequest) -> str | None:
        """Returns the id of the request that the same call has led to since."""
        return self._replacements.get(asked["id"])

    def earlier_denial(self, asked: ApprovalRequest) -> tuple[str, Answer] | None:
        """Returns the record's id and the no, if the same arguments were denied."""
        call = asked["tool"], asked["principal"], abridged(asked["arguments"])
        for record in self._denials:
            is_same = (record["tool"], record["principal"], record["arguments"]) == call
            if is_same and f"ap_{record['id']}" < asked["id"]:
                return record["id"], record["answered"]
        return None

    def use_of(self, asked: ApprovalRequest) -> TrailRecord | None:
        """Returns the last call that was sent under a used approval."""
        equal = {"tool": asked["tool"]}
        if asked["principal"]:
            equal["principal"] = asked["principal"]
        last_use = datetime.fromisoformat(asked["expires"]).timestamp()
        before: str | None = first_id_at(last_use + 1)
        for _ in range(_MOST_SEARCHES):
            text = json.dumps(asked["id"])
            found, before, _ = self._package.reports.search(equal, before, 20, text)
            for record in found:
                if record.get("approval_id") == asked["id"] and record["attempts"]:
                    return record
            if before is None or f"ap_{before}" < asked["id"]:
                break
        return None

    @cached_property
    def _replacements(self) -> dict[str, str]:
        work = partial(replacements, package=self._package.name)
        return self._package.ledger.transact(work, "read")

    @cached_property
    def _denials(self) -> list[TrailRecord]:
        found = [each for name in _ASKING for each in self._search(name, '"denied"')]
        denied = [
            each
            for each in found
            if "answered" in each and each["answered"]["answer"] == "denied"
            if not each.get("erased")  # Its arguments are gone, so none can match.
        ]
        return sorted(denied, key=lambda record: record["id"], reverse=True)

    def _search(self, outcome: str, containing: str) -> list[TrailRecord]:
        equal, reports = {"outcome": outcome}, self._package.reports
        return reports.search(equal, None, _MOST_RECORDS, containing).records
