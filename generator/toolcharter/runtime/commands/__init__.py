"""`python -m <package>`: use the tools, and do the parts that need a person."""

import argparse
import importlib
import json
import os
import sys
from collections.abc import Sequence
from typing import Any

from ..calling.charter import Charter
from ..clients import AsyncClient, SyncClient, operator_for
from ..ledger.database import LedgerError
from ..operator import Operator, OperatorError
from ..results import ConfigurationError
from ..text import printable
from . import display
from .parser import parse

_CLIENT_FLAGS = ("base_url", "ledger", "principal", "scope", "timeout")


def main(
    tools: type[SyncClient],
    async_tools: type[AsyncClient],
    argv: Sequence[str] | None = None,
) -> int:
    """0: done. 1: the call failed or the id is not open. 2: unusable input."""
    charter = tools._charter
    options, rest = parse(charter.contracts["package"], argv)
    try:
        if options.command == "mcp":
            return _mcp(async_tools, options, rest)
        display.use_any_encoding()
        if options.command == "list":
            status = _list(charter, options)
        elif options.command == "call":
            status = _call(tools, options)
        else:
            status = _operate(charter, options)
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
        display.json_value(charter.definitions("mcp"), indent=2)
    else:
        display.tools(charter.contracts["tools"])
    return 0


def _call(tools: type[SyncClient], options: argparse.Namespace) -> int:
    arguments = options.arguments
    if arguments == "-":
        arguments = sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape")
    # The other tools' context values are not needed for this call.
    keywords = _client_keywords(options)
    only = [
        name
        for name, tool in tools._charter.tools.items()
        if name == options.name or keywords["context"].keys() >= {*tool.needed_context}
    ]
    with tools(**keywords, only=only) as client:
        key = options.idempotency_key
        result = client.call(options.name, arguments, idempotency_key=key)
        display.json_value(result, indent=2)
    return 0 if result["ok"] else 1


def _mcp(tools: type[AsyncClient], options: argparse.Namespace, rest: list[str]) -> int:
    name = f"{__name__.rpartition('.')[0]}.integrations.mcp"
    try:
        server = importlib.import_module(name)
    except ImportError as error:
        if error.name and name.startswith(error.name):
            raise ConfigurationError(
                "This package has no MCP server. Add mcp to `integrations` in the "
                "overlay and regenerate."
            ) from error
        raise ConfigurationError(str(error)) from error
    flags = _client_keywords(options)
    status: int = server.main(lambda **keywords: tools(**flags | keywords), rest)
    return status


def _operate(charter: Charter, options: argparse.Namespace) -> int:
    with operator_for(charter, getattr(options, "ledger", None)) as (operator, ledger):
        match options.command:
            case "approvals":
                display.approvals(operator.approvals(), options.json, ledger)
            case "approve":
                display.decision(
                    "Approved", operator.approve(options.id, by=options.by)
                )
            case "deny":
                display.decision("Denied", operator.deny(options.id, by=options.by))
            case "resolve":
                _resolve(operator, options, ledger)
            case _:
                _trace(operator, options, ledger)
    return 0


def _resolve(operator: Operator, options: argparse.Namespace, ledger: str) -> None:
    if options.id is None and options.happened is None:
        display.unresolved(operator.unresolved(), options.json, ledger)
    elif options.id is None or options.happened is None:
        raise ConfigurationError(
            "Look at the API, then run `resolve ID --happened` or `resolve ID "
            "--not-happened`. `resolve` alone lists the ids."
        )
    else:
        operator.resolve(options.id, happened=options.happened, by=options.by)
        repeat = "is now a replay" if options.happened else "can now be sent"
        print(f"Resolved {printable(options.id)}. The same call {repeat}.")


def _trace(operator: Operator, options: argparse.Namespace, ledger: str) -> None:
    limit = options.limit
    if limit is None and not options.json:
        limit = 100
    records = operator.trace(
        tool=options.tool,
        principal=getattr(options, "principal", None),
        scope=getattr(options, "scope", None),
        outcome=options.outcome,
        operation_id=options.operation,
        since=options.since,
        limit=limit,
    )
    display.trail(records, options.json, ledger)
    if options.limit is None and len(records) == limit:
        print(f"These are the newest {limit}. --limit shows more.", file=sys.stderr)


def _client_keywords(options: argparse.Namespace) -> dict[str, Any]:
    given = vars(options)
    keywords = {flag: given[flag] for flag in _CLIENT_FLAGS if flag in given}
    context: dict[str, Any] = {}
    for entry in given.get("context", ()):
        name, equals, text = entry.partition("=")
        if not equals or not name:
            raise ConfigurationError("Write --context as NAME=VALUE or NAME:=JSON.")
        try:
            context[name.removesuffix(":")] = (
                json.loads(text) if name.endswith(":") else text
            )
        except ValueError as error:
            raise ConfigurationError(f"--context {name}= needs JSON: {error}") from None
    return keywords | {"context": context}
