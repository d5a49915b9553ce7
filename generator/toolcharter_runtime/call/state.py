"""The values that pass from stage to stage."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

from ..contract import Expression, JsonObject, ToolContract
from ..http.api import Exchange
from ..http.auth.credentials import Authorization
from ..http.request.building import Request, build_request
from ..ledger.identity import Keys, request_hash, subject_of
from ..ledger.store import Job
from ..ledger.tables.limits import Charge
from ..ledger.tables.operations import Operation
from ..ledger.tables.prepared import Prepared
from ..results import Failure, Result
from ..trail.masking import MASK, derived_secrets, mask_sensitive
from ..trail.record import TrailRecord
from .charter import Tool
from .facts import NO_FACTS, Facts, as_sent
from .journal import Journal
from .session import Session

T = TypeVar("T")

# The ledger or the API gets these seconds even if earlier stages used up the time.
GRACE = 2.0


class Need(NamedTuple):
    """What a person must agree to, besides the call itself."""

    summary: str | None = None
    computed: Mapping[str, Any] | None = None
    whole: str | None = None  # It hashes the summary's values, if any was cut.


class Consent(NamedTuple):
    by: str | None = None
    approval_id: str | None = None
    to: Need | None = None  # None is an operator's consent, which covers any need.


class Claim(NamedTuple):
    """The ledger's permission to send, once."""

    operation: Operation
    is_resend: bool
    may_be_reversed: bool  # A later write may have undone the first request.
    # These end before the lease does. There are two, because the monotonic clock stops
    # while a machine sleeps.
    send_by: float
    send_by_wall_clock: float


class Outgoing(NamedTuple):
    """The request that will leave, before it gets its idempotency key."""

    contract: ToolContract  # Its computed inputs are fixed by now.
    request: Request
    request_hash: str | None  # Only writes are hashed.
    computed: Mapping[str, Any] | None = None  # by expression


class Identity(NamedTuple):
    """The hashes by which the ledger knows a write."""

    keys: Keys
    twin: Keys | None  # These hash the call without empty arguments and defaults.
    # These hash that twin with its extra inputs keyed by position.
    unnamed: Keys | None


class Findings(NamedTuple):
    """All that the guards found. It is dropped whole when a call is judged again."""

    facts: Facts = NO_FACTS
    resends: Operation | None = None
    prepared: Prepared | None = None
    lock_id: str | None = None
    lock: str | None = None  # This is `lock_id`, once the call holds the lock.
    outgoing: Outgoing | None = None  # Only a tool with computed inputs sets it.
    charges: Sequence[Charge] = ()
    need: Need | None = None
    why: str | None = None  # It says why an otherwise exempt call needs approval.


class Call(NamedTuple):
    """A call with valid arguments and a credential.

    Stages return changed copies of it. Only its journal is changed in place.
    """

    session: Session
    tool: Tool
    journal: Journal
    arguments: JsonObject
    context: JsonObject
    authorization: Authorization
    deadline: float  # on the monotonic clock
    host_key: str | None = None
    consent: Consent | None = None
    waited: float = 0.0  # The call waited this long for the approver.
    # Each of these is None until its stage has run. The properties below read them.
    built: Outgoing | None = None  # Only a tool with no computed input sets it.
    identity: Identity | None = None
    found: Findings = Findings()
    claim: Claim | None = None
    sent: Exchange | None = None
    shaped: Result[Any] | None = None

    @property
    def outgoing(self) -> Outgoing | None:
        """Returns the request, or None while computed inputs wait for lookups."""
        return self.found.outgoing or self.built

    @property
    def contract(self) -> ToolContract:
        return self.outgoing.contract if self.outgoing else self.tool.contract

    @property
    def request(self) -> Request:
        return _present(self.outgoing).request

    @property
    def request_hash(self) -> str | None:
        return self.outgoing.request_hash if self.outgoing else None

    @property
    def computed(self) -> Mapping[str, Any] | None:
        return self.outgoing.computed if self.outgoing else None

    @property
    def keys(self) -> Keys:
        return _present(self.identity).keys

    @property
    def twins(self) -> list[Keys]:
        """Returns the keys of this call in its other spellings."""
        identity = _present(self.identity)
        return [keys for keys in (identity.twin, identity.unnamed) if keys]

    @property
    def exchange(self) -> Exchange:
        return _present(self.sent)

    @property
    def result(self) -> Result[Any]:
        return _present(self.shaped)

    @property
    def id(self) -> str:
        return self.journal.record["id"]

    @property
    def own_approval_id(self) -> str:
        """Returns the id that an approval gets if this call opens it."""
        return f"ap_{self.id}"

    @property
    def base_url(self) -> str:
        return self.session.shared.base_urls[self.tool.name]

    @property
    def timeout(self) -> float:
        return self.session.shared.timeout_of(self.tool)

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

    @property
    def facts(self) -> Facts:
        return self.found.facts

    @property
    def masked_facts(self) -> Facts:
        """Returns the facts with secrets masked, so that they can be stored.

        They are masked by source, since a search of their text could hit an amount.
        """
        if not self.tool.has_sensitive:
            return self.facts
        arguments = as_sent(self.tool, self.masked_arguments)
        masked = self.facts.plus(args=arguments, context=self.masked_context)
        secrets = self.journal.secrets
        if after := self.tool.contract.get("after"):
            earlier = self.session.shared.charter.tools[after["tool"]]
            masked = masked.hiding("prepared", secrets, was_told=earlier.has_sensitive)
        for name, lookup in self.tool.contract.get("lookups", {}).items():
            sources = lookup["arguments"].values()
            was_told = any(self.facts.differs(masked, source) for source in sources)
            masked = masked.hiding(name, secrets, was_told=was_told or "each" in lookup)
        return masked

    def hide_derived(self, sources: Iterable[Expression]) -> None:
        """Adds to the call's secrets any text that these expressions make of one."""
        if not self.tool.has_sensitive:
            return
        masked = self.masked_facts
        derived = [
            self.facts.value(source)
            for source in sources
            if self.facts.differs(masked, source)
        ]
        self.journal.secrets = [*self.journal.secrets, *derived_secrets(derived)]

    def with_facts(self, facts: Facts) -> "Call":
        return self.with_findings(self.found._replace(facts=facts))

    def with_findings(self, found: Findings) -> "Call":
        return self._replace(found=found)

    def build_outgoing(
        self, contract: ToolContract, computed: Mapping[str, Any] | None = None
    ) -> Outgoing:
        request = self.build(contract)
        hashed = request_hash(request) if self.tool.is_write else None
        return Outgoing(contract, request, hashed, computed)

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


def _present(value: T | None) -> T:
    assert value is not None, "The stage that sets this value has not run."
    return value


class Refusal(NamedTuple):
    """A guard's refusal.

    It becomes a replay if the same write has already succeeded.
    """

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
    """Yields the seconds to sleep between polls, until the deadline."""
    pause = 0.005
    while (left := deadline - time.monotonic()) > 0:
        yield min(pause, left)
        pause = min(2 * pause, 0.05)
