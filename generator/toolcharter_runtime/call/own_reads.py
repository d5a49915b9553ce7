"""The reads that the package makes for itself, with the caller's credentials."""

import itertools
import time
from collections.abc import Iterable
from typing import Any, NamedTuple

from ..contract import JsonObject
from ..expressions import Unevaluable
from ..http.api import Exchange
from ..http.auth.credentials import Authorization
from ..http.reply.cutting import list_lengths
from ..http.reply.expectations import fault_for_guard
from ..http.reply.paging import Page
from ..http.reply.receiving import RawReply
from ..http.reply.whole_lists import WholeList
from ..http.request.building import Request, build_request
from ..results import Failure, failure
from ..trail.record import LookupRecord, milliseconds_since
from . import outcomes
from .charter import Read
from .facts import Unavailable, exact_data
from .journal import Journal
from .sending import with_retries
from .session import Session

MOST_REQUESTS = 100  # for one call, pages and retries included
# Some APIs refuse the page after their last with one of these statuses.
_PAST_THE_END = (400, 404, 416, 422)


class Fetched(NamedTuple):
    """What a read gave, once its body is known to be what the spec promised."""

    reply: RawReply  # the last one
    page: Page
    items: list[Any] | None = None  # those of every page, under `all_pages`


class Reader:
    def __init__(
        self,
        session: Session,
        journal: Journal,
        authorization: Authorization,
        context: JsonObject,
        deadline: float,
    ) -> None:
        self._session = session
        self._shared = session.shared
        self._journal = journal
        self._api = session.shared.charter.tools[journal.record["tool"]].api
        self._base_url = authorization.base_url
        self._granted: dict[str, Authorization | Failure] = {self._api: authorization}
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
        return build_request(read.contract, checked, self._context, self._address(read))

    async def authorize(self, reads: Iterable[Read]) -> None:
        """Fetches the credentials of other APIs that these reads go to, once each."""
        for read in reads:
            if read.api in self._granted:
                continue
            timeout = self._deadline - time.monotonic()
            granted = await self._session.authorize(
                read.api, self._address(read), timeout
            )
            self._granted[read.api] = granted
            if not isinstance(granted, dict):
                self._journal.also_redact(granted.redact)

    def _address(self, read: Read) -> str:
        fallback = self._base_url if read.api == self._api else None
        return self._shared.apis[read.api].address_for(read.contract, fallback)

    async def fetch(
        self, read: Read, arguments: JsonObject, request: Request
    ) -> Fetched | Exchange:
        """Returns the exchange if the first request fails. Raises `Unavailable`."""
        declared = read.declared
        is_paged = declared.get("paged", False)
        whole = WholeList(declared.get("items", []), is_paged=is_paged)
        last: Fetched | None = None
        while True:
            exchange = await self._send(read, request)
            if isinstance(reply := exchange.answer, dict):
                if last is None:
                    return exchange
                if whole.has_reached_total and exchange.status in _PAST_THE_END:
                    return last
                error = reply["error"]
                raise Unavailable(error["message"], outcomes.rule_unchecked(error))
            if fault := fault_for_guard(read.contract, reply):
                raise Unavailable(fault)
            try:
                body, url = exact_data(reply), request.url
                lengths = list_lengths(body)
                page = Page(
                    read.contract, arguments, url, reply.headers, body, lengths, {}
                )
                if not declared.get("all_pages"):
                    return Fetched(reply, page)
                following, last = whole.add(page), Fetched(reply, page, whole.items)
                if following is None:
                    return last
                arguments, request = following, self.request(read, following)
            except (ValueError, Unevaluable) as cause:
                raise Unavailable(cause) from None

    async def _send(self, read: Read, request: Request) -> Exchange:
        await self.authorize([read])
        if isinstance(granted := self._granted[read.api], dict):
            return Exchange("not_sent", granted)
        return await with_retries(
            self._shared.effects,
            read.contract,
            lambda: self._attempt(read, request, granted),
            self._deadline,
        )

    async def _attempt(
        self, read: Read, request: Request, granted: Authorization
    ) -> Exchange:
        if next(self._requests) > MOST_REQUESTS:
            cause = f"A call may make at most {MOST_REQUESTS} requests for its lookups."
            return Exchange("not_sent", failure("rule_unchecked", cause, ""))
        url = self._journal.fit_to_keep({"": request.url})[""]
        entry: LookupRecord = {"name": read.name, "method": request.method, "url": url}
        self._journal.record.setdefault("lookups", []).append(entry)
        started = time.monotonic()
        exchange = await self._shared.apis[read.api].exchange(
            read.contract, request, granted, self._deadline
        )
        if exchange.status is not None:
            entry["status"] = exchange.status
        entry["duration_ms"] = milliseconds_since(started)
        return exchange
