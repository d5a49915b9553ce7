"""Signing in and out."""

from urllib.parse import quote

from starlette.responses import RedirectResponse, Response

from ..browser import PageError, cookie, set_cookie
from ..logins import AccountLogin, LinkLogin, OwnLogin
from ..page_request import PageRequest


def ask(request: PageRequest) -> Response:
    """Stands in for any page, which then opens once the person has signed in."""
    http, wanted = request.http, request.given("back")
    if http.method == "GET":
        wanted = "?".join(filter(None, (quote(http.scope["path"]), http.url.query)))
    response = request.render("sign_in", 401, wanted=wanted)
    # The printed link cannot carry the address, so a cookie does.
    is_shown = http.headers.get("sec-fetch-dest", "document") == "document"
    if isinstance(request.console.login, LinkLogin) and is_shown:
        set_cookie(http, response, "wanted", request.own_address(wanted) or "")
    return response


def arrive(request: PageRequest) -> Response:
    login, token = request.console.login, request.query("token")
    if not isinstance(login, OwnLogin):
        return request.redirect()
    if not (isinstance(login, LinkLogin) and token):
        return request.render("sign_in")
    response = _redirect_to(request, cookie(request.http, "wanted"))
    set_cookie(request.http, response, "wanted", "")
    login.sign_in(request.http, response, token)
    return response


def sign_in(request: PageRequest) -> Response:
    login, wanted = request.console.login, request.given("wanted")
    if not isinstance(login, AccountLogin):
        return ask(request)
    response, name = _redirect_to(request, wanted), request.given("name").strip()
    try:
        login.sign_in(request.http, response, name, request.given("password"))
    except PageError as problem:
        return request.render("sign_in", problem.status, problem=problem, wanted=wanted)
    return response


def sign_out(request: PageRequest) -> Response:
    response = request.redirect("sign-in")
    if isinstance(login := request.console.login, OwnLogin):
        login.sign_out(request.http, response)
    return response


def _redirect_to(request: PageRequest, wanted: str) -> Response:
    return RedirectResponse(request.own_address(wanted) or request.url(), 303)
