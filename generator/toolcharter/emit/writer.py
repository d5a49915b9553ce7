"""Bring packages on disk up to date: all of them, or none."""

import shutil
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path, PurePosixPath

from toolcharter.diagnostics import Diagnostic, Place, UnusableInput, unusable
from toolcharter.emit.drift import Drift, State
from toolcharter.emit.scratch import clear_scratch, new_scratch, unwinding_when_stopped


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
    """Write new files aside, then swap them in. `undo` learns to reverse each step."""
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
    """Remove the scratch folder, outdated bytecode, and folders that are now empty."""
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
    # In this order, so that a signal between the two steps loses nothing.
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
