"""The console as an ASGI application: its addresses, and what guards each of them."""

import logging
import os
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TypeAlias

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from ...operator import OperatorError
from ...results import ConfigurationError
from ..bridge import Client
from .browser import Csrf, Refusal, Shield
from .logins import AccountLogin, HostLogin, Identify, Login
from .packages import is_error, open_packages
from .page_request import Console, Visit, compile_templates
from .pages import contracts, sign_in, trail, unknown, waiting

Page: TypeAlias = Callable[[Visit], Response]

_LARGEST_FORM = 200_000

log = logging.getLogger("toolcharter")


def _not_found(visit: Visit) -> Response:
    raise Refusal(404, "No such page", "Check the address, or use the links above.")


_OPEN_PAGES: dict[str, Page] = {
    "GET /sign-in": sign_in.arrive,
    "POST /sign-in": sign_in.sign_in,
}
_PAGES: dict[str, Page] = {
    "POST /sign-out": sign_in.sign_out,
    "GET /": waiting.pending,
    "GET /approved": waiting.approved,
    "GET /{package}/approvals/{id}": waiting.approval,
    "POST /{package}/approvals/{id}/approve": waiting.approve,
    "POST /{package}/approvals/{id}/deny": waiting.deny,
    "GET /unknown": unknown.unresolved,
    "POST /unknown/resolve": unknown.resolve,
    "POST /unknown/reconcile": unknown.reconcile,
    "GET /{package}/operations/{id}": unknown.operation,
    "GET /trail": trail.search,
    "GET /{package}/conversation": trail.conversation,
    "GET /{package}/calls/{id}": trail.call,
    "POST /{package}/calls/{id}/undo": trail.undo,
    "GET /contracts": contracts.overview,
    "GET /{package}/tools/{id}": contracts.tool,
    "POST /{package}/pause": contracts.pause,
    "POST /{package}/resume": contracts.resume,
    "GET /{rest:path}": _not_found,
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
    name or None, or `accounts`, a file made with `console --add-account`. `hosts`
    lists the names under which browsers reach the console.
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
    static = StaticFiles(directory=Path(__file__).with_name("static"))
    routes = [
        _route(console, address, page)
        for address, page in (_OPEN_PAGES | _PAGES).items()
    ]
    # No package has a hyphen in its name.
    app = Starlette(
        routes=[Mount("/static-files", static), *routes], max_body_size=_LARGEST_FORM
    )
    names = [hosts] if isinstance(hosts, str) else list(hosts or ())
    names += [
        os.environ.get(f"{name}_CONSOLE_URL".upper(), "") for name in console.packages
    ]
    return Shield(app, names, any_local=hosts is None)


def _route(console: Console, address: str, page: Page) -> Route:
    method, path = address.split()

    async def endpoint(request: Request) -> Response:
        person = await console.login.person(request)
        csrf = Csrf(request, None if address in _OPEN_PAGES else person)
        visit = Visit(console, request, person or "", csrf, FormData())
        if address in _OPEN_PAGES:
            visit.person = ""
        elif person is None:
            return sign_in.ask(visit)
        if method == "POST":
            visit.form = await request.form(max_files=0)
        return await run_in_threadpool(_answer, page, visit)

    return Route(path, endpoint, methods=[method])


def _answer(page: Page, visit: Visit) -> Response:
    is_change = visit.request.method == "POST"
    try:
        if is_change:
            visit.csrf.check(visit.given("csrf"))
        return page(visit)
    except Refusal as refusal:
        problem = refusal
    except OSError as error:
        visit.note_down(visit.package, error)
        return visit.page("down", 503, may_have_saved=is_change)
    except Exception as error:
        if is_error(error, OperatorError):
            status, title = (
                (409, "That was not done") if is_change else (404, "Not found")
            )
            problem = Refusal(status, title, str(error))
        elif is_error(error, ConfigurationError):
            problem = Refusal(409, "The console needs a setting for that", str(error))
        else:
            log.exception("The console could not answer a request.")
            advice = "The cause is in the console's log. The commands still work."
            problem = Refusal(500, "Something went wrong", advice)
    return visit.page("problem", problem.status, problem=problem)
