"""What the integration tests share."""

import importlib

from tests.support.packages import ROOT, import_package, toolcharter

CANCEL = "cancel_order", {"order_id": "ord_1001", "reason": "customer_request"}
CANCEL_OTHER = "cancel_order", {"order_id": "ord_1004", "reason": "duplicate"}
# Names that a framework might take for its own.
AWKWARD = ["config", "runtime", "run_manager", "self", "ctx", "callbacks", "title"]
AWKWARD += ["args", "kwargs", "arguments", "name", "tool_call_id", "type"]


def adapter(tools, name):
    package = type(tools).__module__.partition(".")[0]
    return importlib.import_module(f"{package}.integrations.{name}")


def real_package(name, spec, folder):
    """Generate and import the package of specs/`name`.overlay.yaml."""
    overlay = ROOT / "specs" / f"{name}.overlay.yaml"
    result = toolcharter("generate", overlay, "--spec", spec, "--out", folder)
    assert result.exit_code == 0, result.output
    return import_package(folder / f"{name}_tools")
