"""`python -m <package> console`."""

import argparse
import getpass
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import uvicorn

from ...client import SyncClient
from ...http.listening import is_loopback, listen, url_host
from ...operator.services import act
from ...results import ConfigurationError
from ...text import printable
from . import accounts
from .app import build_app
from .browser import host_name
from .logins import AccountLogin, LinkLogin
from .packages import open_packages
from .page_request import Console

_PORT = 8770


def main(make_tools: Callable[..., SyncClient], package: str, argv: list[str]) -> int:
    parser = _parser(package)
    options = parser.parse_args(argv)
    if options.add_account is not None:
        if options.accounts is None:
            parser.error("--add-account needs --accounts FILE")
        password = _ask_password()
        accounts.save(options.accounts, options.add_account, password, options.role)
        print(f"Saved the account {options.add_account} in {options.accounts}.")
        return 0
    if options.role:
        parser.error("--role needs --add-account NAME")
    if options.accounts and options.by:
        parser.error("--by names the holder of the link; accounts have their own names")
    hosts = [options.host, *options.allow_host]
    login = _login(options, hosts)
    tools, api_lacks = _client(make_tools)
    with tools, listen(options.host, options.port) as listener:
        # On every interface, with no name given, any of the machine's addresses serves.
        known = None if hosts in (["0.0.0.0"], ["::"]) else hosts
        packages = open_packages([tools])
        console = Console(packages, login, options.allow_self_approval, api_lacks)
        app = build_app(console, known)
        url = f"http://{url_host(options.host)}:{listener.getsockname()[1]}/"
        if isinstance(login, LinkLogin):
            url += f"sign-in?token={login.token}"
        print(f"Sign in at {url}", flush=True)
        config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=30)
        uvicorn.Server(config).run([listener])
    return 0


def _parser(package: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=f"python -m {package} console",
        description="Serve the web console, and print a link that signs you in.",
        epilog="--ledger, --base-url, --context and --timeout work as for `call`.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--port", type=int, default=_PORT, help=f"default: {_PORT}; 0 picks a free one")
    add(
        "--by",
        metavar="NAME",
        help="your name on the trail; default: the system's user",
    )
    add(
        "--allow-self-approval",
        action="store_true",
        help="let people approve calls made in their own name",
    )
    add = parser.add_argument_group("for a team").add_argument
    add("--accounts", type=Path, metavar="FILE", help="sign in by name and password")
    add(
        "--add-account",
        metavar="NAME",
        help="ask for a password, save the account in that file, and stop",
    )
    add(
        "--role",
        choices=accounts.ROLES,
        help="what that account may do; default: its present role, or everything",
    )
    add(
        "--host",
        default="127.0.0.1",
        help="default: 127.0.0.1; any but a loopback address needs --accounts",
    )
    add(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="another name by which browsers reach the console; needs --accounts",
    )
    return parser


def _login(options: argparse.Namespace, hosts: list[str]) -> LinkLogin | AccountLogin:
    if options.accounts:
        return AccountLogin(options.accounts)
    # A public name on a loopback socket means a proxy, which exposes it just the same.
    if exposed := [host for host in hosts if not is_loopback(host_name(host))]:
        raise ConfigurationError(
            f"Serving as {exposed[0]} needs named accounts. Make one with `console "
            "--accounts FILE --add-account NAME`, then pass --accounts FILE."
        )
    return LinkLogin(act(options.by)["by"])


def _ask_password() -> str:
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    password = getpass.getpass()
    if password != getpass.getpass("The same again: "):
        raise ConfigurationError("The two passwords differ. Nothing was saved.")
    return password


def _client(make_tools: Callable[..., SyncClient]) -> tuple[SyncClient, str | None]:
    """Only undo and reconcile call the API, so what they need may be missing.

    The text says so when the client has no address to call.
    """
    with suppress(ConfigurationError):
        return make_tools(), None
    try:
        return make_tools(per_user=True), None
    except ConfigurationError as error:
        tools = make_tools(per_user=True, base_url="http://127.0.0.1:1")
        print(f"Undo and reconcile are off. {printable(str(error))}", file=sys.stderr)
        return tools, str(error)
