"""What every act of a person has: a name, a time, and perhaps a reason."""

import getpass
import time

from ..text import printable, shorten
from ..trail.record import Act, time_text

_LONGEST_REASON = 2000


def act(by: str | None, reason: str | None = None) -> Act:
    """`by` defaults to the system's user."""
    done: Act = {"by": _person(by), "time": time_text(time.time())}
    if reason and (text := " ".join(str(reason).split())):
        done["reason"] = shorten(printable(text), _LONGEST_REASON)
    return done


def _person(by: str | None) -> str:
    try:
        return printable(by or getpass.getuser())
    except (KeyError, OSError):  # a container's user may have no name
        return "operator"
