"""Read an overlay in either form, and the spec that it names."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from toolcharter.diagnostics import Place, Report, UnusableInput, unusable
from toolcharter.documents import Document, read_document
from toolcharter.overlay.model import Overlay
from toolcharter.overlay.places import places
from toolcharter.overlay.salvage import Part, Salvaged
from toolcharter.overlay.settings import VERSION, Root, Settings
from toolcharter.overlay.tools import read_tools
from toolcharter.spec import Spec, load_spec

_STAND_INS = {"toolcharter": VERSION, "package": "unnamed_tools"}


def read_overlay(
    path: Path,
    report: Report,
    spec_override: str | None = None,
    allow_remote_refs: bool = False,
) -> tuple[Overlay, Spec]:
    """Faults go to `report`. Raises only when there is no spec to go on with."""
    try:
        document = read_document(path, strict_keys=True)
        place = places(document.data, document.place)
        root = _read_root(document.data, place, report)
        overlay = _overlay(path, root, place, report)
        spec = _load_spec(overlay, root, spec_override, allow_remote_refs)
    except UnusableInput as error:
        report.add(*error.diagnostics)
        raise UnusableInput(*report.in_order()) from None
    return overlay, spec


def _read_root(data: Any, place: Callable[..., Place], report: Report) -> Salvaged:
    if not isinstance(data, dict) or "paths" in data:
        raise unusable(
            place(),
            "This is not an overlay, which is a map with 'toolcharter' and 'tools'.",
            "To start one from a spec, run: toolcharter init SPEC",
        )
    version = data.get("toolcharter")
    if type(version) in (int, float) and data["toolcharter"] > VERSION:
        raise unusable(
            place("toolcharter"),
            f"This overlay has format {version}, and this toolcharter reads {VERSION}.",
            "Upgrade toolcharter.",
        )
    part = Part((), place, report)
    written = {key: value for key, value in data.items() if key != "$schema"}
    root = part.salvage(Root, written)
    for key in filter(root.lacks, (*_STAND_INS, "tools")):
        part.error((key,), "is missing.", Root.advice(key))
    if root.has_lost("auth"):
        root.values["auth"] = "none"  # or the spec's would be looked for, in vain
    return root


def _overlay(
    path: Path, root: Salvaged, place: Callable[..., Place], report: Report
) -> Overlay:
    values = _STAND_INS | root.values
    settings = Settings.model_validate(
        {key: values[key] for key in Settings.model_fields if key in values}
    )
    written = root.values.get("tools", {})
    names = tuple(written)
    if len(names) > settings.max_tools and not root.has_lost("max_tools"):
        report.error(
            place("tools", names[settings.max_tools]),
            f"There are {len(names)} tools, and 'max_tools' is {settings.max_tools}.",
            "Models choose better among few tools: remove some, or raise max_tools.",
        )
    tools = read_tools(written, root.values.get("defaults", {}), place, report)
    return Overlay(path, settings, tools.usable, names, tools.common_inputs, place)


def _load_spec(
    overlay: Overlay, root: Salvaged, override: str | None, allow_remote_refs: bool
) -> Spec:
    settings = overlay.settings
    return load_spec(
        override or _beside(overlay.path, settings.spec),
        patches=[read_document(_beside(overlay.path, p)) for p in settings.patches],
        allow_remote_refs=allow_remote_refs or settings.allow_remote_refs,
        server_variables=settings.server_variables,
    )


def _beside(overlay: Path, source: str) -> str:
    is_url = re.match(r"https?://", source, re.IGNORECASE)
    return source if is_url else str(overlay.parent / source)
