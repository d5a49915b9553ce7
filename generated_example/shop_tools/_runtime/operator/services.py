"""What an operator works with."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any, TypeVar

from ..call.charter import Charter
from ..call.session import Session
from ..effects import run_sync
from ..ledger.database import LedgerError, Mode, Transaction
from ..ledger.store import Ledger
from ..pipeline import tell_hook
from ..results import ConfigurationError, OperatorError
from ..text import printable
from ..trail.events import Events
from ..trail.record import TrailRecord

T = TypeVar("T")


@dataclass(frozen=True)
class Services:
    charter: Charter
    ledger: Ledger
    events: Events
    session: Session | None = None  # only a client has the API's credential
    block_on: Callable[[Coroutine[Any, Any, Any]], Any] = run_sync

    @property
    def package(self) -> str:
        return self.charter.contracts["package"]

    def transact(self, work: Callable[[Transaction], T], mode: Mode, *locks: str) -> T:
        try:
            return self.ledger.transact(work, mode, *locks)
        except LedgerError as error:
            if isinstance(error.__cause__, OperatorError):
                raise error.__cause__ from None
            raise

    def missing(self, what: str) -> OperatorError:
        place = self.ledger.name
        return OperatorError(f"There is no {printable(what)} in the ledger at {place}.")

    def client_session(self, job: str) -> Session:
        if self.session is None:
            raise ConfigurationError(f"{job} calls the API, so it needs a client.")
        return self.session

    def tell_hook(self, record: TrailRecord) -> None:
        if self.session and self.session.shared.on_record:
            self.block_on(tell_hook(self.session, record))
