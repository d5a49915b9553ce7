"""What would make a write fail, found without calling any API."""

from collections.abc import Iterable, Iterator

from .. import expressions
from ..call.session import Session
from ..contract import ToolContract
from ..expressions import uses
from ..http.api import Api
from ..ledger import migrations
from ..ledger.database import LedgerError
from ..results import ConfigurationError
from .services import Services


def problems(services: Services) -> list[str]:
    tools = services.session.tools if services.session else {}
    contracts = list(tools.values()) or services.charter.contracts["tools"]
    apis = services.session.shared.apis.values() if services.session else ()
    return [*_of_ledger(services), *_of_connections(apis), *_of_expressions(contracts)]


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


def _of_connections(apis: Iterable[Api]) -> Iterator[str]:
    try:
        for api in apis:
            api.check_connections()
    except ConfigurationError as error:
        yield str(error)


def _of_expressions(tools: list[ToolContract]) -> Iterator[str]:
    from ..expressions import zones  # The parser is slow to import.

    sources: set[str] = set()
    for tool in tools:
        try:
            expressions.prepare(tool)
        except ConfigurationError as error:
            yield str(error)
            return
        if "variables" in tool:
            observed = uses.of_rules(tool.get("rules", []))
            sources |= uses.when_enforcing(tool) | uses.with_lookups(tool, observed)
    for zone in sorted({zone for each in sources for zone in zones.zones_in(each)}):
        if not zones.is_known(zone):
            yield (
                f"An expression needs a time zone, and this system lacks {zone}."
                " Install the system's tzdata package; pip's does not serve."
            )
