"""One request as a page sees it: who asks, what they sent, and the ways to answer."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

import jinja2
from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from ...results import ConfigurationError
from ...text import compact_json, duration_text, printable
from ...trail.record import ApprovalRequest, TrailRecord
from . import markup, outcomes
from .browser import Csrf, Refusal, mount_path
from .logins import Login
from .packages import Package

T = TypeVar("T")

_LONGEST_REASON = 1000


@dataclass(frozen=True)
class Console:
    packages: Mapping[str, Package]
    login: Login
    allow_self_approval: bool
    api_lacks: str | None = None  # what must be set before the API can be called

    def check_api(self) -> None:
        if self.api_lacks:
            raise ConfigurationError(self.api_lacks)


@dataclass
class Visit:
    console: Console
    request: Request
    person: str  # empty until someone has signed in
    csrf: Csrf
    form: FormData
    down: dict[str, str] = field(default_factory=dict)  # the error, by package

    @property
    def package(self) -> Package:
        """The one that the address names, or else the first."""
        packages = self.console.packages
        name = self.request.path_params.get("package") or self.query("package")
        if name and name not in packages:
            raise Refusal(
                404, "No such package", f"This console has no package {name}."
            )
        return packages[name or next(iter(packages))]

    @property
    def id(self) -> str:
        return str(self.request.path_params["id"])

    @property
    def reason(self) -> str | None:
        return self.given("reason").strip()[:_LONGEST_REASON] or None

    def query(self, name: str) -> str:
        return self.request.query_params.get(name, "")

    def given(self, name: str) -> str:
        value = self.form.get(name)
        return value if isinstance(value, str) else ""

    def may_approve_for(self, principal: str | None) -> bool:
        is_own = _folded(principal or "") == _folded(self.person)
        return self.console.allow_self_approval or not is_own

    def gather(self, fetch: Callable[[Package], list[T]]) -> list[tuple[Package, T]]:
        """From every package, so that one ledger that is down hides no other."""
        found = []
        for package in self.console.packages.values():
            if package.name not in self.down:
                try:
                    found += [(package, each) for each in fetch(package)]
                except OSError as error:
                    self.note_down(package, error)
        return found

    def note_down(self, package: Package, error: OSError) -> None:
        for other in self.console.packages.values():
            if other.ledger_name == package.ledger_name:
                self.down[other.name] = str(error)

    @cached_property
    def waiting(self) -> list[tuple[Package, ApprovalRequest]]:
        found = self.gather(lambda package: package.operator.approvals())
        return sorted(found, key=lambda pair: pair[1]["time"])

    @cached_property
    def unknown(self) -> list[tuple[Package, TrailRecord]]:
        found = self.gather(lambda package: package.operator.unresolved())
        return sorted(found, key=lambda pair: pair[1]["time"])

    @cached_property
    def pauses(self) -> list[tuple[Package, Any]]:
        return self.gather(lambda package: package.operator.pauses())

    def url(self, *segments: str, **query: object) -> str:
        path = "/".join(quote(printable(each), safe="") for each in segments)
        pairs = {name: printable(str(value)) for name, value in query.items() if value}
        return (
            f"{mount_path(self.request)}/{path}{'?' if pairs else ''}{urlencode(pairs)}"
        )

    def go(self, *segments: str, **query: object) -> Response:
        return RedirectResponse(self.url(*segments, **query), 303)

    def page(self, name: str, status: int = 200, /, **values: object) -> Response:
        if self.person:  # for the navigation, and to learn which ledgers are down
            _ = self.waiting, self.unknown, self.pauses
        if status == 200 and len(self.down) == len(self.console.packages):
            name, status = "down", 503
        html = _TEMPLATES.get_template(f"{name}.html").render(visit=self, **values)
        response = HTMLResponse(html, status)
        self.csrf.remember(response)
        return response


def _folded(name: str) -> str:
    return printable(name.strip()).casefold()


def _seconds(moment: str | float) -> float:
    return (
        datetime.fromisoformat(moment).timestamp()
        if isinstance(moment, str)
        else moment
    )


def _clock(moment: str | float, pattern: str = "%Y-%m-%d %H:%M:%S UTC") -> str:
    try:
        return time.strftime(pattern, time.gmtime(_seconds(moment)))
    except (ValueError, OverflowError, OSError):  # a row that we did not write
        return str(moment)


def _ago(moment: str | float) -> str:
    try:
        age = time.time() - _seconds(moment)
    except ValueError:
        return str(moment)
    for unit, size, least in (("days", 86400, 2), ("h", 3600, 1), ("min", 60, 1)):
        if abs(age) >= size * least:
            amount = f"{abs(age) / size:.0f} {unit}"
            return f"{amount} ago" if age > 0 else f"in {amount}"
    return "just now" if age > -5 else "within a minute"


def _number(value: float) -> str:
    return f"{value:,.2f}".rstrip("0").rstrip(".")


def _brief(arguments: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{name}: {value if isinstance(value, str) else compact_json(value)}"
        for name, value in arguments.items()
    )


_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    auto_reload=False,
    finalize=markup.plain,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(
    ago=_ago,
    brief=_brief,
    clock=_clock,
    duration=duration_text,
    number=_number,
    text=markup.text,
)
_TEMPLATES.globals.update(
    Excerpt=markup.Excerpt,
    KINDS=outcomes.KINDS,
    LONGEST_REASON=_LONGEST_REASON,
    kind_of=outcomes.kind_of,
)


def compile_templates() -> None:
    """So that the first visit to a page is as quick as the rest."""
    for name in _TEMPLATES.list_templates():
        _TEMPLATES.get_template(name)
