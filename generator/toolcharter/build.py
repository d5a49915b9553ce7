"""From an overlay to the files of a package, in memory. Nothing is written here."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from toolcharter.diagnostics import Diagnostic, Report
from toolcharter.emit import cache
from toolcharter.emit.runtime_copy import chosen_integrations
from toolcharter.lint.package import lint_package, without_accepted
from toolcharter.lower.ordering import settle_order
from toolcharter.lower.package import LoweredPackage, lower_package
from toolcharter.overlay import read_overlay
from toolcharter.overlay.settings import Settings
from toolcharter.spec.model import OperationEntry
from toolcharter_runtime.contract import Contracts, ToolContract

if TYPE_CHECKING:
    from toolcharter_runtime.integrations.testing.samples import SampleApi


@dataclass(frozen=True)
class Build:
    contracts: Contracts
    settings: Settings
    out: Path
    warnings: list[Diagnostic]
    # The keys are POSIX paths under `out`.
    files: dict[str, str] = field(default_factory=dict)
    fake_api: "SampleApi | None" = None  # It is set if the package has the fake.
    failing_examples: list[Diagnostic] = field(default_factory=list)

    @property
    def package(self) -> str:
        return self.contracts["package"]


def build_contracts(
    overlay_path: Path,
    *,
    spec: str | Sequence[str] | None = None,
    out: Path | None = None,
    allow_remote_refs: bool = False,
    with_tests: bool = False,
) -> Build:
    report = Report()
    overlay, loaded = read_overlay(overlay_path, report, spec, allow_remote_refs)
    out = out or overlay_path.parent / overlay.settings.out
    earlier, operations = _generated(out / overlay.settings.package / "contracts.json")
    lowered = lower_package(overlay, loaded, report, operations)
    contracts = lowered.contracts
    report.diagnostics = without_accepted(report.diagnostics, overlay)
    report.raise_on_errors()
    lint_package(lowered, overlay, report)
    settle_order(contracts, overlay, earlier)
    warnings = without_accepted(report.in_order(), overlay)
    built = Build(contracts, overlay.settings, out, warnings)
    return _with_tests(built, lowered) if with_tests else built


def build(
    overlay_path: Path,
    *,
    spec: str | Sequence[str] | None = None,
    out: Path | None = None,
    allow_remote_refs: bool = False,
    reuse: bool = False,
) -> Build:
    """Builds the package.

    With `reuse`, files that are right on disk are not rendered.
    """
    built = build_contracts(
        overlay_path,
        spec=spec,
        out=out,
        allow_remote_refs=allow_remote_refs,
        with_tests=True,
    )
    if built.failing_examples:  # Nothing will be written, so nothing is rendered.
        return built
    inputs = (built.contracts, built.settings, built.fake_api)
    if reuse and (files := cache.recall(*inputs, built.out)):
        return replace(built, files=files)
    # It is imported late, so that its libraries reuse the memory that the spec held.
    from toolcharter.emit.package import package_files

    return replace(built, files=package_files(*inputs))


def _with_tests(built: Build, lowered: LoweredPackage) -> Build:
    """Runs the examples and makes the fake, which is slow, if the overlay has them."""
    has_fake = "testing" in chosen_integrations(built.settings)
    if not has_fake and not any("examples" in t for t in built.contracts["tools"]):
        return built
    from toolcharter.emit.sample_api import sample_api
    from toolcharter.testing.examples import failing_examples

    api = sample_api(lowered)
    failing = failing_examples(lowered, api)
    return replace(built, fake_api=api if has_fake else None, failing_examples=failing)


def _generated(
    contracts_path: Path,
) -> tuple[dict[str, ToolContract], dict[str, OperationEntry]]:
    """Returns each tool's contract and operation, as they were last generated."""
    try:
        tools = json.loads(contracts_path.read_bytes())["tools"]
        return {tool["name"]: tool for tool in tools}, {
            tool["name"]: OperationEntry(
                tool.get("operation_id"),
                tool["request"]["method"],
                tool["request"]["path"],
            )
            for tool in tools
        }
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return {}, {}  # The file is about to be written again.
