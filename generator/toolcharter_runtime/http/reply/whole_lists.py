"""Whether a guard has all of a list, and how to read one to a proven end."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ...contract import JsonObject, Paging, page_names
from ...contract.page_names import MORE, NEXT, TOKEN, folded
from . import paging
from .expectations import says_failure
from .paging import Page

_ID = re.compile("id|uuid|guid|sid|gid")
_LAST = re.compile("(is)?last(page)?|endofstream")
_TOTAL = re.compile(
    "total(count|items|results|records|entries|elements|size|hits|rows)"
    "|(odata|item|items|record)count|numfound|nbhits|hydratotalitems"
)
# In a record these are fields of its own, and say nothing about pages.
_OWN = re.compile("total.*|.*count|next(id|start|key|number)?|cursor|marker|bookmark")
_POSITION = re.compile("offset|limit|skip|start(at)?|(per|current)?page(size|number)?")
_ENVELOPE = re.compile(
    "meta(data)?|pagination|paging|page(info)?|links|cursors|(result)?info|next"
    "|(response|list)metadata|additionaldata|pagecontext|pages"
)
_RANGE = re.compile(r"(?!bytes)(\w+[ =])?\d+-\d+/(\d+)")
_YES = ("true", "True", True)
_DEEPEST = 6


class Incomplete(ValueError):
    """The end of a list cannot be reached, or cannot be proven."""


class _Claims(NamedTuple):
    """What one page says about the rest of its list."""

    more: bool | None  # None: it has no flag.
    url: str | None
    token: Any  # It names the next page, in a form other than a URL.
    has_null_link: bool
    page_count: int | None
    this_page: int | None
    total: int | None  # of the items on all pages
    likely_total: int | None  # A cart has a `total` too.
    some_count: int | None  # This may count one page or all of them.
    has_position: bool


def says_more(page: Page, *, is_paged: bool = False) -> bool:
    """Whether the reply says that it is one page of several."""
    if not page.lengths:  # An empty page may leave its list out.
        names = page.body if isinstance(page.body, dict) else {}
        return any(folded(k) == "nextpagetoken" and v for k, v in names.items())
    claims, longest = _claims(page), max(page.lengths.values())
    if claims.more or (claims.total or 0) > longest:
        return True
    if claims.more is False:
        return False
    is_listing = is_paged or claims.has_position or ("data",) in page.lengths
    is_listing |= ("results",) in page.lengths or ("records",) in page.lengths
    likely = max(claims.likely_total or 0, claims.some_count or 0) if is_listing else 0
    has_pages = (claims.page_count or 0) > 1
    return bool(claims.url or claims.token or has_pages or likely > longest)


def says_end(page: Page) -> bool:
    """Whether a reply that does not say more also says that there is none."""
    claims = _claims(page)
    counts = (claims.total, claims.likely_total, claims.page_count)
    is_counted = any(count is not None for count in counts)
    is_empty = not any(page.lengths.values())
    return claims.more is False or claims.has_null_link or is_counted or is_empty


def without_partial_lists(value: Any, stand_in: object, depth: int = 0) -> Any:
    """Returns a copy with `stand_in` for each inner list that says it has more.

    A Stripe charge holds the first page of its refunds in this way.
    """
    if depth > _DEEPEST or not isinstance(value, dict | list):
        return value
    if isinstance(value, list):
        return [without_partial_lists(item, stand_in, depth + 1) for item in value]
    is_page = _is_inner_page(value)
    return {
        name: stand_in
        if isinstance(member, list) and (is_page or value.get(f"{name}@odata.nextLink"))
        else without_partial_lists(member, stand_in, depth + 1)
        for name, member in value.items()
    }


def _is_inner_page(value: JsonObject) -> bool:
    """Only sure signs count here, since a cart has a list and a total too."""
    lengths = {k: len(each) for k, each in value.items() if isinstance(each, list)}
    if not lengths:
        return False
    fields = list(_fields(value, 0))
    if any(MORE.fullmatch(name) and flag is True for name, flag in fields):
        return True
    # A page that says that it is the last may still name a cursor.
    if any(_ID.fullmatch(folded(name)) for name in value) or _flagged(fields) is False:
        return False
    is_listing = not lengths.keys().isdisjoint(("data", "results", "nodes", "edges"))
    is_listing |= any(_POSITION.fullmatch(name) for name, _ in fields)
    for name, member in fields:
        if NEXT.fullmatch(name) and "?" in (paging.as_url(member) or ""):
            return True
        if is_listing and NEXT.fullmatch(name) and _leads_on(member):
            return True
        is_total = is_listing and (name == "total" or _TOTAL.fullmatch(name))
        if is_total and (paging.as_count(member) or 0) > max(lengths.values()):
            return True
    return False


def with_lists_as(value: Any, stand_in: object) -> Any:
    """Returns a copy with `stand_in` for each list that is not within another."""
    if isinstance(value, dict):
        return {name: with_lists_as(each, stand_in) for name, each in value.items()}
    return stand_in if isinstance(value, list) else value


class WholeList:
    """Collects the items of one page after another."""

    def __init__(self, path: list[str], *, is_paged: bool) -> None:
        self.items: list[Any] = []
        self._path = path
        self._is_paged = is_paged
        self._by_id: dict[str, Any] = {}
        self._asked: list[JsonObject] = []
        self._pages: list[list[Any]] = []
        self._total: int | None = None
        self._likely_total: int | None = None
        self._has_links = False
        self._is_unnumbered = False  # The first page may be number 0 or number 1.

    def add(self, page: Page) -> JsonObject | None:
        """Returns the next page's arguments, or None at the end. Raises Incomplete."""
        claims = _claims(page)
        rows = self._rows(page.body, claims)
        if not rows and _has_failed(page.body, self._path):
            raise Incomplete("A page holds an error in place of its items.")
        # A total that shrinks means that items moved between pages, and were missed.
        self._total = _larger(self._total, claims.total)
        self._likely_total = _larger(self._likely_total, claims.likely_total)
        self._asked.append(page.arguments)
        changes = self._after_first_page_again(page, claims, rows) or self._onward(
            page, claims, rows, self._take(rows)
        )
        if changes is None:
            self._check_count(claims)
            return None
        if (arguments := page.arguments | changes) in self._asked:
            raise Incomplete("The pages lead round in a circle.")
        return arguments

    def _rows(self, body: Any, claims: _Claims) -> list[Any]:
        """Some APIs write an empty list as null, or leave it out."""
        for key in self._path:
            if not isinstance(body, dict):
                raise Incomplete("A page holds no list of items.")
            is_left_out = key not in body and 0 in (claims.total, claims.likely_total)
            if is_left_out or body.get(key, ...) is None:
                return []
            body = body.get(key)
        if not isinstance(body, list):
            raise Incomplete("A page holds no list of items.")
        return body

    def _after_first_page_again(
        self, page: Page, claims: _Claims, rows: list[Any]
    ) -> JsonObject | None:
        """Where numbering starts at 1, page 1 repeats the page that had no number."""
        if not self._is_unnumbered or len(self._pages) != 1:
            return None
        argument = page.tool["output"]["paging"]["argument"]
        if page.arguments[argument] in (0, "0"):  # It should not exist.
            if rows:
                raise Incomplete("Page numbers may start at 0. Give `paging.first`.")
            return _fitted(page, argument, 2)
        if len(self._asked) > 2:
            return None
        if not self._by_id.keys().isdisjoint(_ids(rows) or ()):
            self._take(rows)  # An item may have been added in between.
            del self._pages[0]
            return _fitted(page, argument, 2)
        # Had the first page said that it was the last, this one would not be read.
        if rows != self._pages[0] or claims.more is False:
            return None
        # Two pages can hold equal items. With a total, the list then ends short of it.
        is_sized = any(map(page_names.SIZE.search, page.arguments))
        is_sure = (
            any(row != rows[0] for row in rows)
            or (len(rows) == 1 and not (is_sized or claims.more))
            or _larger(self._total, self._likely_total)
        )
        return _fitted(page, argument, 2 if is_sure else 0)

    def _take(self, rows: list[Any]) -> int:
        """Keeps the items that no earlier page had, and returns how many they are."""
        self._pages.append(rows)
        if ids := _ids(rows):
            pairs = list(zip(ids, rows, strict=True))
            if any(self._by_id.get(key, row) != row for key, row in pairs):
                raise Incomplete("An item changed while the pages were read.")
            rows = [row for key, row in pairs if key not in self._by_id]
            self._by_id.update(pairs)
        self.items += rows
        return len(rows)

    def _onward(
        self, page: Page, claims: _Claims, rows: list[Any], new: int
    ) -> JsonObject | None:
        rule = page.tool["output"].get("paging")
        # A scan may repeat items, and then still says where it goes on.
        if rows and not new and not (claims.url or claims.token or claims.more):
            # Past the end, some APIs repeat their last page, which is then a short one.
            is_short = rows == self._pages[-2] and len(rows) < len(self._pages[0])
            if is_short:
                return None
            raise Incomplete("The API answered with items that it had given before.")
        if claims.more is False:
            return None
        if claims.url and (changes := paging.changes_from_link(page, claims.url)):
            self._has_links = True
            return changes
        if rule and rule["kind"] == "cursor":
            return self._by_cursor(page, rule, claims, rows)
        says_more = bool(claims.more or claims.url or claims.token)
        if not says_more and (self._has_links or claims.has_null_link or not rows):
            return None
        if not says_more and self._is_last(claims):
            return None
        if rule and rows:
            if len(self._asked) == 1:
                self._is_unnumbered = _first_number(page, rule, claims) is None
            return self._counted(page, claims, rows)
        takers = [name for name in _arguments(page) if TOKEN.fullmatch(folded(name))]
        if claims.token and len(takers) == 1:
            self._has_links = True
            return _fitted(page, takers[0], claims.token)
        if says_more or (claims.page_count or 0) > len(self._pages):
            raise Incomplete("The API has a next page that cannot be asked for.")
        if self._is_paged:
            raise Incomplete("Nothing shows that this page is the last. Give `paging`.")
        return None

    def _is_last(self, claims: _Claims) -> bool:
        if self._total is not None:
            return len(self.items) >= self._total
        if claims.page_count is not None:
            return len(self._pages) >= claims.page_count
        return len(self.items) == self._likely_total

    def _by_cursor(
        self, page: Page, rule: Paging, claims: _Claims, rows: list[Any]
    ) -> JsonObject | None:
        source = rule.get("source", [])
        cursor = paging.value_at(page, source)
        sent = page.arguments.get(rule["argument"])
        is_last_id = source[: len(self._path)] == self._path
        if is_last_id and not claims.more and self._is_last(claims):
            return None
        if not rows and not claims.more and (is_last_id or cursor == sent):
            return None
        if cursor in ((None, "") if is_last_id else (None, "", 0, "0")):
            if is_last_id or claims.more or claims.url or claims.token:
                raise Incomplete("The API has a next page, but gave no cursor for it.")
            return None
        if cursor == claims.url and not paging.takes_url(rule["argument"]):
            raise Incomplete("The API has a next page that cannot be asked for.")
        return _fitted(page, rule["argument"], cursor)

    def _counted(self, page: Page, claims: _Claims, rows: list[Any]) -> JsonObject:
        """A short page proves nothing, since a server may cap the size."""
        rule = page.tool["output"]["paging"]
        current = page.arguments.get(rule["argument"])
        if current is None:
            current = _first_number(page, rule, claims) or 0
        step = 1 if rule["kind"] == "page" else len(rows)
        return _fitted(page, rule["argument"], int(current) + step)

    def _check_count(self, claims: _Claims) -> None:
        expected = self._total
        if expected is None and claims.more is not False:
            expected = _larger(self._likely_total, claims.some_count)
        if (
            self._total is not None
            and len(self.items) > self._total
            and not self._by_id
        ):
            raise Incomplete("The pages overlap, and their items have no ids.")
        if len(self.items) < (expected or 0):
            message = f"The API gave {len(self.items)} of {expected} items."
            raise Incomplete(message)


