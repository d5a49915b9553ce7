"""`check` skips rendering only when that can hide nothing."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.diff.samples import project
from tests.support.packages import (
    ROOT,
    obj,
    one_operation,
    read_tool,
    toolcharter,
    write_overlay,
)
from toolcharter.emit import package as rendering
from toolcharter.emit.manifest import NAME, digest


@pytest.fixture
def package(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    assert toolcharter("generate", project(tmp_path, runtime="copied")).exit_code == 0
    return tmp_path / "out/demo_tools"


@pytest.fixture
def check(package, tmp_path, monkeypatch):
    """check() is the exit status, and whether the package was rendered."""
    renders, render = [], rendering.package_files
    monkeypatch.setattr(
        rendering, "package_files", lambda *given: renders.append(1) or render(*given)
    )

    def run(*options):
        renders.clear()
        result = toolcharter("check", tmp_path / "tools.yaml", *options)
        return result.exit_code, bool(renders)

    return run


def test_an_unchanged_package_is_rendered_once_on_a_new_machine(check, tmp_path):
    assert check() == (0, False)
    shutil.rmtree(tmp_path / "cache")
    assert [check(), check()] == [(0, True), (0, False)]


def test_a_cache_that_cannot_be_used_only_costs_time(check, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "spec.json"))
    assert [check(), check()] == [(0, True), (0, True)]


@pytest.mark.parametrize("name", ["tools.py", "_runtime/text.py"])
def test_an_edit_is_found_even_if_the_manifest_agrees(check, package, name):
    original = (package / name).read_bytes()
    (package / name).write_bytes(edited := original + b"edited = True\n")
    assert check()[0] == 1
    listing = (package / NAME).read_text()
    (package / NAME).write_text(listing.replace(digest(original), digest(edited)))
    assert check()[0] == 1


def test_a_file_that_came_or_went_is_found(check, package):
    (package / "extra.py").touch()
    assert check()[0] == 1
    listing = (package / NAME).read_text()
    (package / NAME).write_text(f"{listing}{digest(b'')} demo_tools/extra.py\n")
    assert check()[0] == 1
    (package / "extra.py").unlink()
    (package / "py.typed").unlink()
    (package / NAME).write_text(
        listing.replace(f"{digest(b'')} demo_tools/py.typed\n", "")
    )
    assert check()[0] == 1


@pytest.mark.parametrize("change", [{"maximum": 9}, {"integrations": ["postgres"]}])
def test_other_contracts_or_settings_are_found(check, tmp_path, change):
    project(tmp_path, **change)
    assert check() == (1, True)


def test_a_warning_still_fails_a_strict_check(check, tmp_path):
    toolcharter("generate", project(tmp_path, tool={"output": "all"}))
    assert check("--strict") == (1, False)


def test_an_example_still_runs_and_can_fail(check, tmp_path):
    def overlay(kind):
        tool = read_tool(
            lookups={"it": {"operation": "other"}},
            rules={"empty": {"require": "it.count > 0", "says": "It is empty."}},
            examples=[{"name": "some", "given": {"it": given}, "expect": "ok"}],
        )
        spec = one_operation()
        reply = obj(count="integer", note=kind)
        spec["paths"] |= one_operation("GET /it", returns=reply, operationId="other")[
            "paths"
        ]
        return write_overlay(tmp_path, spec, {"t": tool})

    given = {"count": 1, "note": "a"}
    assert toolcharter("generate", overlay("string")).exit_code == 0
    assert check() == (0, False)
    overlay("integer")  # the contracts stay as they are
    assert check() == (1, False)


def test_another_generator_is_found(package, tmp_path):
    copy = tmp_path / "newer/toolcharter"
    shutil.copytree(ROOT / "generator/toolcharter", copy)
    shutil.copytree(ROOT / "templates", copy / "templates")

    def check():
        command = [
            sys.executable,
            "-m",
            "toolcharter",
            "check",
            tmp_path / "tools.yaml",
        ]
        environment = os.environ | {
            "PYTHONPATH": str(copy.parent),
            "PYTHONDONTWRITEBYTECODE": "",
        }
        return subprocess.run(
            command, env=environment, capture_output=True, check=False
        )

    assert check().returncode == 0
    with (copy / "templates/package_main.py.jinja").open("a") as template:
        template.write("# Newer.\n")
    assert b"stale: demo_tools/__main__.py" in check().stdout
