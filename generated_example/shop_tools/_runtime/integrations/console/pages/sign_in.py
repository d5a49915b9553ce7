"""Signing in and out."""

import re

from starlette.responses import RedirectResponse, Response

from ..browser import Refusal, mount_path
from ..logins import AccountLogin, LinkLogin, OwnLogin
from ..page_request import Visit

_OWN_ADDRESS = re.compile(r"/(?!/)[\w%+.~/?&=:*-]*", re.ASCII)


def ask(visit: Visit) -> Response:
    """Shown in place of any page, which then opens once the person has signed in."""
    request = visit.request
    wanted = request.scope["path"] if request.method == "GET" else ""
    if wanted and request.url.query:
        wanted += f"?{request.url.query}"
    return visit.page("sign_in", 401, wanted=wanted)


def arrive(visit: Visit) -> Response:
    login, token = visit.console.login, visit.query("token")
    if not isinstance(login, OwnLogin):
        return visit.go()
    if not (isinstance(login, LinkLogin) and token):
        return visit.page("sign_in")
    response = visit.go()
    login.sign_in(visit.request, response, token)
    return response


def sign_in(visit: Visit) -> Response:
    login, wanted = visit.console.login, visit.given("wanted")
    if not isinstance(login, AccountLogin):
        return ask(visit)
    is_ours = wanted.startswith(f"{mount_path(visit.request)}/")
    response = visit.go()
    if is_ours and _OWN_ADDRESS.fullmatch(wanted):
        response = RedirectResponse(wanted, 303)
    name = visit.given("name").strip()
    try:
        login.sign_in(visit.request, response, name, visit.given("password"))
    except Refusal as problem:
        return visit.page("sign_in", problem.status, problem=problem, wanted=wanted)
    return response


def sign_out(visit: Visit) -> Response:
    response = visit.go("sign-in")
    if isinstance(login := visit.console.login, OwnLogin):
        login.sign_out(visit.request, response)
    return response
