"""The console as an ASGI application: its addresses, and what guards each of them."""

import logging
import os
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TypeAlias

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from ...operator import OperatorError
from ...results import ConfigurationError
from ..bridge import Client
from .browser import Csrf, PageError, SecurityMiddleware
from .logins import AccountLogin, HostLogin, Identify, Login
from .packages import is_error, open_packages
from .page_request import Console, PageRequest, compile_templates
from .pages import contracts, sign_in, trail, unknown, waiting

Page: TypeAlias = Callable[[PageRequest], Response]

_LARGEST_FORM = 200_000
_NO_LOGIN = PageError(
    500,
    "The console cannot tell who you are",
    "Nothing was changed. The fault is in its login or its file of accounts, and the "
    "cause is in its log. The commands still work.",
)

log = logging.getLogger("toolcharter")


def _not_found(request: PageRequest) -> Response:
    raise PageError(404, "No such page", "Check the address, or use the links above.")


_OPEN_PAGES: dict[str, Page] = {
    "GET /sign-in": sign_in.arrive,
    "POST /sign-in": sign_in.sign_in,
}
# Each page, with the least role that may open it.
_PAGES: dict[str, tuple[Page, str]] = {
    "POST /sign-out": (sign_in.sign_out, "viewer"),
    "GET /": (waiting.pending, "viewer"),
    "GET /approved": (waiting.approved, "viewer"),
    "GET /{package}/approvals/{id}": (waiting.approval, "viewer"),
    "POST /{package}/approvals/{id}/approve": (waiting.approve, "approver"),
    "POST /{package}/approvals/{id}/deny": (waiting.deny, "approver"),
    "GET /unknown": (unknown.unresolved, "viewer"),
    "POST /unknown/resolve": (unknown.resolve, "operator"),
    "POST /unknown/reconcile": (unknown.reconcile, "operator"),
    "GET /{package}/operations/{id}": (unknown.operation, "viewer"),
    "GET /trail": (trail.search, "viewer"),
    "GET /{package}/conversation": (trail.conversation, "viewer"),
    "GET /{package}/calls/{id}": (trail.call, "viewer"),
    "POST /{package}/calls/{id}/undo": (trail.undo, "operator"),
    "POST /{package}/calls/{id}/reopen": (trail.reopen, "operator"),
    "GET /contracts": (contracts.overview, "viewer"),
    "GET /{package}/tools/{id}": (contracts.tool, "viewer"),
    "POST /{package}/pause": (contracts.pause, "operator"),
    "POST /{package}/resume": (contracts.resume, "operator"),
    "GET /{rest:path}": (_not_found, "viewer"),
}
# Windows would take these types from its registry, where a script is often plain text.
_STATIC_FILES = {
    "console.css": "text/css",
    "console.js": "text/javascript",
    "icon.svg": "image/svg+xml",
}


def create_app(
    *tools: Client,
    identify: Identify | None = None,
    accounts: str | os.PathLike[str] | None = None,
    hosts: Collection[str] | None = None,
    allow_self_approval: bool = False,
) -> ASGIApp:
    """The console for one client of each package. The clients stay yours to close.

    Give `identify`, a sync or async function from a Starlette request to the person's
    name, (name, role) or None; or `accounts`, a file made with `console
    --add-account`. `hosts` lists the names under which browsers reach the console.
    """
    login: Login
    if callable(identify) and accounts is None:
        login = HostLogin(identify)
    elif identify is None and accounts is not None:
        login = AccountLogin(Path(accounts))
    else:
        raise ConfigurationError(
            "The console needs one way to log in. Pass identify=, a function from a "
            "request to the person's name or None, or accounts=, a file of accounts."
        )
    return build_app(Console(open_packages(tools), login, allow_self_approval), hosts)


def build_app(console: Console, hosts: Collection[str] | None) -> ASGIApp:
    compile_templates()
    routes = [
        *(_static_route(*each) for each in _STATIC_FILES.items()),
        *(
            _route(console, address, page, None)
            for address, page in _OPEN_PAGES.items()
        ),
        *(_route(console, address, *page) for address, page in _PAGES.items()),
    ]
    app = Starlette(routes=routes, max_body_size=_LARGEST_FORM)
    names = [hosts] if isinstance(hosts, str) else list(hosts or ())
    names += [
        os.environ.get(f"{name}_CONSOLE_URL".upper(), "") for name in console.packages
    ]
    return SecurityMiddleware(app, names, any_local=hosts is None)


def _static_route(name: str, media_type: str) -> Route:
    content = (Path(__file__).with_name("static") / name).read_bytes()
    # No package has a hyphen in its name, so this hides no page.
    path = f"/static-files/{name}"
    return Route(path, lambda _: Response(content, media_type=media_type))


def _route(console: Console, address: str, page: Page, role: str | None) -> Route:
    """With no role, the page is open to people who have not signed in."""
    method, path = address.split()

    async def endpoint(http: Request) -> Response:
        try:
            person = await console.login.person(http) if role else None
        except HTTPException:  # The host's own login has chosen this answer.
            raise
        except Exception:
            log.exception("The console could not tell who is asking.")
            stranger = PageRequest(console, http, None, Csrf(http, None))
            return stranger.render("problem", 500, problem=_NO_LOGIN)
        request = PageRequest(console, http, person, Csrf(http, person and person.name))
        if method == "POST":
            request.form = await http.form(max_files=0)
        if role and person is None:
            return sign_in.ask(request)
        return await run_in_threadpool(_answer, page, role, request)

    return Route(path, endpoint, methods=[method])


def _answer(page: Page, role: str | None, request: PageRequest) -> Response:
    is_change = request.http.method == "POST"
    try:
        if is_change:
            request.csrf.check(request.given("csrf"))
        if role and not request.may(role):
            advice = f"It needs the role {role}. Nothing was changed."
            raise PageError(403, "Your role does not allow that", advice)
        return page(request)
    except PageError as refusal:
        problem = refusal
    except OSError as error:
        request.note_down(request.package, error)
        return request.render("down", 503, may_have_saved=is_change)
    except Exception as error:
        if role is None:  # A stranger is not told of the console's files.
            log.exception("The console could not sign someone in.")
            problem = _NO_LOGIN
        elif is_error(error, OperatorError):
            status, title = (
                (409, "That was not done") if is_change else (404, "Not found")
            )
            problem = PageError(status, title, str(error))
        elif is_error(error, ConfigurationError):
            problem = PageError(409, "The console needs a setting for that", str(error))
        else:
            log.exception("The console could not answer a request.")
            advice = "The cause is in the console's log. The commands still work."
            problem = PageError(500, "Something went wrong", advice)
    return request.render("problem", problem.status, problem=problem)
