"""The facts of `policy.py`, served in the forms that real APIs give them."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta, timezone
from decimal import Decimal
from functools import reduce

import httpx2

from tests.support.packages import obj, one_operation, parameter

URL = "http://127.0.0.1:1"


@dataclass(frozen=True)
class Money:
    type: str
    spell: Callable
    read: Callable
    number: str = "{}"  # the expression that makes a number of one


MONEY = {
    "cents": Money("integer", lambda d: int(d * 100), lambda n: Decimal(n) / 100),
    "decimal": Money("number", float, Decimal),
    "text": Money("string", lambda d: f"{d:.2f}", Decimal, "double({})"),
}


@dataclass(frozen=True)
class Page:
    """One page of a list, with everything that some API says about it."""

    at: int
    size: int
    count: int
    first: int
    last_id: str | None
    url: str | None

    def sign(self, name):
        end, index = self.at + self.size, self.at // self.size
        more = end < self.count
        return {
            "more": more,
            "last": not more,
            "count": self.count,
            "pages": -(-self.count // self.size),
            "at": self.at,
            "size": self.size,
            "page": index + self.first,
            "next_page": index + self.first + 1 if more else None,
            "token": f"t{end}" if more else None,
            "token_or_blank": f"t{end}" if more else "",
            "token_always": f"t{end}",
            "last_id": self.last_id,
            "url": self.url if more else None,
            "link": f'<{self.url}>; rel="next"' if more else None,
        }[name]


SIGN_TYPES = dict.fromkeys(("more", "last"), "boolean") | dict.fromkeys(
    ("count", "pages", "at", "size", "page", "next_page"), "integer"
)


@dataclass(frozen=True)
class Paging:
    """`signs` says what each field of a reply holds. A colon marks a header."""

    kind: str
    argument: str
    size: str
    items: str
    signs: str = ""

    @property
    def fields(self):
        return dict(pair.split("=") for pair in self.signs.split())


PAGING = {
    "stripe": Paging("id", "starting_after", "limit", "data", "has_more=more"),
    "openai": Paging("id", "after", "limit", "data", "has_more=more last_id=last_id"),
    "shopify": Paging("id", "since_id", "limit", "refunds"),
    "google": Paging("token", "pageToken", "pageSize", "items", "nextPageToken=token"),
    "square": Paging("token", "cursor", "limit", "refunds", "cursor=token"),
    "aws": Paging("token", "NextToken", "MaxResults", "Refunds", "NextToken=token"),
    "s3": Paging(
        "token", "Marker", "MaxItems", "Contents", "NextMarker=token IsTruncated=more"
    ),
    "slack": Paging(
        "token",
        "cursor",
        "limit",
        "refunds",
        "response_metadata/next_cursor=token_or_blank",
    ),
    "notion": Paging(
        "token",
        "start_cursor",
        "page_size",
        "results",
        "next_cursor=token has_more=more",
    ),
    "hubspot": Paging("token", "after", "limit", "results", "paging/next/after=token"),
    "zendesk": Paging(
        "token",
        "page[after]",
        "page[size]",
        "refunds",
        "meta/has_more=more meta/after_cursor=token_always",
    ),
    "odata": Paging("token", "$skiptoken", "$top", "value", "@odata.nextLink=url"),
    "github": Paging("page1", "page", "per_page", "", ":link=link"),
    "gitea": Paging("page1", "page", "limit", "", ":x-total-count=count"),
    "gitlab": Paging("page1", "page", "per_page", "", ":x-next-page=next_page"),
    "xero": Paging("page1", "page", "pageSize", "Refunds"),
    "django": Paging("page1", "page", "page_size", "results", "count=count next=url"),
    "laravel": Paging(
        "page1",
        "page",
        "per_page",
        "data",
        "meta/current_page=page meta/last_page=pages",
    ),
    "spring": Paging(
        "page0", "page", "size", "content", "number=page totalPages=pages last=last"
    ),
    "hal": Paging("page0", "page", "size", "_embedded/refunds", "_links/next/href=url"),
    "from_zero": Paging("page0", "page", "per_page", ""),
    "jira": Paging(
        "offset",
        "startAt",
        "maxResults",
        "values",
        "startAt=at maxResults=size total=count isLast=last",
    ),
    "mailchimp": Paging("offset", "offset", "count", "refunds", "total_items=count"),
    "json_api": Paging(
        "offset", "page[offset]", "page[limit]", "data", "links/next=url"
    ),
    "bare_offset": Paging("offset", "skip", "take", ""),
}

PAGE = "<!doctype html><title>Sign in</title>"
NO_DELAY = {"retry-after": "0"}
# What may stand in place of a reply, given the JSON that it would have had.
SPOILED = {
    "web page": lambda _: httpx2.Response(200, html=PAGE),
    "mislabelled page": lambda _: _json(PAGE),
    "cut": lambda text: _json(text[: len(text) // 2]),
    "empty": lambda _: _json(""),
    "null": lambda _: _json("null"),
    "error in a 200": lambda _: _json('{"error": "Session expired"}'),
    "errors in a 200": lambda _: _json('{"errors": [{"message": "Try later"}]}'),
    "error and nulls": lambda text: _json(_emptied(text, None, errors=["Timed out"])),
    "failure and no items": lambda text: _json(_emptied(text, [], success=False)),
    "redirect": lambda _: httpx2.Response(302, headers={"location": "/login"}),
    "401": lambda _: httpx2.Response(401, json={}),
    "403": lambda _: httpx2.Response(403, json=[]),
    "400": lambda _: httpx2.Response(400, json={"message": "Bad request"}),
    "429": lambda _: httpx2.Response(429, json=[], headers=NO_DELAY),
    "503": lambda _: httpx2.Response(503, html=PAGE, headers=NO_DELAY),
}
# What may stand in place of a write's reply, and leaves its outcome open.
UNCLEAR = ("web page", "mislabelled page", "redirect", "503")


def _json(text, headers=None):
    headers = {"content-type": "application/json"} | (headers or {})
    return httpx2.Response(200, content=text, headers=headers)


def _emptied(text, empty, **error):
    """Some APIs keep the fields of a reply when they fail, with nothing in them."""
    body = json.loads(text)
    fields = body if isinstance(body, dict) else {}
    lists = [name for name, value in fields.items() if isinstance(value, list)]
    return json.dumps(dict.fromkeys(lists, empty) | error)


def _nested(values, wrap=dict):
    """Turns {"a/b": 1} into {"a": {"b": 1}}, with `wrap` around each object."""
    if "" in values:
        return values[""]
    groups = {}
    for path, value in values.items():
        head, _, rest = path.partition("/")
        groups.setdefault(head, {})[rest] = value
    return wrap({name: _nested(group, wrap) for name, group in groups.items()})


def _array(**properties):
    return {"type": "array", "items": obj(**properties)}


def spec_of(forms):
    """One spec, with a set of routes for each pair of money and paging."""
    uuid = parameter("order", "path", {"type": "string", "format": "uuid"})
    time = {"type": "string", "format": "date-time"}

    def route(method, form, name, returns, query=(), body=None):
        return one_operation(
            f"{method} /{'/'.join(form)}/{{order}}/{name}",
            operationId="_".join((*form, name)),
            parameters=[uuid, *query],
            returns=returns,
            body=body,
        )["paths"]

    paths = []
    for form in forms:
        amount, paging = MONEY[form[0]].type, PAGING[form[1]]
        fields = {
            path: SIGN_TYPES.get(sign, "string")
            for path, sign in paging.fields.items()
            if path[0] != ":"
        }
        fields[paging.items] = _array(id="string", amount=amount, key="string")
        position = "string" if paging.kind in ("id", "token") else "integer"
        query = [
            parameter(paging.argument, schema={"type": position}),
            parameter(paging.size, schema={"type": "integer", "maximum": 100}),
        ]
        order = obj(
            id="string", customer="string", total=amount, returned=time, deadline=time
        )
        holds = obj(data=_array(active="boolean"), has_more="boolean")
        quote = obj(lines=_array(amount=amount, blocked="boolean"), has_more="boolean")
        body = obj(["amount"], amount=amount, reason="string", key="string")
        paths += [
            route("GET", form, "order", order),
            route("GET", form, "flags", _array(name="string")),
            route("GET", form, "holds", holds),
            route("GET", form, "quote", quote),
            route("GET", form, "past", _nested(fields, lambda p: obj(**p)), query),
            route("POST", form, "refund", obj(id="string"), body=body),
        ]
    return one_operation() | {"paths": reduce(dict.__or__, paths)}


class Shop:
    """The API for one history. It ignores the case of ids, and caps a page's size."""

    def __init__(self, chance, form, orders):
        self.chance, self.orders = chance, orders
        self.money, self.paging = MONEY[form[0]], PAGING[form[1]]
        self.cap = chance.choice((1, 2, 3, 5, 10, 100))
        self.usual_size = chance.choice((2, 4, 30))
        self.newest_first = form[1] != "shopify" and chance.random() < 0.5
        self.omits_nulls = chance.random() < 0.5
        self.spell_id = chance.choice((str.lower, str.upper))
        self.quote = None
        self.late = []
        self.expect()

    def expect(self, spoil=None, write="done", reply=None):
        """Plans one call. `spoil` is a route, which read of it, and how it fails."""
        self.spoil, self.write, self.reply = spoil, write, reply
        self.reads, self.received = Counter(), []
        self.spoiled, self.partial = None, False

    def finish_late_writes(self):
        while self.late:
            order, refund = self.late.pop()
            order.refunds.append(refund)

    def __call__(self, request):
        *_, id_, name = request.url.path.split("/")
        order = self.orders[id_.lower()]
        if request.method == "POST":
            return self._refund(order, json.loads(request.content, parse_float=Decimal))
        body, headers = getattr(self, f"_{name}")(order, request.url)
        self.reads[name] += 1
        if self.spoil and self.spoil[:2] == (name, self.reads[name]):
            self.spoiled = request.url
        if request.url == self.spoiled:
            return SPOILED[self.spoil[2]](json.dumps(body))
        return _json(json.dumps(body), headers)

    def _refund(self, order, body):
        amount = self.money.read(body["amount"])
        self.received.append(amount)
        refund = {"id": f"re_{body['key']}", "amount": amount, "key": body["key"]}
        if self.write == "done":
            order.refunds.append(refund)
        elif self.write == "late":
            self.late.append((order, refund))
        return SPOILED[self.reply]("") if self.reply else _json('{"id": "re"}')

    def _order(self, order, url):
        id_ = self.spell_id(url.path.split("/")[-2])
        total = self.money.spell(order.total)
        times = {"returned": order.returned, "deadline": order.deadline}
        spelt = {name: self.spell_time(time) for name, time in times.items()}
        return {"id": id_, "customer": order.customer, "total": total} | spelt, {}

    def spell_time(self, time):
        """The offset is arbitrary, but the same whenever that time is served."""
        minutes = (-480, -210, 0, 0, 60, 345, 780)[time.second % 7]
        local = time.astimezone(timezone(timedelta(minutes=minutes)))
        return local.isoformat().replace("+00:00", "Z")

    def _flags(self, order, _):
        return [] if order.risky else [{"name": "cleared"}], {}

    def _holds(self, order, _):
        more = len(order.holds) > self.cap
        self.partial |= more
        data = [{"active": active} for active in order.holds[: self.cap]]
        return {"data": data, "has_more": more}, {}

    def _quote(self, *_):
        lines = [self._priced(line) for line in self.quote.lines[: self.quote.shown]]
        return {"lines": lines, "has_more": len(lines) < len(self.quote.lines)}, {}

    def _priced(self, row):
        return row | {"amount": self.money.spell(row["amount"])}

    def _past(self, order, url):
        paging = self.paging
        rows = order.refunds[:: -1 if self.newest_first else 1]
        size = min(int(url.params.get(paging.size, self.usual_size)), self.cap)
        given, first = url.params.get(paging.argument), int(paging.kind == "page1")
        if given is None:
            at = 0
        elif paging.kind == "id":
            at = [row["id"] for row in rows].index(given) + 1
        elif paging.kind in ("token", "offset"):
            at = int(given.removeprefix("t"))
        else:
            at = max(int(given) - first, 0) * size
        shown = rows[at : at + size]
        onward = {"token": f"t{at + size}", "offset": at + size}.get(
            paging.kind, at // size + first + 1
        )
        next_url = str(url.copy_set_param(paging.argument, onward))
        last_id = shown[-1]["id"] if shown else None
        page = Page(at, size, len(rows), first, last_id, next_url)
        body, headers = {paging.items: [self._priced(row) for row in shown]}, {}
        for path, sign in paging.fields.items():
            value = page.sign(sign)
            if value is None and self.omits_nulls:
                continue
            if path[0] == ":":
                headers[path[1:]] = "" if value is None else str(value)
            else:
                body[path] = value
        return _nested(body), headers
