"""The arguments of `python -m <package>`."""

import argparse
import json
import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from ..results import ConfigurationError
from ..snapshot import to_float
from ..text import printable
from ..version import runtime_version

SERVERS = ("mcp", "console")  # each has flags and help of its own
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "y": 366 * 86400}


class _Address(argparse.Action):
    """Keeps each API's address as an option of its own, `base_url NAME`.

    In one list, those after the command would replace those before it.
    """

    def __call__(
        self, _: object, options: argparse.Namespace, text: object, flag: object = None
    ) -> None:
        named = re.fullmatch(r"([\w-]+)=(.*)", str(text), re.DOTALL)
        name, url = named.groups() if named else ("", text)
        setattr(options, f"base_url {name}", url)


def addresses(options: argparse.Namespace) -> dict[str, str]:
    """Returns what `--base-url` gave, by the API's name, or by "" if it named none."""
    keys = (key for key in vars(options) if key.startswith("base_url "))
    return {key.partition(" ")[2]: vars(options)[key] for key in keys}


def parse(
    package: str, argv: Sequence[str] | None
) -> tuple[argparse.Namespace, list[str]]:
    """The options, and the arguments that are left for a server to read."""
    options, rest = _parser(package).parse_known_args(argv)
    # Before Python 3.12, argparse misses an optional positional that follows a flag.
    if options.command == "call" and options.arguments is None and rest:
        options.arguments = None if rest[0].startswith("--") else rest.pop(0)
    while options.command == "resolve" and rest and not rest[0].startswith("-"):
        options.ids.append(rest.pop(0))
    if rest and options.command not in SERVERS:
        options.refuse(f"unrecognized arguments: {printable(' '.join(rest))}")
    return options, rest


def context_of(options: argparse.Namespace) -> dict[str, Any]:
    context: dict[str, Any] = {}
    for entry in getattr(options, "context", ()):
        name, equals, text = entry.partition("=")
        if not equals or not name:
            raise ConfigurationError("Write --context as NAME=VALUE or NAME:=JSON.")
        try:
            context[name.removesuffix(":")] = (
                json.loads(text, parse_float=to_float) if name.endswith(":") else text
            )
        except ValueError as error:
            raise ConfigurationError(f"--context {name}= needs JSON: {error}") from None
    return context


