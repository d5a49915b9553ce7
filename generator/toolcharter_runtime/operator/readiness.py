"""What would make a write fail, found without calling any API."""

import json
import re
from collections.abc import Iterator

from .. import expressions
from ..call.session import Session
from ..contract import ToolContract
from ..expressions import Bindings
from ..ledger import migrations
from ..ledger.database import LedgerError
from ..results import ConfigurationError
from .services import Services

# A call such as `now.getHours("Europe/Lisbon")`, in a contract's JSON.
_ZONE = re.compile(
    r"\.get(?:FullYear|Month|Date|DayOf\w+|Hours|Minutes|Seconds|Milliseconds)"
    r"""\(\s*(?:\\?["']([^"'\\]+)|[^)\s])"""
)
_ANY_ZONE = "America/New_York"  # It stands for a zone that is known only at run time.


def problems(services: Services) -> list[str]:
    tools = services.session.tools if services.session else {}
    contracts = list(tools.values()) or services.charter.contracts["tools"]
    return [*_of_ledger(services), *_of_expressions(contracts)]


def missing_credentials(session: Session) -> Iterator[str]:
    for api in session.shared.apis:
        try:
            session.keyring.of(api)
        except ConfigurationError as error:
            yield str(error)


def _of_ledger(services: Services) -> Iterator[str]:
    try:
        services.transact(migrations.check_rights, "durable")
    except LedgerError as error:
        yield str(error)


def _of_expressions(tools: list[ToolContract]) -> Iterator[str]:
    zones: set[str] = set()
    for tool in tools:
        try:
            expressions.prepare(tool)
        except ConfigurationError as error:
            yield str(error)
            return
        if "variables" in tool:
            zones.update(name or _ANY_ZONE for name in _ZONE.findall(json.dumps(tool)))
    for zone in sorted(zones):
        try:
            Bindings({}, {"zone": zone}).value("timestamp(0).getHours(zone)")
        except expressions.Unevaluable:
            yield (
                f"An expression needs a time zone, and this system lacks {zone}."
                " Install the system's tzdata package; pip's does not serve."
            )
