"""What every control needs: the ledger, perhaps a client, and who acted when."""

import getpass
import time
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
from ..text import printable, shorten
from ..trail.events import Events
from ..trail.record import Act, TrailRecord, time_text

T = TypeVar("T")

_LONGEST_REASON = 2000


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


def act(by: str | None, reason: str | None = None) -> Act:
    """Records who acted, when and why. `by` defaults to the system's user."""
    done: Act = {"by": _person(by), "time": time_text(time.time())}
    if reason and (text := " ".join(str(reason).split())):
        done["reason"] = shorten(printable(text), _LONGEST_REASON)
    return done


def _person(by: str | None) -> str:
    try:
        return printable(by or getpass.getuser())
    except (KeyError, OSError):  # a container's user may have no name
        return "operator"
