"""Reads an overlay in either form, and the spec that it names."""

import re
from collections.abc import Callable, Mapping, Sequence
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
from toolcharter.overlay.model import Overlay
from toolcharter.overlay.phrases import read_phrases
from toolcharter.overlay.places import places
from toolcharter.overlay.settings import ApiSettings, Root, Settings, keys_of_api
from toolcharter.overlay.standard import StandardForm, is_standard
from toolcharter.overlay.tools import read_tools
from toolcharter.overlay.validation import OverlayMap
from toolcharter.spec import Spec, load_spec
from toolcharter_runtime.phrases import LANGUAGES

_STAND_INS = {"toolcharter": LATEST, "package": "unnamed_tools"}
# Without these the spec would be read wrongly, and every later error be suspect.
_SHAPE_THE_SPEC = ("patches", "server_variables")


def read_overlay(
    path: Path,
    report: Report,
    spec_flags: str | Sequence[str] | None = None,
    allow_remote_refs: bool = False,
) -> tuple[Overlay, dict[str, Spec]]:
    """Returns the overlay and each API's spec. `spec_flags` are those of `--spec`.

    Faults go to `report`. Raises only when there is no spec to go on with.
    """
    flags = [spec_flags] if isinstance(spec_flags, str) else spec_flags or ()
    try:
        document = read_document(path, strict_keys=True)
        if is_standard(document.data):
            form = StandardForm(document, report)
            reader = _OverlayReader(path, form.data, form.locate, report)
            specs = form.load(lambda own: reader.specs(flags, allow_remote_refs, own))
            return reader.overlay(form.data["tools"]), specs
        reader = _OverlayReader(path, document.data, document.place, report)
        overlay = reader.overlay(reader.own_tools())
        return overlay, reader.specs(flags, allow_remote_refs, {})
    except UnusableInput as error:
        report.add(*error.diagnostics)
        raise UnusableInput(*report.in_order()) from None


class _OverlayReader:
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
        values: dict[str, Any] = _STAND_INS | self._root.values
        self._check_apis()
        for name, api in values.get("apis", {"": values}).items():
            if self._root.has_lost(*keys_of_api(name), "auth"):
                api["auth"] = "none"  # What is left of it would only bring more errors.
        self._settings = Settings.model_validate(
            {key: values[key] for key in Settings.model_fields if key in values}
        )

    def _check_apis(self) -> None:
        root = self._root
        if any(keys[0] == "apis" and len(keys) < 3 for keys in root.lost):
            raise UnusableInput()  # Every mention of that API would be a further error.
        for key in ApiSettings.model_fields if "apis" in root.values else ():
            if key in root.values:
                remedy = "Move it to the API that it is for."
                self._part.error((key,), "cannot stand beside 'apis'.", remedy)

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
        tools, common = read_tools(
            written, defaults, self._settings.every_api, place, report
        )
        self._check_prompts(names)
        return Overlay(
            self._path,
            self._settings,
            tools,
            names,
            common.inputs or {},
            place,
            common.headers,
            self._phrases(),
            common_limits=common.limit or (),
        )

    def specs(
        self, flags: Sequence[str], allow_remote_refs: bool, own: Mapping[str, Document]
    ) -> dict[str, Spec]:
        """Loads every API's spec. `own` holds a last patch for some of them."""
        if self._root.has_lost("allow_remote_refs"):
            raise UnusableInput()
        overrides = _overrides(flags, list(self._settings.every_api))
        specs: dict[str, Spec] = {}
        faults: list[Diagnostic] = []
        for name in self._settings.every_api:
            try:
                specs[name] = self._spec(
                    name, overrides.get(name), allow_remote_refs, own.get(name)
                )
            except UnusableInput as error:
                faults += error.diagnostics
        if len(specs) < len(self._settings.every_api):
            raise UnusableInput(*faults)
        return specs

    def _spec(
        self,
        name: str,
        override: str | None,
        allow_remote_refs: bool,
        own: Document | None,
    ) -> Spec:
        api, keys = self._settings.every_api[name], keys_of_api(name)
        source = override or (api.spec and self._beside(api.spec))
        if not source and not self._root.has_lost(*keys, "spec"):
            self._part.error((*keys, "spec"), "is missing.", Root.advice("spec"))
        patches = []
        faults: list[Diagnostic] = []
        for file in api.patches:
            try:
                patches.append(read_document(self._beside(file), strict_keys=True))
            except UnusableInput as error:
                faults += error.diagnostics
        is_misshapen = any(self._root.has_lost(*keys, key) for key in _SHAPE_THE_SPEC)
        if not source or faults or is_misshapen:
            raise UnusableInput(*faults)
        return load_spec(
            source,
            patches=[*patches, own] if own else patches,
            allow_remote_refs=allow_remote_refs or self._settings.allow_remote_refs,
            server_variables=api.server_variables,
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


def _overrides(flags: Sequence[str], apis: Sequence[str]) -> dict[str, str]:
    """Returns the source that `--spec` gives each API."""
    found = {}
    for flag in flags:
        named = re.fullmatch(r"([\w-]+)=(.+)", flag) if apis[0] else None
        name, source = named.groups() if named else (apis[0], flag)
        place = Place(f"--spec {flag}")
        if name not in apis:
            message = f"The overlay has no API named '{name}'."
            raise unusable(place, message, suggest(name, apis))
        if not named and len(apis) > 1:
            raise unusable(
                place,
                f"The overlay has several APIs: {', '.join(apis)}.",
                f"Say whose spec this is, as in --spec {name}={source}.",
            )
        found[name] = source
    return found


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