def _parser(package: str) -> argparse.ArgumentParser:
    variable = package.upper()
    # Suppressed defaults let these flags stand before or after the command.
    ledger = argparse.ArgumentParser(add_help=False, argument_default=argparse.SUPPRESS)
    ledger.add_argument(
        "--ledger", help=f"SQLite path or postgresql:// URL (or {variable}_LEDGER)"
    )
    ledger.add_argument(
        "--retention",
        type=_duration,
        metavar="AGE",
        help="keep new records this long, like 90d or 7y; the ledger remembers it",
    )
    who = argparse.ArgumentParser(add_help=False, argument_default=argparse.SUPPRESS)
    who.add_argument("--principal", help="whom the agent acts for")
    who.add_argument("--scope", help="the unit of intent, such as a ticket")
    api = argparse.ArgumentParser(add_help=False, argument_default=argparse.SUPPRESS)
    api.add_argument(
        "--base-url",
        action=_Address,
        metavar="[NAME=]URL",
        help=f"the API's address (or {variable}_BASE_URL); with several APIs, NAME=URL "
        f"for each (or {variable}_<NAME>_BASE_URL)",
    )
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
    version = f"{package} runtime {runtime_version()}"
    parser.add_argument("--version", action="version", version=version)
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
            add_help=name not in SERVERS,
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
    command("console", "Serve the web console.", ledger, api)

    waiting = command("approvals", "Show the calls that wait for a person.", ledger)
    waiting.add_argument(
        "--approved", action="store_true", help="those approved and not yet used"
    )
    approve = command("approve", "Let a waiting call run once.", ledger)
    deny = command("deny", "Refuse a waiting call. The model is told why.", ledger)
    wait = command("wait", "Wait until a call is approved or denied.", ledger)
    wait.epilog = "Exit status: 0 approved, 1 denied, 3 not answered in time."
    wait.add_argument("--timeout", type=_seconds, metavar="SECONDS")
    show = command("show", "Show an approval, an operation or a record whole.", ledger)

    pause = command("pause", "Stop writes, in every process.", ledger)
    resume = command("resume", "Let paused writes go on.", ledger)
    for switch in (pause, resume):
        switch.add_argument("tool", nargs="?", help="one write tool; without it, all")
    pauses = command("pauses", "Show what is paused.", ledger)

    resolve = command("resolve", "List or settle writes of unknown outcome.", ledger)
    resolve.add_argument("ids", nargs="*", metavar="ID", help="without any, list them")
    resolve.add_argument("--all", action="store_true", help="settle all that it lists")
    resolve.add_argument("--tool", help="list, or settle with --all, only this tool's")
    finding = resolve.add_mutually_exclusive_group()
    for flag, value, meaning in (
        ("--happened", True, "it took effect: a repeat is a replay"),
        ("--not-happened", False, "it had no effect: a repeat is sent"),
    ):
        finding.add_argument(
            flag, dest="happened", action="store_const", const=value, help=meaning
        )
    reconcile = command(
        "reconcile", "Ask the API about writes of unknown outcome.", ledger, api
    )
    undo = command("undo", "Reverse a write with the tool that undoes it.", ledger, api)
    undo.add_argument("id", help="of the operation, as `trace --full` shows it")

    ready = command("ready", "Check what a write needs. It calls no API.", ledger, api)
    ready.epilog = "Exit status: 0 ready, 1 not ready."
    ready.add_argument(
        "--per-user", action="store_true", help="each user brings a credential"
    )
    erase = command("erase", "Remove one person's data from the ledger.", ledger)
    erase.add_argument("--principal", default=argparse.SUPPRESS, help="their name")
    erase.add_argument(
        "--context",
        action="append",
        default=argparse.SUPPRESS,
        metavar="NAME=VALUE",
        help="or a context value that all their calls had",
    )

    trace = command("trace", "Show the trail of calls.", ledger, who)
    trace.add_argument(
        "--about", metavar="VALUE", help="an argument, context value or result's id"
    )
    trace.add_argument("--tool")
    trace.add_argument("--outcome", help="ok, replayed, an error code, …")
    trace.add_argument("--operation", metavar="ID")
    trace.add_argument("--since", type=moment, help="an age like 2h, or an ISO time")
    trace.add_argument("--before", metavar="ID", help="only records older than this")
    trace.add_argument("--limit", type=int, help="the newest N (a table shows 100)")

    for about_one in (approve, deny, wait, show):
        about_one.add_argument("id")
    for act in (approve, deny, pause, resume, resolve, reconcile, undo, erase):
        act.add_argument("--by", help="your name in the trail (default: your login)")
        act.add_argument("--reason", metavar="TEXT", help="why, for the trail")
    for report in (waiting, show, pauses, resolve, reconcile, trace):
        report.add_argument("--json", action="store_true", help="print JSON Lines")
    for report in (waiting, resolve, trace):
        report.add_argument("--full", action="store_true", help="shorten nothing")
    return parser


def _seconds(text: str) -> float:
    if not re.fullmatch(r"\d{1,9}(\.\d+)?", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds")
    return float(text)


def _duration(text: str) -> float:
    # Whoever writes "30" or "6m" means days or months, and would lose the trail.
    if found := re.fullmatch(r"([1-9]\d{0,9})([shdy])|([1-9]\d{4,9})", text):
        return int(found[1] or found[3]) * _UNITS[found[2] or "s"]
    raise argparse.ArgumentTypeError(f"{text!r} is not an age like 12h, 90d or 7y")


def moment(text: str) -> datetime:
    if age := re.fullmatch(r"(\d{1,5})([smhd])", text):
        return datetime.now(UTC) - timedelta(seconds=int(age[1]) * _UNITS[age[2]])
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        message = f"{text!r} is neither an age like 2h nor a time like 2026-01-31T09:00"
        raise argparse.ArgumentTypeError(message) from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)
