"""What every step in lowering one tool needs at hand."""

from dataclasses import dataclass, field
from typing import Any

from toolcharter.diagnostics import Place, Report
from toolcharter.overlay.model import Overlay, Tool
from toolcharter.overlay.section import Keys
from toolcharter.schemas.reader import ShapeReader
from toolcharter.spec.model import Operation


@dataclass(frozen=True)
class ToolScope:
    name: str
    tool: Tool
    operation: Operation
    overlay: Overlay
    reader: ShapeReader
    report: Report
    # The keys of a lookup or a confirmation, while its operation is being lowered.
    within: Keys = ()
    # What narrowing has worked out, since the branches of a union share their members.
    narrowed: dict[object, Any] = field(default_factory=dict)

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
