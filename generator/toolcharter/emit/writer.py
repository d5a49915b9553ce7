"""Brings packages on disk up to date: all of them, or none."""

import os
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath

from toolcharter.diagnostics import Diagnostic, Place, UnusableInput, unusable
from toolcharter.emit.drift import Drift, State

_PREFIX = ".toolcharter-"
_STOPS = [getattr(signal, n) for n in ("SIGTERM", "SIGHUP") if hasattr(signal, n)]


def write(drifts: Sequence[Drift], *, force: bool = False) -> None:
    if not force:
        _refuse_foreign_files(drifts)
    with unwinding_when_stopped():
        try:
            with ExitStack() as in_use, ExitStack() as undo:
                for found in drifts:
                    if found.states:
                        _apply(found, undo, in_use)
                undo.pop_all()
            for found in drifts:
                _tidy(found)
        except BaseException:
            for found in drifts:
                clear_scratch(found.out / found.package)
            raise


def _refuse_foreign_files(drifts: Sequence[Drift]) -> None:
    refusals = [
        Diagnostic(
            Place(str(found.out / name)),
            "toolcharter has no record of writing this file, so it wrote nothing.",
            "Move the file away, choose another `out`, or replace it with --force.",
        )
        for found in drifts
        for name in found.having(State.FOREIGN)
    ]
    if refusals:
        raise UnusableInput(*refusals)


def _apply(found: Drift, undo: ExitStack, in_use: ExitStack) -> None:
    """Writes new files to a scratch folder, swaps them in, and fills `undo`."""
    target = found.out / found.package
    try:
        _make_folder(target, undo)
        aside = new_scratch(target, in_use)
        undo.callback(shutil.rmtree, aside, ignore_errors=True)
        names = [*found.to_delete, *found.to_write]
        for number, name in enumerate(names):
            if name in found.files:
                (aside / f"new{number}").write_bytes(found.files[name])
        for number, name in enumerate(names):
            target = found.out / name
            if target.exists():
                _move(target, aside / f"old{number}", undo)
            if name in found.files:
                _make_folder(target.parent, undo)
                _move(aside / f"new{number}", target, undo)
    except OSError as error:
        raise unusable(
            Place(str(target)),
            f"Cannot write here: {error.strerror}. Nothing was changed.",
            "Check the folder's permissions and free space, or choose another with "
            "--out.",
        ) from None


def _tidy(found: Drift) -> None:
    """Removes the scratch folder, outdated bytecode and empty folders."""
    clear_scratch(found.out / found.package)
    for name in (*found.retired, *found.to_write):
        path = found.out / name
        cache = path.with_name("__pycache__")
        if path.suffix == ".py" and cache.is_dir() and not cache.is_symlink():
            for bytecode in cache.glob("*.pyc"):
                source = path.with_name(f"{bytecode.name.partition('.')[0]}.py")
                if source == path or not source.exists():
                    with suppress(OSError):
                        bytecode.unlink()
            _remove_if_empty(cache)
    for name in found.retired:
        for folder in PurePosixPath(name).parents[:-1]:
            _remove_if_empty(found.out / folder)


def _move(source: Path, target: Path, undo: ExitStack) -> None:
    # The undo comes first, so that a signal between the two steps loses nothing.
    undo.callback(_move_back, source, target)
    source.replace(target)


def _move_back(source: Path, target: Path) -> None:
    if not source.exists():
        target.replace(source)


def _make_folder(folder: Path, undo: ExitStack) -> None:
    for path in (*reversed(folder.parents), folder):
        if not path.is_dir():
            path.mkdir()
            undo.callback(_remove_if_empty, path)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def new_scratch(package: Path, in_use: ExitStack) -> Path:
    """Makes a folder in the package, so that files can be renamed into place."""
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=package))
    _hold(folder, in_use)
    return folder


def clear_scratch(package: Path) -> None:
    """Removes this run's folder, and any that a killed run has left."""
    for folder in package.glob(f"{_PREFIX}{'[a-z0-9_]' * 8}"):
        with ExitStack() as held:
            if folder.is_dir() and _hold(folder, held):
                shutil.rmtree(folder, ignore_errors=True)


def _hold(folder: Path, held: ExitStack) -> bool:
    """Locks the folder until `held` closes. Returns False if another run has it."""
    if sys.platform == "win32":
        return True
    import fcntl

    try:
        descriptor = os.open(folder, os.O_RDONLY)
        held.callback(os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:  # Any other error means that the file system has no locks.
        return not isinstance(error, BlockingIOError)
    return True


@contextmanager
def unwinding_when_stopped() -> Iterator[None]:
    """Makes SIGTERM and SIGHUP raise, as Ctrl-C does, so that `finally` blocks run."""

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
