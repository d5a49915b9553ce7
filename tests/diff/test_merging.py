"""Branches merge, and the weekly recipe reports what it finds."""

import os
import re
import subprocess

import pytest
import yaml

from tests.support import needs
from tests.support.packages import (
    ROOT,
    obj,
    one_operation,
    read_tool,
    toolcharter,
    write_overlay,
)
from toolcharter.emit import manifest

SPEC = one_operation(returns=obj(total="integer"))


def three_tools(folder):
    tools = {
        name: read_tool(does=f"Does the {name} job.", output={"total": f"Of {name}."})
        for name in ("get", "get_all", "look")
    }
    overlay = write_overlay(folder, SPEC, tools, project=True)
    assert toolcharter("generate", overlay).exit_code == 0
    return overlay


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    subprocess.run(
        [needs.program("git"), "-C", folder, *identity, *arguments], check=True
    )


def test_branches_that_reword_different_tools_merge_into_a_current_package(tmp_path):
    overlay = three_tools(tmp_path)
    git(tmp_path, "init", "--initial-branch=main")
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "-m", "Start")
    for name in ("get", "get_all"):
        git(tmp_path, "switch", "--create", name, "main")
        text = overlay.read_text().replace(
            f"the {name} job", "a job with a longer name"
        )
        overlay.write_text(text.replace(f"Of {name}.", "In cents."))
        assert "edited" not in toolcharter("generate", overlay).output
        git(tmp_path, "commit", "-am", "Reword")
    git(tmp_path, "merge", "--no-edit", "get")
    result = toolcharter("check", overlay)
    assert result.exit_code == 0, result.output

    with (tmp_path / "out/demo_tools/tools.py").open("a") as file:
        file.write("# mine\n")
    assert "edited: demo_tools/tools.py" in toolcharter("check", overlay).output


def test_a_manifest_of_whole_files_still_opens(tmp_path):
    overlay, out = three_tools(tmp_path), tmp_path / "out"
    listing = out / "demo_tools" / manifest.NAME
    names = manifest.read_manifest(listing.read_bytes(), "demo_tools", "")
    lines = [f"{manifest.digest((out / n).read_bytes())} {n}\n" for n in names]
    listing.write_text("".join(["format 1\n", *lines]))
    text = overlay.read_text().replace("project: true", "")
    overlay.write_text(text.replace("look job", "other job"))
    result = toolcharter("generate", overlay)
    assert result.exit_code == 0
    assert "edited" not in result.output
    assert not (out / "tests").exists()


@pytest.fixture
def run_step(tmp_path):
    """Runs a step of the weekly recipe, with scripts in place of its two programs."""
    for program in ("bash", "tee", "head"):
        needs.program(program)
    page = (ROOT / "docs/ci.md").read_text(encoding="utf-8")
    recipe = yaml.safe_load(re.search(r"(?s)regenerate\.yml\n(.*?)```", page)[1])
    steps = {step.get("name"): step for step in recipe["jobs"]["regenerate"]["steps"]}

    def run(name, **programs):
        for program, script in programs.items():
            (tmp_path / program).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / program).chmod(0o755)
        step = steps[name]
        flags = ["-eo", "pipefail"] if step.get("shell") == "bash" else ["-e"]
        path = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
        env = step.get("env", {}) | {"PATH": path, "RUNNER_TEMP": str(tmp_path)}
        command = ["bash", *flags, "-c", step["run"]]
        return subprocess.run(
            command, env=env, capture_output=True, text=True, check=False
        )

    return run


def test_the_weekly_recipe_opens_an_issue_when_generate_fails(run_step, tmp_path):
    errors = "yes 'The spec has no operation.' | head -n 9000 >&2; exit 2"
    assert run_step("Regenerate", toolcharter=errors).returncode == 2
    done = run_step("Report a failure in an issue", gh='[ "$2" = list ] || echo "$@"')
    assert done.stdout.startswith("issue create")
    body = (tmp_path / "body.md").read_text()
    assert "\n    The spec has no operation.\n" in body
    assert len(body) < 65536


@pytest.mark.parametrize("rows", [3, 9000])
def test_the_weekly_recipe_says_when_it_cuts_the_findings(run_step, tmp_path, rows):
    findings = f"yes '| permission | é |' | head -n {rows}"
    assert run_step("Regenerate", toolcharter=findings).returncode == 0
    body = (tmp_path / "body.md").read_text(encoding="utf-8")
    assert len(body) < 65536
    assert ("is cut" in body) == (body.count("permission") < rows) == (rows > 3)
