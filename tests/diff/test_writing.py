"""`generate` and `check`, on real folders."""

import errno
import os
import py_compile
import shlex
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.diff.samples import project, snapshot
from tests.support.packages import toolcharter
from toolcharter.diagnostics import UnusableInput
from toolcharter.emit.drift import State, find_drift
from toolcharter.emit.manifest import NAME, digest
from toolcharter.emit.writer import new_scratch, write

FILES = {"pkg/a.py": "a = 1\n", "pkg/old/b.py": "b = 1\n", "README.md": "Ours\n"}
NEXT = {"pkg/a.py": "a = 2\n", "pkg/new/c.py": "c = 1\n"}


def put(out, files, **options):
    write([found := find_drift(out, "pkg", files)], **options)
    return found.states


@pytest.fixture
def out(tmp_path):
    put(tmp_path / "out", FILES)
    return tmp_path / "out"


def test_leftovers_go_and_users_files_stay(out):
    (out / "pkg/NOTES.txt").write_text("mine")
    put(out, NEXT)
    assert {path.as_posix() for path in snapshot(out)} == {
        *("pkg", "pkg/new", "pkg/NOTES.txt", f"pkg/{NAME}", *NEXT)
    }


def test_an_edited_leftover_is_kept(out):
    (out / "README.md").write_text("Mine now")
    assert put(out, NEXT)["README.md"] is State.ABANDONED
    assert (out / "README.md").read_text() == "Mine now"


def test_crlf_and_caches_are_no_difference_and_nothing_is_touched(out):
    for name in (*FILES, f"pkg/{NAME}"):
        (out / name).write_bytes((out / name).read_bytes().replace(b"\n", b"\r\n"))
    (out / "pkg/__pycache__").mkdir()
    (out / "pkg/__pycache__/a.cpython-311.pyc").touch()
    before = snapshot(out)
    assert put(out, FILES) == {}
    assert snapshot(out) == before


def test_a_users_file_is_replaced_only_by_force(tmp_path):
    (tmp_path / "README.md").write_text("Mine")
    with pytest.raises(UnusableInput, match=r"README\.md.*--force"):
        put(tmp_path, FILES)
    assert snapshot(tmp_path) == {Path("README.md"): b"Mine"}
    put(tmp_path, FILES, force=True)
    assert (tmp_path / "README.md").read_text() == "Ours\n"


@pytest.mark.parametrize("claim", ["../x", "pkg/../../x", "{}/x", "x", "pkg/link/x"])
def test_a_manifest_cannot_claim_other_files(out, tmp_path, claim):
    for folder in (tmp_path, out):
        (folder / "x").write_text("mine")
    (out / "pkg/link").symlink_to(tmp_path)
    with (out / "pkg" / NAME).open("a") as manifest:
        manifest.write(f"{digest(b'mine')} {claim.format(tmp_path)}\n")
    put(out, NEXT)
    assert (tmp_path / "x").read_text() == (out / "x").read_text() == "mine"


@pytest.mark.parametrize("link", ["pkg/a.py", "pkg/old", "pkg"])
def test_nothing_is_written_through_a_link(out, tmp_path, link):
    (out / link).rename(tmp_path / "elsewhere")
    (out / link).symlink_to(tmp_path / "elsewhere")
    before = snapshot(tmp_path)
    with pytest.raises(UnusableInput, match="symbolic link"):
        put(out, dict.fromkeys(FILES, "changed"), force=True)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("step", range(10))
def test_a_failure_midway_leaves_every_package_as_it_was(
    out, tmp_path, monkeypatch, step
):
    before, moves, replace = snapshot(tmp_path), iter(range(99)), Path.replace

    def fail_once(source, target):
        if next(moves) == step:
            raise OSError(errno.ENOSPC, "No space left on device")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", fail_once)
    with pytest.raises(UnusableInput, match="No space left"):
        write([find_drift(folder, "pkg", NEXT) for folder in (out, tmp_path / "a/b")])
    assert snapshot(tmp_path) == before


STOPPED = f"""
import os, pathlib, sys
from toolcharter.emit.find_drift import find_drift
from toolcharter.emit.writer import write

moves, replace = iter(range(99)), pathlib.Path.replace

def stop_midway(source, target):
    replace(source, target)
    if next(moves) == 2:
        os.kill(os.getpid(), int(sys.argv[2]))

pathlib.Path.replace = stop_midway
write([find_drift(pathlib.Path(sys.argv[1]), "pkg", {NEXT!r})])
"""


def stop_a_write(out, number):
    command = [sys.executable, "-c", STOPPED, out, str(int(number))]
    assert subprocess.run(command, capture_output=True, check=False).returncode


def test_a_terminated_write_leaves_the_package_as_it_was(out):
    before = snapshot(out)
    stop_a_write(out, signal.SIGTERM)
    assert snapshot(out) == before


