"""The folder in which new files wait, and its removal however the run ends."""

import os
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

_PREFIX = ".toolcharter-"
_STOPS = [getattr(signal, n) for n in ("SIGTERM", "SIGHUP") if hasattr(signal, n)]


def new_scratch(package: Path, in_use: ExitStack) -> Path:
    """Inside the package, so that files can be renamed into place."""
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=package))
    _hold(folder, in_use)
    return folder


def clear_scratch(package: Path) -> None:
    """Remove this run's folder, and any that a run killed outright has left."""
    for folder in package.glob(f"{_PREFIX}{'[a-z0-9_]' * 8}"):
        with ExitStack() as held:
            if folder.is_dir() and _hold(folder, held):
                shutil.rmtree(folder, ignore_errors=True)


def _hold(folder: Path, held: ExitStack) -> bool:
    """Lock the folder until `held` closes. False if a live run has it."""
    if sys.platform == "win32":
        return True
    import fcntl

    try:
        descriptor = os.open(folder, os.O_RDONLY)
        held.callback(os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:  # any other is a file system that has no locks
        return not isinstance(error, BlockingIOError)
    return True


@contextmanager
def unwinding_when_stopped() -> Iterator[None]:
    """Make SIGTERM and SIGHUP raise, as Ctrl-C does, so that `finally` blocks run."""

    def stop(number: int, _: object) -> None:
        for each in caught:
            signal.signal(each, signal.SIG_IGN)
        raise SystemExit(128 + number)

    is_main = threading.current_thread() is threading.main_thread()
    caught = [n for n in _STOPS if is_main and signal.getsignal(n) is signal.SIG_DFL]
    for number in caught:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in caught:
            signal.signal(number, signal.SIG_DFL)
