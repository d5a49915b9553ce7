"""One request as a page sees it: who asks, what they sent, and the ways to answer."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar
from urllib.parse import quote, urlencode, urlsplit

import jinja2
from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from ...contract import api_name, enforced_rules, may_ask, may_skip_approval
from ...expressions.let import unwrapped
from ...ledger.identity import contract_digest
from ...results import ConfigurationError
from ...text import duration_text, printable
from ...trail.record import ApprovalRequest, TrailRecord
from . import markup, outcomes
from .accounts import User
from .approvals import Approvals
from .browser import Csrf, PageError, mount_path
from .logins import Login
from .packages import Package

T = TypeVar("T")

_LONGEST_REASON = 1000
_PATH = re.compile(r"/(?!/)[\w%+.~/?&=:*#-]*", re.ASCII)


@dataclass(frozen=True)
class Console:
    packages: Mapping[str, Package]
    login: Login
    allow_self_approval: bool
    api_lacks: str | None = None  # what must be set before the API can be called

    def check_api(self) -> None:
        if self.api_lacks:
            raise ConfigurationError(self.api_lacks)


@dataclass(frozen=True)
class PageOf(Generic[T]):
    """One page of a long list."""

    items: Sequence[T]
    number: int
    last: int


@dataclass
class PageRequest:
    console: Console
    http: Request
    person: User | None  # It is None until someone has signed in.
    csrf: Csrf
    form: FormData = field(default_factory=FormData)
    down: dict[str, str] = field(default_factory=dict)  # the error, by package
    _unsettled: dict[str, dict[str, str]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.person.name if self.person else ""

    def may(self, role: str) -> bool:
        return self.person is not None and self.person.has_role(role)

    @property
    def package(self) -> Package:
        """Returns the package that the address names, or else the first."""
        packages = self.console.packages
        name = self.http.path_params.get("package") or self.query("package")
        if name and name not in packages:
            raise PageError(
                404, "No such package", f"This console has no package {name}."
            )
        return packages[name or next(iter(packages))]

    @property
    def id(self) -> str:
        return str(self.http.path_params["id"])

    @property
    def reason(self) -> str | None:
        return self.given("reason").strip()[:_LONGEST_REASON] or None

    def query(self, name: str) -> str:
        return self.http.query_params.get(name, "")

    def given(self, name: str) -> str:
        value = self.form.get(name)
        return value if isinstance(value, str) else ""

    def may_approve_for(self, principal: str | None) -> bool:
        is_own = _folded(principal or "") == _folded(self.name)
        return self.console.allow_self_approval or not is_own

    def gather(self, fetch: Callable[[Package], list[T]]) -> list[tuple[Package, T]]:
        """Fetches from every package. A ledger that is down hides no other."""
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
            if other.ledger.name == package.ledger.name:
                self.down[other.name] = str(error)

    def page_of(self, items: Sequence[T], size: int) -> PageOf[T]:
        asked = (self.query("page") or self.given("page"))[:9]
        last = max(1, math.ceil(len(items) / size))
        number = min(max(int(asked), 1), last) if asked.isdecimal() else 1
        return PageOf(items[(number - 1) * size : number * size], number, last)

    @cached_property
    def approvals(self) -> dict[str, Approvals]:
        return {name: Approvals(each) for name, each in self.console.packages.items()}

    @cached_property
    def waiting(self) -> list[tuple[Package, ApprovalRequest]]:
        found = self.gather(lambda package: self.approvals[package.name].pending())
        return sorted(found, key=lambda pair: pair[1]["time"])

    @cached_property
    def unknown(self) -> list[tuple[Package, TrailRecord]]:
        found = self.gather(lambda package: package.operator.unresolved())
        return sorted(found, key=lambda pair: pair[1]["time"])

    @cached_property
    def pauses(self) -> list[tuple[Package, Any]]:
        return self.gather(lambda package: package.operator.pauses())

    def unsettled(self, package: Package) -> dict[str, str]:
        if package.name not in self._unsettled:
            self._unsettled[package.name] = package.reports.unsettled_operations()
        return self._unsettled[package.name]

    def kind_of(self, package: Package, record: TrailRecord) -> str:
        return outcomes.kind_of(record, package.contracts, self.unsettled(package))

    def kind_of_undo(self, package: Package, record: TrailRecord) -> str:
        """Returns how the call that undid a write stands, such as "accepted"."""
        try:
            undoing = package.operator.record(record["undone"].get("record_id", ""))
        except LookupError:
            return "done"
        return self.kind_of(package, undoing)

    def url(self, *segments: str, **query: object) -> str:
        path = "/".join(quote(printable(each), safe="") for each in segments)
        pairs = _query_text(query)
        return f"{mount_path(self.http)}/{path}{'?' if pairs else ''}{pairs}"

    def own_address(self, address: str) -> str | None:
        """Returns an address that a browser gave, if it lies within this console."""
        is_inside = address.startswith(f"{mount_path(self.http)}/")
        return address if is_inside and _PATH.fullmatch(address) else None

    def redirect(self, *segments: str, **query: object) -> Response:
        return RedirectResponse(self.url(*segments, **query), 303)

    def redirect_back(self, default: str, /, **query: object) -> Response:
        """Returns to the place that the form names, or else to the default page."""
        back = urlsplit(self.own_address(self.given("back")) or self.url(default))
        joined = "&".join(filter(None, (back.query, _query_text(query))))
        return RedirectResponse(back._replace(query=joined).geturl(), 303)

    def render(self, name: str, status: int = 200, /, **values: object) -> Response:
        if self.person:  # for the navigation, and to learn which ledgers are down
            _ = self.waiting, self.unknown, self.pauses
        if status == 200 and len(self.down) == len(self.console.packages):
            name, status = "down", 503
        html = _TEMPLATES.get_template(f"{name}.html").render(request=self, **values)
        response = HTMLResponse(html, status)
        self.csrf.remember(response)
        return response


def _folded(name: str) -> str:
    return printable(name.strip()).casefold()


def _query_text(query: Mapping[str, object]) -> str:
    return urlencode({k: printable(str(value)) for k, value in query.items() if value})


_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    auto_reload=False,
    finalize=markup.plain,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(
    ago=markup.ago,
    brief=markup.brief,
    clock=markup.clock,
    duration=duration_text,
    iso=markup.iso,
    number=markup.number,
    sentence=markup.sentence,
    text=markup.text,
    utc=markup.utc,
)
_TEMPLATES.globals.update(
    Excerpt=markup.Excerpt,
    KINDS=outcomes.KINDS,
    LONGEST_REASON=_LONGEST_REASON,
    api_name=api_name,
    contract_digest=contract_digest,
    enforced_rules=enforced_rules,
    may_ask=may_ask,
    may_skip_approval=may_skip_approval,
    unwrapped=unwrapped,
)


def compile_templates() -> None:
    """Compiles every template, so that a page's first load is as quick as the rest."""
    for name in _TEMPLATES.list_templates():
        _TEMPLATES.get_template(name)
