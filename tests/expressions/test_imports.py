"""Only a package that has expressions needs the CEL library."""

import subprocess
import sys

import pytest

from tests.support.packages import (
    ROOT,
    obj,
    one_operation,
    read_tool,
    write_overlay,
    write_tool,
)

# Calls the package: after generating it, or where CEL cannot be imported.
SCRIPT = """
import sys
step, overlay, url = sys.argv[1:]
if step == "generate":
    from toolcharter.cli import main
    main(["generate", overlay], standalone_mode=False)
else:
    sys.modules["cel_expr_python"] = None
sys.path.append("out")
from demo_tools import Tools
assert Tools(base_url=url).call("thing", {})["ok"]
parser = "toolcharter_runtime.expressions.syntax"
has_parser = step != "generate" and parser in sys.modules  # the generator imports it
print(bool(sys.modules.get("cel_expr_python")) or has_parser)
"""
RULE = {"closed": {"require": "principal == null", "says": "Not for you."}}


def run(step, overlay, api):
    command = [sys.executable, "-c", SCRIPT, step, overlay, api.url]
    return subprocess.run(
        command, cwd=overlay.parent, capture_output=True, text=True, check=False
    )


@pytest.mark.parametrize("keys", [{}, {"rules": RULE}])
def test_the_library_is_imported_only_for_an_expression(tmp_path, api, keys):
    overlay = write_overlay(tmp_path, one_operation(), {"thing": read_tool(**keys)})
    assert run("generate", overlay, api).stdout.endswith(f"{bool(keys)}\n")
    without = run("absent", overlay, api)
    assert ("pip install cel-expr-python" in without.stderr) == bool(keys)
    assert bool(without.returncode) == bool(keys)
    assert without.stdout == ("" if keys else "False\n")


def test_without_the_library_only_an_expression_stops_generate(tmp_path):
    def generate(overlay):
        script = (
            "import sys; sys.modules['cel_expr_python'] = None\n"
            "from toolcharter.cli import main; main()"
        )
        command = [sys.executable, "-c", script, "generate", overlay, "--out", tmp_path]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    tool = write_tool(
        approval={"unless": {"amount": {"maximum": 5}}},
        limit={"calls": 3, "per": "1h"},
        examples=[{"name": "small", "arguments": {"amount": 1}, "expect": "ok"}],
    )
    spec = one_operation("POST /pay", body=obj(amount="integer"))
    plain = generate(write_overlay(tmp_path, spec, {"pay": tool}, project=True))
    assert plain.returncode == 0, plain.stderr
    shop = generate(ROOT / "specs" / "shop.overlay.yaml")
    assert (shop.returncode, "Traceback" in shop.stderr) == (2, False)
    assert "3.11 to 3.14" in shop.stderr
    assert "Alpine or Windows on Arm" in shop.stderr