def _has_failed(body: Any, path: list[str]) -> bool:
    """A record that holds the list may tell of an error of its own."""
    if not isinstance(body, dict) or any(_ID.fullmatch(folded(name)) for name in body):
        return False
    return any(says_failure(k, v) for k, v in body.items() if [k] != path[:1])


def _first_number(page: Page, rule: Paging, claims: _Claims) -> int | None:
    """Returns the position of a page that was asked for with none, if it is known."""
    if rule["kind"] == "offset" or rule["argument"] in page.arguments:
        return rule.get("first", 0)
    if claims.this_page in (0, 1):
        return claims.this_page
    return page_names.stated_first(_arguments(page).get(rule["argument"], {}))


def _arguments(page: Page) -> JsonObject:
    properties: JsonObject = page.tool["input_schema"].get("properties", {})
    return properties


def _fitted(page: Page, argument: str, value: Any) -> JsonObject:
    if changes := paging.fitted_changes(page.tool, {argument: value}):
        return changes
    raise Incomplete(f"The next page needs a value that '{argument}' does not take.")


def _ids(rows: list[Any]) -> list[str] | None:
    """Returns the id of each item, if they all have one of their own."""
    if not rows or not all(isinstance(row, dict) for row in rows):
        return None
    name = next((key for key in rows[0] if _ID.fullmatch(folded(key))), None)
    ids = [json.dumps(row.get(name)) for row in rows]
    return ids if "null" not in ids and len(set(ids)) == len(ids) else None


