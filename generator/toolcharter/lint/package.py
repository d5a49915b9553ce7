"""Runs every check over a package, and places what they find."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import product

from toolcharter.diagnostics import Diagnostic, Report, first_few
from toolcharter.lint.approval import approval_findings
from toolcharter.lint.confinement import confinement_findings
from toolcharter.lint.definitions import definition_findings, twins_among
from toolcharter.lint.operations import operation_findings
from toolcharter.lint.pages import page_findings
from toolcharter.lint.repeats import repeat_findings
from toolcharter.lint.replies import reply_findings
from toolcharter.lint.rules import rule_findings
from toolcharter.lower.package import LoweredPackage
from toolcharter.overlay.model import Overlay
from toolcharter.overlay.named_values import expanded
from toolcharter_runtime import phrases
from toolcharter_runtime.expressions import Unevaluable
from toolcharter_runtime.expressions.uses import fields_read


def lint_package(package: LoweredPackage, overlay: Overlay, report: Report) -> None:
    tools = {name: lowered.contract for name, lowered in package.tools.items()}
    twins = twins_among(list(tools.values()))
    for name, lowered in package.tools.items():
        for found in (
            *definition_findings(tools[name], twins.get(name)),
            *operation_findings(lowered),
            *approval_findings(tools[name]),
            *repeat_findings(tools[name], overlay.tools[name], tools),
            *page_findings(lowered),
            *reply_findings(lowered),
            *rule_findings(lowered, tools),
            *confinement_findings(lowered, tools),
        ):
            report.warn(
                found.code,
                overlay.place("tools", name, *found.keys),
                found.message,
                found.remedy,
                tool=name,
                fatal=overlay.settings.toolcharter >= found.since,
            )
    _unused_lookups(package, overlay, report)
    _unused_apis(package, overlay, report)
    _unshared_limits(overlay, report)
    _escaped_budgets(package, overlay, report)
    _shared_headers(overlay, report)
    _untranslated(overlay, report)


def without_accepted(
    diagnostics: Iterable[Diagnostic], overlay: Overlay
) -> list[Diagnostic]:
    """Leave out what `accept` lists. Any tool may accept a warning about no tool."""
    accepted = {
        (subject, code)
        for name, tool in overlay.tools.items()
        for code in tool.accept
        for subject in (name, None)
    }
    return [found for found in diagnostics if (found.tool, found.code) not in accepted]


def _unused_lookups(package: LoweredPackage, overlay: Overlay, report: Report) -> None:
    holders: dict[tuple[str, str], list[str]] = {}  # those of `defaults` have several
    for name, tool in overlay.tools.items():
        for lookup, declared in tool.lookups.items():
            holders.setdefault((lookup, repr(declared)), []).append(name)
    for (lookup, _), names in holders.items():
        if not any(("lookups", lookup) in package.tools[name].reads for name in names):
            report.warn(
                "unused-lookup",
                overlay.place("tools", names[0], "lookups", lookup),
                f"No expression uses the lookup '{lookup}', so it is neither checked "
                "nor made.",
                "Use it in a rule, or remove it.",
                tool=names[0] if len(names) == 1 else None,
                fatal=overlay.settings.toolcharter >= 2,
            )


def _unused_apis(package: LoweredPackage, overlay: Overlay, report: Report) -> None:
    tools = package.tools.values()
    called = {tool.scope.api.name for tool in tools}
    called |= {read.scope.api.name for tool in tools for read in tool.reads.values()}
    for name in overlay.settings.apis or ():
        if name not in called:
            report.warn(
                "unused-api",
                overlay.place("apis", name),
                f"No tool or lookup calls the API '{name}'.",
                f"Add a tool with 'api: {name}', or remove it.",
                fatal=overlay.settings.toolcharter >= 3,
            )


def _unshared_limits(overlay: Overlay, report: Report) -> None:
    for index, limit in enumerate(overlay.common_limits):
        is_used = any(limit in (tool.limit or ()) for tool in overlay.tools.values())
        if is_used and limit.name is None:
            report.warn(
                "unshared-limit",
                overlay.place("defaults", "limit", index),
                "This limit has no name, so each tool gets one of its own, and "
                "together they can go past it.",
                "Give it a 'name' to make it one budget, or accept this warning.",
                fatal=overlay.settings.toolcharter >= 3,
            )


def _escaped_budgets(package: LoweredPackage, overlay: Overlay, report: Report) -> None:
    """Warns where a tool's own `limit` replaces a shared sum that it could count in."""
    for limit, name in product(overlay.common_limits, package.tools):
        tool, schema = overlay.tools[name], package.tools[name].contract["input_schema"]
        kept = {each.name for each in tool.limit or ()}
        if not (limit.name and limit.total and kept) or limit.name in kept:
            continue
        with suppress(Unevaluable):  # Its total is checked only where it is used.
            amounts = fields_read("args", [expanded(limit.total, tool.let)])
            if tool.level == "write" and amounts & schema["properties"].keys():
                report.warn(
                    "unshared-limit",
                    overlay.place("tools", name, "limit"),
                    f"This replaces the limits of 'defaults', so '{limit.name}' does "
                    "not count this tool's calls.",
                    "Repeat that limit here, or accept this warning.",
                    tool=name,
                    fatal=overlay.settings.toolcharter >= 3,
                )


def _shared_headers(overlay: Overlay, report: Report) -> None:
    apis = overlay.settings.every_api
    for name in overlay.common_headers if len(apis) > 1 else ():
        report.warn(
            "shared-header",
            overlay.place("defaults", "headers", name),
            f"The header '{name}' is sent to every API: {', '.join(apis)}.",
            "Move it to the 'headers' of each API that should get it.",
            fatal=overlay.settings.toolcharter >= 3,
        )


def _untranslated(overlay: Overlay, report: Report) -> None:
    if overlay.settings.base_language in phrases.LANGUAGES:
        return
    if left := [key for key in phrases.catalogue() if key not in overlay.phrases]:
        report.warn(
            "untranslated",
            overlay.place("phrases"),
            f"These phrases stay in English: {first_few(left, 3)}.",
            "Add them to the file. `toolcharter phrases` prints them all.",
            fatal=overlay.settings.toolcharter >= 2,
        )
