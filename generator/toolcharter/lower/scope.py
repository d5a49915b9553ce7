"""The state that every step in lowering one tool shares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from toolcharter.diagnostics import Place, Report
from toolcharter.overlay.inputs import InputRule, merged_headers
from toolcharter.overlay.model import Overlay, Tool
from toolcharter.overlay.named_values import with_values
from toolcharter.overlay.section import Keys
from toolcharter.overlay.settings import ApiSettings
from toolcharter.schemas.reader import ShapeReader
from toolcharter.spec import Spec
from toolcharter.spec.model import Operation
from toolcharter_runtime.contract import Credential


@dataclass(frozen=True)
class Api:
    """What all the requests to one API share."""

    name: str  # It is "" in an overlay with no `apis`.
    settings: ApiSettings
    spec: Spec
    credentials: Sequence[Credential]
    base_url: str | None


@dataclass(frozen=True)
class ToolScope:
    name: str
    tool: Tool
    operation: Operation
    overlay: Overlay
    reader: ShapeReader
    report: Report
    api: Api  # `operation` belongs to this API.
    apis: Mapping[str, Api]
    # These locate a lookup or a confirmation, while its operation is being lowered.
    within: Keys = ()
    # This caches narrowing, since the branches of a union share their members.
    narrowed: dict[object, Any] = field(default_factory=dict)

    @property
    def common_headers(self) -> dict[str, str]:
        """Returns the API's headers and those of `defaults`, which lookups send too."""
        return merged_headers(self.api.settings.headers, self.overlay.common_headers)

    @property
    def common_inputs(self) -> dict[str, InputRule]:
        """Returns the inputs of `defaults`, with this tool's named values."""
        inputs: dict[str, InputRule] = with_values(
            self.overlay.common_inputs, self.tool.let
        )
        return inputs

    def place(self, *keys: str | int) -> Place:
        return self.overlay.place("tools", self.name, *self.within, *keys)

    def error(self, place: Place, message: str, remedy: str) -> None:
        self.report.error(place, message, remedy, tool=self.name)

    def warn_of_repair(self, message: str) -> None:
        self.report.warn(
            "spec-repaired",
            self.place("operation"),
            message,
            "To decide otherwise, correct the spec with `patches`.",
            tool=self.name,
        )
