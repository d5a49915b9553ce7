"""The values that pass from stage to stage."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

from ..contract import JsonObject, ToolContract
from ..http.api import Exchange
from ..http.auth.credentials import Authorization
from ..http.request.building import Request, build_request
from ..ledger.identity import Keys, subject_of
from ..ledger.limits import Charge
from ..ledger.operations import Operation
from ..ledger.prepared import Prepared
from ..ledger.store import Job
from ..results import Failure, Result
from ..trail.masking import MASK, mask_sensitive
from ..trail.record import TrailRecord
from .charter import Tool
from .journal import Journal
from .session import Session

if TYPE_CHECKING:
    from ..expressions import Bindings

T = TypeVar("T")

# What the ledger or the API still gets, when earlier stages have used up the time.
GRACE = 2.0
_UNSET: Any = None


class Facts(NamedTuple):
    """What expressions can see, and the lookups that they cannot."""

    bindings: "Bindings"
    failures: Mapping[str, Failure]


class Need(NamedTuple):
    """What a person must agree to, besides the call itself."""

    summary: str | None = None
    computed: Mapping[str, Any] | None = None


class Consent(NamedTuple):
    by: str | None = None
    approval_id: str | None = None
    to: Need | None = None  # None: an operator's word, which covers any


class Claim(NamedTuple):
    """The ledger's permission to send, once."""

    operation: Operation
    is_resend: bool
    may_be_reversed: bool  # what the first request did, by a write since
    # Before the lease can have ended. The monotonic clock stops while a machine sleeps.
    send_by: float
    send_by_wall_clock: float


class Call(NamedTuple):
    """Stages set these fields in turn. Only the journal is changed in place."""

    session: Session
    tool: Tool
    journal: Journal
    raw: object
    host_key: str | None = None
    consent: Consent | None = None
    waited: float = 0.0  # for the approver
    arguments: JsonObject = _UNSET
    context: JsonObject = _UNSET
    authorization: Authorization = _UNSET
    deadline: float = 0.0  # on the monotonic clock
    keys: Keys = _UNSET
    twin: Keys | None = None  # of the same call without its empty arguments
    resends: Operation | None = None
    prepared: Prepared | None = None
    lock: str | None = None
    facts: Facts = _UNSET
    computed: Mapping[str, Any] | None = None  # by expression
    contract: ToolContract = _UNSET  # with its computed inputs fixed
    request: Request = _UNSET  # without its idempotency key
    request_hash: str | None = None
    charges: Sequence[Charge] = ()
    need: Need | None = None
    claim: Claim | None = None
    exchange: Exchange = _UNSET
    result: Result[Any] = _UNSET

    @property
    def id(self) -> str:
        return self.journal.record["id"]

    @property
    def base_url(self) -> str:
        return self.session.shared.base_urls[self.tool.name]

    @property
    def timeout(self) -> float:
        return self.session.shared.timeout or self.tool.contract["timeout"]

    @property
    def subject(self) -> str:
        principal, credential = self.session.principal, self.authorization.fingerprint
        return subject_of(self.base_url, self.tool.name, principal, credential)

    @property
    def masked_arguments(self) -> JsonObject:
        if not self.tool.has_sensitive:
            return self.arguments
        return mask_sensitive(self.tool.contract, self.arguments)

    @property
    def masked_context(self) -> JsonObject:
        return masked_context(self.tool, self.context)

    def but(self, **changes: Any) -> "Call":
        """`_replace`, at a third of the cost."""
        values = list(self)
        for name, value in changes.items():
            values[_POSITIONS[name]] = value
        return tuple.__new__(Call, values)

    def afresh(self, deadline: float, waited: float, consent: Consent | None) -> "Call":
        """The call as it was once identified, with all that guards found forgotten."""
        known: Any = self[: _POSITIONS["resends"]]
        changes: Any = {"deadline": deadline, "waited": waited, "consent": consent}
        if not self.tool.computes:
            changes["contract"], changes["request"] = self.contract, self.request
            changes["request_hash"] = self.request_hash
        return Call(*known).but(**changes)

    def build(self, contract: ToolContract, wire_key: str | None = None) -> Request:
        values = self.arguments, self.context
        return build_request(contract, *values, self.base_url, wire_key)

    def deadline_leaving(self, seconds: float) -> float:
        return max(self.deadline, time.monotonic() + seconds)

    async def in_ledger(
        self, job: Job[T], take_back: Callable[[], None] | None = None
    ) -> T:
        shared, deadline = self.session.shared, self.deadline_leaving(GRACE)
        return await shared.ledger.run(shared.effects, job, deadline, take_back)


_POSITIONS = {name: index for index, name in enumerate(Call._fields)}


class Refusal(NamedTuple):
    """A guard's no. An earlier call of the same write may still outrank it."""

    failure: Failure


class Question(NamedTuple):
    """The call can go on once the approver has said yes."""

    call: Call


class Recorded(NamedTuple):
    """A result whose record is in the ledger already."""

    result: Result[Any]
    record: TrailRecord


End: TypeAlias = Result[Any] | Recorded
Next: TypeAlias = Call | End | Refusal | Question


def masked_context(tool: Tool, context: JsonObject) -> JsonObject:
    if not tool.has_sensitive:
        return context
    return {k: MASK if k in tool.hidden_context else v for k, v in context.items()}


def pauses(deadline: float) -> Iterator[float]:
    """How long to sleep between looks at something that another call holds."""
    pause = 0.005
    while (left := deadline - time.monotonic()) > 0:
        yield min(pause, left)
        pause = min(2 * pause, 0.05)
