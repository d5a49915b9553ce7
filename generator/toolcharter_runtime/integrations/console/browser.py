"""What keeps other sites out: the Host check, response headers, cookies and CSRF."""

import hmac
import ipaddress
import secrets
from collections.abc import Collection
from urllib.parse import quote, urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...http.listening import is_loopback

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; "
    "script-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # with no-referrer, a form's Origin is null
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class PageError(Exception):
    """Ends a request with a page that explains why."""

    def __init__(self, status: int, title: str, advice: str) -> None:
        super().__init__(advice)
        self.status = status
        self.title = title
        self.advice = advice


class SecurityMiddleware:
    """Answers only under known names, and puts the security headers on each reply."""

    def __init__(self, app: ASGIApp, hosts: Collection[str], any_local: bool) -> None:
        self._app = app
        self._hosts = {host_name(host) for host in hosts} - {""}
        self._any_local = any_local

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._app
        if scope["type"] == "http" and not self._answers_to(Headers(scope=scope)):
            app = PlainTextResponse(
                "The console does not answer to this host name. List the name in "
                "--allow-host, or in create_app(hosts=).",
                400,
            )
        await app(scope, receive, send_with_headers)

    def _answers_to(self, headers: Headers) -> bool:
        host = headers.get("host", "")
        if any(mark in host for mark in "/@?#\\") or not (name := host_name(host)):
            return False
        # Nobody outside can make an address, or a name with no dot, point here.
        is_local = "." not in name or _is_address(name)
        return (
            name in self._hosts or is_loopback(name) or (self._any_local and is_local)
        )


def host_name(text: str) -> str:
    """The name alone, from a name, a name with a port, or a URL."""
    if _is_address(text):
        return text
    try:
        return urlsplit(text if "//" in text else f"//{text}").hostname or ""
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def mount_path(request: Request) -> str:
    return quote(request.scope.get("root_path", "").rstrip("/"))


def cookie(request: Request, name: str) -> str:
    return request.cookies.get(_cookie_name(request, name), "")


def set_cookie(request: Request, response: Response, name: str, value: str) -> None:
    response.set_cookie(
        _cookie_name(request, name),
        value,
        max_age=None if value else 0,
        path=mount_path(request) or "/",
        secure=request.url.scheme == "https",
        httponly=True,
        samesite="lax",  # a link in a notification must arrive signed in
    )


def _cookie_name(request: Request, name: str) -> str:
    # Browsers share cookies between ports, and two consoles must not.
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"toolcharter_{name}{port if port.isdecimal() else ''}"


class Csrf:
    """A form's token is tied to a cookie and a person, so workers share no secret."""

    def __init__(self, request: Request, person: str | None) -> None:
        self._request = request
        self._seed = cookie(request, "csrf") or secrets.token_urlsafe(32)
        name = (person or "").encode("utf-8", "surrogatepass")
        self.token = hmac.new(self._seed.encode(), name, "sha256").hexdigest()

    def remember(self, response: Response) -> None:
        if not cookie(self._request, "csrf"):
            set_cookie(self._request, response, "csrf", self._seed)

    def check(self, token: str) -> None:
        matches = hmac.compare_digest(token.encode(), self.token.encode())
        if not (matches and _is_same_origin(self._request.headers)):
            raise PageError(
                403,
                "That form was not accepted",
                "Nothing was changed. The form is out of date, or came from another "
                "site. Reload the page and try again.",
            )


def _is_same_origin(headers: Headers) -> bool:
    if (site := headers.get("sec-fetch-site")) is not None:
        return site == "same-origin"
    origin = headers.get("origin")
    return origin is None or origin.partition("://")[2] == headers.get("host")
