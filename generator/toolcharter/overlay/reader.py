"""Read an overlay in either form, and the spec that it names."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from toolcharter.diagnostics import (
    Diagnostic,
    Place,
    Report,
    UnusableInput,
    suggest,
    unusable,
)
from toolcharter.documents import Document, is_url, read_document
from toolcharter.overlay.editions import LATEST
from toolcharter.overlay.examples import NO_TOOL
from toolcharter.overlay.inputs import merged_headers
from toolcharter.overlay.model import Overlay
from toolcharter.overlay.phrases import read_phrases
from toolcharter.overlay.places import places
from toolcharter.overlay.settings import Root, Settings
from toolcharter.overlay.standard import StandardForm, is_standard
from toolcharter.overlay.tools import read_tools
from toolcharter.overlay.validation import OverlayMap
from toolcharter.spec import Spec, load_spec
from toolcharter_runtime.phrases import LANGUAGES

_STAND_INS = {"toolcharter": LATEST, "package": "unnamed_tools"}
# Without these the spec would be read wrongly, and every later error be suspect.
_SHAPE_THE_SPEC = ("patches", "server_variables", "allow_remote_refs")


def read_overlay(
    path: Path,
    report: Report,
    spec_override: str | None = None,
    allow_remote_refs: bool = False,
) -> tuple[Overlay, Spec]:
    """Faults go to `report`. Raises only when there is no spec to go on with."""
    try:
        document = read_document(path, strict_keys=True)
        if is_standard(document.data):
            form = StandardForm(document, report)
            reading = _Reading(path, form.data, form.locate, report)
            spec = form.load(
                lambda patch: reading.spec(spec_override, allow_remote_refs, patch)
            )
            return reading.overlay(form.data["tools"]), spec
        reading = _Reading(path, document.data, document.place, report)
        overlay = reading.overlay(reading.own_tools())
        return overlay, reading.spec(spec_override, allow_remote_refs)
    except UnusableInput as error:
        report.add(*error.diagnostics)
        raise UnusableInput(*report.in_order()) from None


class _Reading:
    """An overlay whose root keys have been read."""

    def __init__(
        self, path: Path, data: Any, locate: Callable[..., Place], report: Report
    ) -> None:
        self._path = path
        self._part = OverlayMap((), places(data, locate), report)
        _check_format(data, locate)
        written = {key: value for key, value in data.items() if key != "$schema"}
        self._root = self._part.validate_each(Root, written)
        self._require(*_STAND_INS)
        values = _STAND_INS | self._root.values
        if self._root.has_lost("auth"):
            values["auth"] = "none"  # what is left of it would only bring more errors
        self._settings = Settings.model_validate(
            {key: values[key] for key in Settings.model_fields if key in values}
        )

    def own_tools(self) -> dict[str, Any]:
        self._require("tools")
        return dict(self._root.values.get("tools", {}))

    def overlay(self, written: dict[str, Any]) -> Overlay:
        place, report = self._part.place, self._part.report
        names, most = tuple(written), self._settings.max_tools
        if len(names) > most and not self._root.has_lost("max_tools"):
            report.error(
                place("tools", names[most]),
                f"There are {len(names)} tools, and 'max_tools' is {most}.",
                "Models choose better among few: remove some, or raise max_tools.",
            )
        defaults = self._root.values.get("defaults", {})
        tools, common = read_tools(written, defaults, place, report)
        self._check_prompts(names)
        return Overlay(
            self._path,
            self._settings,
            tools,
            names,
            common.inputs or {},
            place,
            merged_headers(self._settings.headers, common.headers),
            self._phrases(),
            common_limits=common.limit or (),
        )

    def spec(
        self, override: str | None, allow_remote_refs: bool, *own: Document
    ) -> Spec:
        settings = self._settings
        source = override or (settings.spec and self._beside(settings.spec))
        if not source:
            self._require("spec")
        patches = []
        faults: list[Diagnostic] = []
        for name in settings.patches:
            try:
                patches.append(read_document(self._beside(name), strict_keys=True))
            except UnusableInput as error:
                faults += error.diagnostics
        if not source or faults or any(map(self._root.has_lost, _SHAPE_THE_SPEC)):
            raise UnusableInput(*faults)
        return load_spec(
            source,
            patches=[*patches, *own],
            allow_remote_refs=allow_remote_refs or settings.allow_remote_refs,
            server_variables=settings.server_variables,
        )

    def _check_prompts(self, tools: tuple[str, ...]) -> None:
        for index, prompt in enumerate(self._settings.prompts):
            if prompt.tool not in (known := (*tools, NO_TOOL)):
                problem = f"names '{prompt.tool}', which is not a tool of this overlay."
                remedy = suggest(prompt.tool, known)
                self._part.error(("prompts", index, "tool"), problem, remedy)

    def _phrases(self) -> dict[str, str]:
        settings = self._settings
        if settings.phrases:
            return read_phrases(self._beside(settings.phrases), self._part.report)
        if settings.base_language not in LANGUAGES and self._root.lacks("phrases"):
            self._part.error(
                ("language",),
                f"is '{settings.language}', which is not built in.",
                f"Choose {' or '.join(LANGUAGES)}, or translate what `toolcharter "
                "phrases` prints and name that file under 'phrases'.",
            )
        return {}

    def _require(self, *keys: str) -> None:
        for key in filter(self._root.lacks, keys):
            self._part.error((key,), "is missing.", Root.advice(key))

    def _beside(self, source: str) -> str:
        return source if is_url(source) else str(self._path.parent / source)


def _check_format(data: Any, locate: Callable[..., Place]) -> None:
    if not isinstance(data, dict) or ("paths" in data and "toolcharter" not in data):
        raise unusable(
            locate(),
            "This is not an overlay, which is a map with 'toolcharter' and 'tools'.",
            "To start one from a spec, run: toolcharter init SPEC OPERATION",
        )
    version = data.get("toolcharter")
    if isinstance(version, int | float) and version > LATEST:
        raise unusable(
            locate("toolcharter"),
            f"This overlay has format {version}, and this toolcharter reads {LATEST}.",
            "Upgrade toolcharter.",
        )
