"""One package as the console holds it.

A package may have its own copy of the runtime, whose classes are not this runtime's.
"""

import logging
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from ...call.charter import Charter
from ...client import session_of
from ...ledger.trail_reports import TrailReports
from ...results import ConfigurationError
from ..bridge import Client
from .chart import Charts

_INDEX_WAIT = 10.0  # for indexes, before the console starts without them
_RETRY_AFTER = 600.0

log = logging.getLogger("toolcharter")


class Package:
    def __init__(self, tools: Client) -> None:
        session = session_of(tools)
        charter, ledger = session.shared.charter, session.shared.ledger
        self.name = session.package
        self.operator = tools.operator
        self.contracts = {tool["name"]: tool for tool in charter.contracts["tools"]}
        self.ledger = ledger
        self.reports = TrailReports(ledger, self.name)
        self.charts = Charts(self.reports, self.contracts)
        self.contracts_markdown = _contracts_markdown(charter)
        # A runtime that was copied before 0.2.0 has fewer controls.
        self.is_older = not hasattr(self.operator, "why_not_undo")
        self._index_again: float | None = 0.0

    def index(self, wait_limit: float = 0.0) -> None:
        """Have the trail's indexes built, unless they are or a try has just failed."""
        if self._index_again is not None and self._index_again <= time.monotonic():
            self._index_again = None
            builder = threading.Thread(target=self._build_indexes, daemon=True)
            builder.start()
            builder.join(wait_limit)

    def _build_indexes(self) -> None:
        try:
            self.reports.build_indexes()
        except OSError as error:
            self._index_again = time.monotonic() + _RETRY_AFTER
            log.warning(
                "The trail lacks indexes for now, so searches are short. %s", error
            )


def _contracts_markdown(charter: Charter) -> str:
    try:
        return _folder_of(charter).joinpath("CONTRACTS.md").read_text("utf-8")
    except OSError:  # a tool's page then shows the contract's JSON alone
        return ""


def _folder_of(charter: Charter) -> Path:
    if folder := getattr(charter, "folder", None):
        return Path(folder)
    # A runtime before 0.2.0 did not keep the folder, and was always copied into it.
    runtime = sys.modules[type(charter).__module__.rsplit(".", 2)[0]]
    return Path(runtime.__path__[0]).parent


def open_packages(clients: Sequence[Client]) -> dict[str, Package]:
    if not clients or not all(hasattr(each, "_session") for each in clients):
        raise ConfigurationError(
            "Give create_app one or more clients, as in create_app(Tools(), ...)."
        )
    packages: dict[str, Package] = {}
    for package in map(Package, clients):
        if packages.setdefault(package.name, package) is not package:
            raise ConfigurationError(
                f"Two clients are of {package.name}. Give one for each package: it "
                "shows the calls of every principal."
            )
    for package in packages.values():
        package.index(_INDEX_WAIT)
    return packages


def is_error(error: BaseException, kind: type[Exception]) -> bool:
    """`isinstance`, for the same class in any package's runtime."""
    return any(each.__name__ == kind.__name__ for each in type(error).__mro__)
