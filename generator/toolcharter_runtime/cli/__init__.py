"""`python -m <package>`: use the tools, and do the parts that need a person."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from types import ModuleType
from typing import Any

from ..call.charter import Charter
from ..client import AsyncClient, SyncClient, operator_for, session_of
from ..contract import apis_of
from ..ledger.database import LedgerError
from ..operator import OperatorError, readiness
from ..results import ConfigurationError
from ..text import printable
from . import display, terminal
from .controls import Controls
from .parser import addresses, context_of, parse

__all__ = ["main"]

_CLIENT_FLAGS = ("ledger", "retention", "principal", "scope", "timeout")
_INTEGRATIONS = {"mcp": "MCP server", "console": "console", "testing": "fake API"}


def main(
    tools: type[SyncClient],
    async_tools: type[AsyncClient],
    argv: Sequence[str] | None = None,
) -> int:
    """0: done. 1: the call failed or the id is not open. 2: unusable input.

    3 is for a `wait` that got no answer.
    """
    charter = tools._charter
    options, rest = parse(charter.contracts["package"], argv)
    try:
        if options.command == "mcp":
            return _serve("mcp", async_tools, options, rest)
        if options.command == "console":
            return _serve("console", tools, options, rest)
        terminal.use_any_encoding()
        if options.command == "list":
            status = _list(charter, options)
        elif options.command == "call":
            status = _call(tools, options)
        elif options.command == "ready":
            status = _ready(tools, options)
        else:
            status = _control(tools, options)
        sys.stdout.flush()
        return status
    except (ConfigurationError, LedgerError, OperatorError) as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        return 1 if isinstance(error, OperatorError) else 2
    except BrokenPipeError:  # as in `trace | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 130


def _list(charter: Charter, options: argparse.Namespace) -> int:
    if options.json:
        terminal.json_value(charter.definitions("mcp"), indent=2)
    else:
        display.tools(charter.contracts["tools"])
    return 0


def _call(tools: type[SyncClient], options: argparse.Namespace) -> int:
    arguments = options.arguments
    if arguments == "-":
        arguments = sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape")
    # This call needs neither the other tools' context nor other APIs' credentials.
    keywords, known = _client_keywords(tools._charter, options), tools._charter.tools
    wanted = known.get(options.name)
    only = [
        name
        for name, tool in known.items()
        if tool is wanted
        or (
            keywords["context"].keys() >= {*tool.needed_context}
            and (wanted is None or tool.apis <= wanted.apis)
        )
    ]
    with tools(**keywords, only=only) as client:
        key = options.idempotency_key
        result = client.call(options.name, arguments, idempotency_key=key)
        terminal.json_value(result, indent=2)
    return 0 if result["ok"] else 1


def _ready(tools: type[SyncClient], options: argparse.Namespace) -> int:
    try:
        # Such a client starts without credentials or libraries, so all get named.
        keywords = _client_keywords(tools._charter, options)
        with tools(**keywords, per_user=True, only=[]) as client:
            session, problems = session_of(client), client.operator.problems()
            if not options.per_user:
                problems += readiness.missing_credentials(session)
    except ConfigurationError as error:
        problems = [str(error)]
    for line in problems or [
        f"Ready, with the ledger at {session.shared.ledger.name}."
    ]:
        terminal.line(line)
    return 1 if problems else 0


def _control(tools: type[SyncClient], options: argparse.Namespace) -> int:
    ledger = [getattr(options, flag, None) for flag in ("ledger", "retention")]
    with ExitStack() as stack:
        operator, name = stack.enter_context(operator_for(tools._charter, *ledger))
        if options.command in ("undo", "reconcile"):  # only these call the API
            # Each write brings the principal and context that it was made with.
            client = tools(**_client_keywords(tools._charter, options), per_user=True)
            stack.enter_context(client)
            # Of several APIs, only the write will tell whose credential is needed.
            if len(apis_of(tools._charter.contracts)) == 1:
                client.view(only=[])  # This raises if there is no credential.
            operator = client.operator
        status: int = getattr(Controls(operator, options, name), options.command)()
        return status


def _serve(
    name: str,
    tools: type[SyncClient | AsyncClient],
    options: argparse.Namespace,
    rest: list[str],
) -> int:
    charter = tools._charter
    server, flags = (
        _integration(name, charter),
        _client_keywords(tools._charter, options),
    )

    def make_tools(fake: bool = False, **keywords: Any) -> Any:
        if "base_url" in keywords:  # A server's own address is for every API.
            url = keywords.pop("base_url")
            keywords |= _address_keywords(
                dict.fromkeys(apis_of(charter.contracts), url)
            )
        if fake:
            return _integration("testing", charter).fake_client(
                tools, **flags | keywords
            )
        return tools(**flags | keywords)

    status: int = server.main(make_tools, charter.contracts["package"], rest)
    return status


def _integration(name: str, charter: Charter) -> ModuleType:
    # An installed runtime has every integration, but the overlay chooses among them.
    if not charter.file(f"integrations/{name}.py").is_file():
        raise ConfigurationError(
            f"This package has no {_INTEGRATIONS[name]}. Add {name} to "
            "`integrations` in the overlay and regenerate."
        )
    try:
        return importlib.import_module(f"..integrations.{name}", __package__)
    except ImportError as error:
        raise ConfigurationError(str(error)) from error


def _address_keywords(urls: dict[str, str]) -> dict[str, Any]:
    named = {name: {"base_url": url} for name, url in urls.items() if name}
    return {"base_url": urls.get(""), "apis": named}


def _client_keywords(charter: Charter, options: argparse.Namespace) -> dict[str, Any]:
    given = vars(options)
    keywords = {flag: given[flag] for flag in _CLIENT_FLAGS if flag in given}
    urls, apis = addresses(options), list(apis_of(charter.contracts))
    if "" in urls and len(apis) > 1:
        raise ConfigurationError(
            f"This package has several APIs: {', '.join(apis)}. Say whose address it "
            f"is, as in --base-url {apis[0]}=URL."
        )
    keywords |= _address_keywords(urls)
    return keywords | {"context": context_of(options)}
