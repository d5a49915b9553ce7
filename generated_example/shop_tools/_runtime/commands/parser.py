"""The arguments of `python -m <package>`."""

import argparse
import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from ..text import printable

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def parse(
    package: str, argv: Sequence[str] | None
) -> tuple[argparse.Namespace, list[str]]:
    """The options, and the arguments that are left for the MCP server."""
    options, rest = _parser(package).parse_known_args(argv)
    # Before Python 3.12, argparse misses an optional positional that follows a flag.
    if options.command == "call" and options.arguments is None and rest:
        options.arguments = None if rest[0].startswith("--") else rest.pop(0)
    if rest and options.command != "mcp":
        options.refuse(f"unrecognized arguments: {printable(' '.join(rest))}")
    return options, rest


def _parser(package: str) -> argparse.ArgumentParser:
    variable = package.upper()
    # Suppressed defaults let these flags stand before or after the command.
    ledger = argparse.ArgumentParser(add_help=False, argument_default=argparse.SUPPRESS)
    ledger.add_argument(
        "--ledger", help=f"SQLite path or postgresql:// URL (or {variable}_LEDGER)"
    )
    who = argparse.ArgumentParser(add_help=False, argument_default=argparse.SUPPRESS)
    who.add_argument("--principal", help="whom the agent acts for")
    who.add_argument("--scope", help="the unit of intent, such as a ticket")
    api = argparse.ArgumentParser(add_help=False, argument_default=argparse.SUPPRESS)
    api.add_argument("--base-url", help=f"the API's address (or {variable}_BASE_URL)")
    api.add_argument("--timeout", type=float, metavar="SECONDS")
    api.add_argument(
        "--context",
        action="append",
        metavar="NAME=VALUE",
        help="a value for a context input; NAME:=JSON for one that is not text",
    )

    parser = argparse.ArgumentParser(
        prog=f"python -m {package}", parents=[ledger, who, api], allow_abbrev=False
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(
        name: str, summary: str, *parents: argparse.ArgumentParser
    ) -> argparse.ArgumentParser:
        added = commands.add_parser(
            name,
            help=summary,
            description=summary,
            parents=parents,
            allow_abbrev=False,
            add_help=name != "mcp",  # the server has its own
        )
        added.set_defaults(refuse=added.error)  # which shows this command's usage
        return added

    listing = command("list", "Show the tools.")
    listing.add_argument("--json", action="store_true", help="their MCP definitions")

    call = command("call", "Call a tool and print its result.", ledger, who, api)
    call.add_argument("name")
    call.add_argument("arguments", nargs="?", help="a JSON object, or - to read one")
    call.add_argument("--idempotency-key", metavar="KEY")

    command("mcp", "Serve the tools over MCP.", ledger, who, api)

    waiting = command("approvals", "Show the calls that wait for a person.", ledger)
    approve = command("approve", "Let a waiting call run once.", ledger)
    deny = command("deny", "Refuse a waiting call.", ledger)
    for decision in (approve, deny):
        decision.add_argument("id")

    resolve = command("resolve", "List or settle writes of unknown outcome.", ledger)
    resolve.add_argument("id", nargs="?", help="without it, list them")
    finding = resolve.add_mutually_exclusive_group()
    for flag, value, meaning in (
        ("--happened", True, "it took effect: a repeat is a replay"),
        ("--not-happened", False, "it had no effect: a repeat is sent"),
    ):
        finding.add_argument(
            flag, dest="happened", action="store_const", const=value, help=meaning
        )

    trace = command("trace", "Show the trail of calls.", ledger, who)
    trace.add_argument("--tool")
    trace.add_argument("--outcome", help="ok, replayed, an error code, …")
    trace.add_argument("--operation", metavar="ID")
    trace.add_argument("--since", type=_moment, help="an age like 2h, or an ISO time")
    trace.add_argument("--limit", type=int, help="the newest N (a table shows 100)")

    for signed in (approve, deny, resolve):
        signed.add_argument("--by", help="your name in the trail (default: your login)")
    for report in (waiting, resolve, trace):
        report.add_argument("--json", action="store_true", help="print JSON Lines")
    return parser


def _moment(text: str) -> datetime:
    if age := re.fullmatch(r"(\d{1,5})([smhd])", text):
        return datetime.now(UTC) - timedelta(seconds=int(age[1]) * _UNITS[age[2]])
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        message = f"{text!r} is neither an age like 2h nor a time like 2026-01-31T09:00"
        raise argparse.ArgumentTypeError(message) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