def _larger(first: int | None, second: int | None) -> int | None:
    return max((n for n in (first, second) if n is not None), default=None)


def _claims(page: Page) -> _Claims:
    body = page.body if isinstance(page.body, dict) else {}
    is_record = any(_ID.fullmatch(folded(name)) for name in body)
    if not is_record and len(holders := {path[:-1] for path in page.lengths}) == 1:
        body = (paging.value_at(page, list(holders.pop())) if body else {}) | body
    fields = list(_fields(body, 0))
    if is_record:
        fields = [(name, value) for name, value in fields if not _OWN.fullmatch(name)]
    for name, text in page.headers.items():
        if name.startswith(("x-", "pagination-", "total-")):
            plain = folded(re.sub("^(x-)?(wp-|ms-|pagination-)?", "", name))
            fields.append(("totalcount" if plain == "total" else plain, text))
    if counted := _RANGE.fullmatch(page.headers.get("content-range", "")):
        fields.append(("totalcount", counted[2]))
    has_rule = "paging" in page.tool["output"]
    signs = paging.signs_of(
        page if has_rule or not is_record else page._replace(body=None)
    )
    flagged = _flagged(fields)
    more = flagged if flagged or signs.more is None else signs.more

    def values(pattern: re.Pattern[str]) -> list[Any]:
        return [value for name, value in fields if pattern.fullmatch(name)]

    # A `cursor` beside a `next_cursor` is only an echo of the request.
    tokens = values(NEXT) or [
        value for value in values(TOKEN) if value not in page.arguments.values()
    ]
    counts = {name: paging.as_count(value) for name, value in fields}
    totals = (paging.as_count(value) for value in values(_TOTAL))
    return _Claims(
        more,
        signs.next_url,
        next((t for t in tokens if _leads_on(t)), None),
        signs.has_null_link,
        signs.page_count,
        signs.this_page,
        next((total for total in totals if total is not None), None),
        counts.get("total"),
        counts.get("count"),
        bool(values(_POSITION)),
    )


def _leads_on(token: Any) -> bool:
    if isinstance(token, dict):
        return any(map(_leads_on, token.values()))
    return token not in (None, "", 0, "0", -1, [])


def _fields(value: JsonObject, depth: int) -> Iterator[tuple[str, Any]]:
    """Yields the members of an object and of its envelopes, by their folded names."""
    for name, member in value.items():
        name = folded(name)
        if isinstance(member, dict) and _ENVELOPE.fullmatch(name) and depth < 3:
            yield from _fields(member, depth + 1)
            if name != "next":
                continue
        yield name, member


def _flagged(fields: Iterable[tuple[str, Any]]) -> bool | None:
    """Returns whether the flags among these fields say more, or None with no flag."""
    flags = []
    for name, value in fields:
        if MORE.fullmatch(name) and value in (*_YES, "false", "False", False):
            says_more = value in _YES
            # A search that is not incomplete may still have another page.
            flags += [says_more] if says_more or name != "incompleteresults" else []
        elif _LAST.fullmatch(name) and isinstance(value, bool):
            flags.append(not value)
    return any(flags) if flags else None