@pytest.mark.parametrize("files", [FILES, NEXT])
def test_the_next_run_clears_what_a_killed_one_left(out, tmp_path, files):
    stop_a_write(out, signal.SIGKILL)
    put(out, files)
    put(tmp_path / "fresh", files)
    assert snapshot(out) == snapshot(tmp_path / "fresh")


def test_a_scratch_folder_is_cleared_only_once_its_run_has_ended(out):
    with ExitStack() as running:
        scratch = new_scratch(out / "pkg", running)
        put(out, FILES)
        assert scratch.exists()
    assert put(out, FILES) == {}
    assert not scratch.exists()


def test_no_bytecode_outlives_its_module(out, tmp_path):
    for name in ("pkg/a.py", "pkg/old/b.py"):
        cache = (out / name).with_name("__pycache__")
        py_compile.compile(out / name, cache / f"{Path(name).stem}.cpython-311.pyc")
    put(out, NEXT)
    put(tmp_path / "fresh", NEXT)
    assert snapshot(out) == snapshot(tmp_path / "fresh")


def test_generating_mends_a_merge_conflict(out, tmp_path):
    put(tmp_path / "theirs", NEXT)
    ours, theirs = ((f / "pkg" / NAME).read_text() for f in (out, tmp_path / "theirs"))
    (out / "pkg" / NAME).write_text(f"<<<<<<< a\n{ours}=======\n{theirs}>>>>>>> b\n")
    (out / "pkg/a.py").write_text("<<<<<<< a\n")
    put(out, NEXT)
    assert snapshot(out) == snapshot(tmp_path / "theirs")


def test_a_newer_manifest_is_refused(out):
    (out / "pkg" / NAME).write_text("format 2\n")
    with pytest.raises(UnusableInput, match="Upgrade"):
        put(out, FILES)


def test_check_explains_a_stale_package_and_its_command_fixes_it(tmp_path):
    options = project(tmp_path), "--out", tmp_path / "my out"
    assert "~tokens" in toolcharter("generate", *options).stdout
    assert toolcharter("check", *options).exit_code == 0
    project(tmp_path, maximum=9000)
    package = tmp_path / "my out/demo_tools"
    (package / "tools.py").write_text("edited = True\n")
    (package / "py.typed").unlink()
    before = snapshot(tmp_path)

    result = toolcharter("check", *options)

    assert result.exit_code == 1
    assert snapshot(tmp_path) == before
    assert "edited: demo_tools/tools.py" in result.stdout
    assert "missing: demo_tools/py.typed" in result.stdout
    assert "refund: amount: maximum was 5000, now 9000." in result.stdout
    fixed = toolcharter(*shlex.split(result.stdout.partition("run: toolcharter")[2]))
    assert "tools.py had been edited" in fixed.stderr
    assert toolcharter("check", *options).exit_code == 0

    (package / "extra.py").touch()
    result = toolcharter("check", *options)
    assert result.exit_code == 1
    assert "move or delete" in result.stdout


def test_several_overlays_are_written_together_or_not_at_all(tmp_path):
    good = project(tmp_path / "good")
    bad = [project(tmp_path / name, tool={"operation": name}) for name in ("x1", "x2")]
    result = toolcharter("generate", good, *bad)
    assert result.exit_code == 2
    assert all(str(overlay) in result.stderr for overlay in bad)
    assert not (tmp_path / "good/out").exists()

    twin = project(tmp_path / "twin", out="../good/out")
    assert "both write" in toolcharter("generate", good, twin).stderr
    other = project(tmp_path / "other")
    assert toolcharter("generate", good, other, good).stdout.count("Generated") == 2


def test_strict_writes_nothing(tmp_path):
    overlay = project(tmp_path, tool={"output": "all"})
    assert toolcharter("generate", overlay, "--strict").exit_code == 1
    assert not (tmp_path / "out").exists()
    assert toolcharter("generate", overlay).exit_code == 0
    assert toolcharter("check", overlay, "--strict").exit_code == 1


def test_an_unwritable_folder_is_an_error(tmp_path):
    result = toolcharter("generate", project(tmp_path), "--out", tmp_path / "spec.json")
    assert result.exit_code == 2
    assert "Cannot write" in result.stderr


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "toolcharter", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"pydantic", "jinja2", "yaml", "httpx2", "jsonschema_rs"}


def test_a_closed_pipe_and_a_narrow_encoding_give_no_traceback():
    command = [sys.executable, "-m", "toolcharter", "diff", "注文.json", "b.json"]
    environment = os.environ | {"PYTHONIOENCODING": "latin-1"}
    done = subprocess.run(command, capture_output=True, env=environment, check=False)
    assert (done.returncode, done.stderr[:6]) == (2, rb"\u6ce8")

    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [*command[:3], "schema"], stdout=writer, stderr=subprocess.PIPE, check=False
    )
    os.close(writer)
    assert done.stderr == b""
