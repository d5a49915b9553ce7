"""The reads that the package makes for itself, with the caller's credentials."""

import itertools
import time

from ..contract import JsonObject
from ..expressions import Unevaluable
from ..http.api import Exchange
from ..http.auth.credentials import Authorization
from ..http.request.building import Request, build_request
from ..results import failure
from ..trail.record import LookupRecord, milliseconds_since
from .charter import Read
from .journal import Journal
from .sending import with_retries
from .session import Session

MOST_REQUESTS = 100  # for one call, pages and retries included


class Reader:
    def __init__(
        self,
        session: Session,
        journal: Journal,
        authorization: Authorization,
        context: JsonObject,
        deadline: float,
    ) -> None:
        self._shared = session.shared
        self._journal = journal
        self._authorization = authorization
        self._context = context
        self._deadline = deadline
        self._requests = itertools.count(1)  # which threads can share

    def request(self, read: Read, arguments: JsonObject) -> Request:
        """Raises Unevaluable for arguments that the operation would not take."""
        checked, fault, _ = read.checker.check(arguments)
        if fault:
            raise Unevaluable(
                f"{read.name} cannot be made: {fault['error']['message']}"
            )
        base_url = (
            self._shared.base_url
            or read.contract["request"].get("base_url")
            or self._shared.charter.contracts.get("base_url")
            or self._authorization.base_url
        )
        return build_request(read.contract, checked, self._context, base_url)

    async def send(self, read: Read, request: Request) -> Exchange:
        return await with_retries(
            self._shared.effects,
            read.contract,
            lambda: self._attempt(read, request),
            self._deadline,
        )

    async def _attempt(self, read: Read, request: Request) -> Exchange:
        if next(self._requests) > MOST_REQUESTS:
            cause = f"A call may make at most {MOST_REQUESTS} requests for its lookups."
            return Exchange("not_sent", failure("rule_unchecked", cause, ""))
        url = self._journal.fit_to_keep({"": request.url})[""]
        entry: LookupRecord = {"name": read.name, "method": request.method, "url": url}
        self._journal.record.setdefault("lookups", []).append(entry)
        started = time.monotonic()
        exchange = await self._shared.api.exchange(
            read.contract, request, self._authorization, self._deadline
        )
        if exchange.status is not None:
            entry["status"] = exchange.status
        entry["duration_ms"] = milliseconds_since(started)
        return exchange
