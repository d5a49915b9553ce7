"""Problems in the user's files: where each is, what is wrong and how to fix it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from toolcharter_runtime.text import nearest, printable


@dataclass(frozen=True)
class Place:
    file: str
    line: int | None = None

    def __str__(self) -> str:
        return self.file if self.line is None else f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Diagnostic:
    place: Place
    message: str
    remedy: str
    severity: Literal["error", "warning"] = "error"
    code: str | None = None  # A warning has one, so that an overlay can accept it.
    tool: str | None = None
    # It fails --strict, unless the warning is newer than the overlay's edition.
    fatal: bool = True

    def __str__(self) -> str:
        label = f"{self.severity}[{self.code}]" if self.code else self.severity
        subject = f"{self.tool}: " if self.tool else ""
        text = f"{self.place}: {label}: {subject}{self.message} {self.remedy}"
        return printable(text.rstrip())


class UnusableInput(Exception):
    """The run cannot go on. This carries every diagnostic found so far."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__("\n".join(map(str, diagnostics)))
        self.diagnostics = diagnostics


def unusable(place: Place, message: str, remedy: str) -> UnusableInput:
    return UnusableInput(Diagnostic(place, message, remedy))


@dataclass
class Report:
    """Collects diagnostics, so that one run shows them all."""

    diagnostics: list[Diagnostic] = field(default_factory=list)

    def add(self, *diagnostics: Diagnostic) -> None:
        self.diagnostics.extend(diagnostics)

    def add_for_tool(self, tool: str, error: UnusableInput) -> None:
        self.add(*(replace(found, tool=tool) for found in error.diagnostics))

    def error(
        self, place: Place, message: str, remedy: str, *, tool: str | None = None
    ) -> None:
        self.add(Diagnostic(place, message, remedy, tool=tool))

    def warn(
        self,
        code: str,
        place: Place,
        message: str,
        remedy: str,
        *,
        tool: str | None = None,
        fatal: bool = True,
    ) -> None:
        self.add(Diagnostic(place, message, remedy, "warning", code, tool, fatal))

    def in_order(self) -> list[Diagnostic]:
        return sorted(
            dict.fromkeys(self.diagnostics),
            key=lambda found: (found.place.file, found.place.line or 0),
        )

    def raise_on_errors(self) -> None:
        if any(found.severity == "error" for found in self.diagnostics):
            raise UnusableInput(*self.in_order())


def first_few(names: Sequence[str], most: int) -> str:
    """Lists at most this many names, and counts the rest."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def suggest(word: str, options: Iterable[str], otherwise: str = "") -> str:
    """Returns a remedy for a name that is not among `options`."""
    options = list(options)
    if match := nearest(word, options):
        return f"Did you mean '{match}'?"
    if otherwise or not options:
        return otherwise or "Remove it."
    more = ", …" if len(options) > 12 else "."
    return f"Choose from: {', '.join(options[:12])}{more}"
