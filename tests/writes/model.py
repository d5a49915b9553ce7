"""The rules of write safety as the manual states them, with no ledger and no clock.

Times are minutes. `Model.expect` says what a call must return, and the other methods
are told what then happened.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

WINDOW, KEYS_KEPT, LIMIT_PER, TOTAL_PER = 180, 60, 60, 120
ANSWER_LASTS, REQUEST_LASTS = 60, 24 * 60
MOST_CALLS, MOST_IN_TOTAL, SMALL = 4, 50, 10


class Tool(NamedTuple):
    verb: str  # put and delete share a URL; `reversible.by` joins hold and release
    honoured: bool = False
    identity: bool = False
    repeatable: bool = False
    budgeted: bool = False  # an expression, so it is judged by more stages

    @property
    def name(self):
        return "_".join([self.verb, *(k for k in self._fields[1:] if getattr(self, k))])


class Call(NamedTuple):
    tool: Tool
    record: str
    amount: int | None  # the tools that reverse take none
    principal: str
    scope: str | None
    host_key: str | None
    tenant: str  # A sensitive context value. Each tenant has its own records.

    @property
    def request(self):
        return self.tool.verb, self.tenant, self.record, self.amount

    @property
    def exactly(self):
        """What an approval is for."""
        return self.tool, self.principal, self.tenant, self.record, self.amount

    @property
    def intent(self):
        return self.exactly[:4] if self.tool.identity else self.exactly

    @property
    def key(self):
        if self.host_key:
            return self.tool, self.principal, self.host_key
        return self.intent, self.scope

    def reverses(self, other):
        if self.tool.verb == other.tool.verb == "hold":
            return False
        is_same_record = (self.tenant, self.record) == (other.tenant, other.record)
        return is_same_record and self.request != other.request


@dataclass(eq=False)
class Write:
    call: Call
    keys: set  # whose repeats it answers
    began: int
    sendings: list = field(default_factory=list)  # places in the order of all requests
    state: str = "unknown"  # or done, or none
    ended: int | None = None
    id: str | None = None
    is_accepted: bool = False  # The API answered 202.

    @property
    def undo_key(self):
        return f"undo {self.id}"


@dataclass(eq=False)
class Approval:
    id: str
    state: str  # pending, approved, denied or used
    until: int


class Model:
    def __init__(self):
        self.now = 0
        self.writes = []
        self.approvals = {}
        self.paused = set()  # None stands for every tool

    def expect(self, call, approver):
        """The outcome, or "send" or "resend"; and the earlier write that decides it."""
        done = [write for write in self._answering(call) if write.state == "done"]
        # A host's key names one attempt, so its redelivery undoes nothing.
        standing = [w for w in done if call.host_key or not self.may_be_reversed(w)]
        for write in reversed(standing):
            if write.call.request == call.request:
                return "replayed", write
        if standing:
            return "idempotency_conflict", None
        unknown = next(self._in_the_way(call), None)
        if unknown and not self._may_resend(call, unknown):
            return "outcome_unknown", unknown
        if self.paused & {None, call.tool}:
            return "paused", unknown
        if unknown:
            return "resend", unknown
        if self._is_over_a_limit(call):
            return "limit_exceeded", None
        return self._consent(call, approver), None

    def may_be_reversed(self, write, others=None):
        return any(
            other.state != "none"
            and other.call.reverses(write.call)
            and other.sendings[-1] > write.sendings[0]
            for other in others or self.writes
        )

    def undos_of(self, write):
        return [other for other in self.writes if other.call.host_key == write.undo_key]

    def expect_undo(self, write, tenant):
        """Returns "undone", "refused", or None if the undoing tool is called."""
        own = self.undos_of(write)
        if any(each.state == "done" for each in own):
            return "undone"
        others = [each for each in self.writes if each not in own]
        if tenant != write.call.tenant or self.may_be_reversed(write, others):
            return "refused"
        return None

    def unresolved(self):
        unknown = (write for write in self.writes if write.state == "unknown")
        return [write for write in unknown if not write.call.tool.repeatable]

    def approval_for(self, call):
        approval = self.approvals.get(call.exactly)
        is_open = approval and approval.state != "used" and self.now < approval.until
        return approval if is_open else None

    def is_denied(self, call):
        """A no in the ledger stands, whoever could be asked now."""
        approval = self.approval_for(call)
        return approval is not None and approval.state == "denied"

    def begin(self, call):
        self.writes.append(Write(call, {call.key}, self.now))
        return self.writes[-1]

    def end(self, write, state):
        write.state, write.ended = state, self.now

    def hold_up(self, call, write):
        """A retry that was told of an unknown write shares whatever is found."""
        if not call.host_key:
            write.keys.add(call.key)

    def _answering(self, call):
        if call.tool.repeatable and not call.host_key:
            return []
        return [
            write
            for write in self.writes
            if call.key in write.keys
            and (write.ended is None or self.now < write.ended + WINDOW)
        ]

    def _in_the_way(self, call):
        for write in self.unresolved():
            if call.key in write.keys or call.intent == write.call.intent:
                yield write

    def _may_resend(self, call, write):
        return (
            call.tool.honoured
            and call.request == write.call.request
            and call.host_key in (None, write.call.host_key)
            and self.now < write.began + KEYS_KEPT
        )

    def _is_over_a_limit(self, call):
        def counted(minutes):
            return [
                write.call
                for write in self.writes
                if write.call.tool == call.tool
                and write.state != "none"
                and self.now < write.began + minutes
            ]

        own = [each for each in counted(LIMIT_PER) if each.principal == call.principal]
        return len(own) >= MOST_CALLS or (
            call.tool.budgeted
            and sum(each.amount for each in [call, *counted(TOTAL_PER)]) > MOST_IN_TOTAL
        )

    def _consent(self, call, approver):
        if not needs_approval(call):
            return "send"
        if self.is_denied(call):
            return "approval_denied"
        if approver is not None:
            return "send" if approver else "approval_denied"
        approval = self.approval_for(call)
        is_approved = approval and approval.state == "approved"
        return "send" if is_approved else "approval_required"


def needs_approval(call):
    return call.amount is not None and call.amount > SMALL
