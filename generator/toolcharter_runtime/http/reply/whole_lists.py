"""Tells whether a guard has all of a list, and reads one to a proven end."""

import json
import re
from typing import Any

from ...contract import JsonObject, Paging, page_names
from ...contract.page_names import LISTS, TOKEN, folded
from . import page_claims, paging
from .expectations import holds_error
from .page_claims import ID, LISTINGS, VAGUE, Claims, claims_of, is_record, largest
from .paging import Page

_DEEPEST = 32
_AMOUNT = re.compile("amount|total|price|cost|cents", re.IGNORECASE)


class Incomplete(ValueError):
    """The end of a list cannot be reached, or cannot be proven."""


def says_more(page: Page, *, is_paged: bool = False) -> bool:
    """Returns whether the reply says that it is one page of several."""
    if not page.lengths:  # A page may leave an empty list out, or hold a map.
        is_page = isinstance(page.body, dict) and not is_record(page.body)
        return is_page and page_claims.leads_on(page.body)
    claims = claims_of(page)
    lengths = {path[-1] if path else "data": n for path, n in page.lengths.items()}
    usual = [n for name, n in lengths.items() if name in LISTS and n]
    length = max(usual or page.lengths.values())
    if claims.more or claims.gave_up:
        return True
    if (largest(claims.total, claims.item_count) or 0) > length:
        return True
    if claims.more is False:
        return False
    if claims.url or claims.token or (claims.page_count or 0) > 1:
        return True
    is_listing = is_paged or not LISTINGS.isdisjoint(lengths)
    likely = largest(claims.likely_total, claims.likely_count, claims.named_total)
    if (is_listing or claims.looks_paged) and (likely or 0) > length:
        return True
    is_all = length in (0, claims.total, claims.likely_total)
    return bool((is_listing or usual) and claims.likely_token and not is_all)


def says_end(page: Page) -> bool:
    """Returns whether a reply that does not say more also says that there is none."""
    claims = claims_of(page)
    counts = (claims.total, claims.likely_total, claims.page_count)
    is_counted = any(count is not None for count in counts)
    is_empty = not any(page.lengths.values())
    return claims.more is False or claims.has_null_link or is_counted or is_empty


def without_partial_lists(value: Any, stand_in: object, untrimmed: Any = None) -> Any:
    """Returns a copy with `stand_in` for each inner list that says it has more.

    A Stripe charge holds the first page of its refunds in this way. If `value` was
    trimmed from a reply, `untrimmed` is that reply, which still has the signs.
    """

    def copied(part: Any, whole: Any, depth: int) -> Any:
        if depth > _DEEPEST or not isinstance(part, dict | list):
            return part
        if isinstance(part, list):
            is_same = isinstance(whole, list) and len(whole) == len(part)
            pairs = zip(part, whole if is_same else part, strict=True)
            return [copied(*pair, depth + 1) for pair in pairs]
        whole = whole if isinstance(whole, dict) else part
        partial = page_claims.partial_lists(whole)
        return {
            k: stand_in if k in partial else copied(v, whole.get(k), depth + 1)
            for k, v in part.items()
        }

    return copied(value, untrimmed, 0)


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
        self._page_count: int | None = None
        self._was_promised = False  # The page before said that more follows.
        self._has_links = False
        self._is_unnumbered = False  # The first page may be number 0 or number 1.

    @property
    def has_reached_total(self) -> bool:
        """Returns whether it has as many items as the API's total says."""
        total = self._likely_total if self._total is None else self._total
        return len(self.items) == total

    def add(self, page: Page) -> JsonObject | None:
        """Returns the next page's arguments, or None at the end. Raises Incomplete."""
        claims = claims_of(page)
        rows = self._rows(page, claims)
        if not rows and _has_failed(page.body, self._path):
            raise Incomplete("A page holds an error in place of its items.")
        if claims.gave_up:
            raise Incomplete("A page says that the API left some items out.")
        self._was_promised = bool(claims.more or claims.url or claims.token)
        self._page_count = largest(self._page_count, claims.page_count)
        # A total that shrinks means that items moved between pages, and were missed.
        self._total = largest(self._total, claims.total)
        self._likely_total = largest(self._likely_total, claims.likely_total)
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

    def _rows(self, page: Page, claims: Claims) -> list[Any]:
        """Some APIs write an empty list as null, leave it out, or answer 204."""
        body = page.body
        if body is None and not self._was_promised:
            return []
        for key in self._path:
            if not isinstance(body, dict):
                raise Incomplete("A page holds no list of items.")
            if body.get(key) is None and (key in body or self._may_omit(page, claims)):
                return []
            body = body.get(key)
        if not isinstance(body, list):
            raise Incomplete("A page holds no list of items.")
        return body

    def _may_omit(self, page: Page, claims: Claims) -> bool:
        """Returns whether a page that lacks its list is empty, and not a fault.

        APIs that page by `nextPageToken` are built on protobuf, which omits empty
        lists. A bare `{}` after some items is still more likely to be a fault.
        """
        if 0 in (claims.total, claims.likely_total, claims.item_count):
            return True
        source = page.tool["output"].get("paging", {"source": []}).get("source", [])
        if list(map(folded, source)) != ["nextpagetoken"]:
            return False
        if not page.body:
            return not self.items
        return all(
            name in ("kind", "etag", *source) or (type(value) is int and not value)
            for name, value in page.body.items()
        )

    def _after_first_page_again(
        self, page: Page, claims: Claims, rows: list[Any]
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
            or largest(self._total, self._likely_total)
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
        self, page: Page, claims: Claims, rows: list[Any], new: int
    ) -> JsonObject | None:
        rule = page.tool["output"].get("paging")
        # A scan may repeat items, and then still says where it goes on.
        if rows and not new and not (claims.url or claims.token or claims.more):
            # Past the end, some APIs repeat their last page, which is then a short one.
            is_short = rows == self._pages[-2] and len(rows) < len(self._pages[0])
            if is_short or self.has_reached_total:
                return None
            raise Incomplete("The API answered with items that it had given before.")
        if claims.more is False:
            return None
        if claims.url and (changes := paging.changes_from_link(page, claims.url)):
            self._has_links = True
            return changes
        if rule and rule["kind"] == "cursor":
            return self._by_cursor(page, rule, claims, rows)
        # Where pages are counted, a bare `offset` only echoes the request.
        token = claims.token or (claims.likely_token if rows and not rule else None)
        says_more = bool(claims.more or claims.url or claims.token)
        if not says_more and (claims.has_null_link or self._is_last(rule)):
            return None
        says_more |= (claims.page_count or 0) > len(self._pages) and not self._has_links
        if not (says_more or token) and (self._has_links or not rows):
            return None
        # A filter may have emptied a page in the middle.
        if rule and (rows or (rule["kind"] == "page" and self.items)):
            if len(self._asked) == 1:
                self._is_unnumbered = _first_number(page, rule, claims) is None
            return self._counted(page, claims, rows)
        taken_by = TOKEN if claims.token else VAGUE
        takers = [name for name in _arguments(page) if taken_by.fullmatch(folded(name))]
        if token and len(takers) == 1:
            self._has_links = True
            return _fitted(page, takers[0], token)
        if says_more or (token and self._has_links):
            raise Incomplete("The API has a next page that cannot be asked for.")
        if self._is_paged:
            raise Incomplete("Nothing shows that this page is the last. Give `paging`.")
        return None

    def _is_last(self, rule: Paging | None) -> bool:
        """A count that has been passed is wrong, so it proves no end."""
        has_all_pages = len(self._pages) == self._page_count
        if self._total is None and self._page_count is not None:
            return has_all_pages
        # A total may be capped or count one page, so a full page is not the last.
        is_short = len(self._pages[-1]) < len(self._pages[0])
        return self.has_reached_total and (has_all_pages or is_short or not rule)

    def _by_cursor(
        self, page: Page, rule: Paging, claims: Claims, rows: list[Any]
    ) -> JsonObject | None:
        source = rule.get("source", [])
        cursor = paging.value_at(page, source)
        sent = page.arguments.get(rule["argument"])
        is_last_id = source[: len(self._path)] == self._path
        if is_last_id and not claims.more and self._is_last(rule):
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

    def _counted(self, page: Page, claims: Claims, rows: list[Any]) -> JsonObject:
        """A short page proves nothing, since a server may cap the size."""
        rule = page.tool["output"]["paging"]
        current = page.arguments.get(rule["argument"])
        if current is None:
            current = _first_number(page, rule, claims) or 0
        step = 1 if rule["kind"] == "page" else len(rows)
        return _fitted(page, rule["argument"], int(current) + step)

    def _check_count(self, claims: Claims) -> None:
        expected = largest(self._total, claims.item_count)
        if self._total is None and claims.more is not False:
            expected = largest(expected, claims.likely_count)
            if self._likely_total not in map(_money_in, [self.items, *self._pages]):
                expected = largest(expected, self._likely_total)
        if (
            self._total is not None
            and len(self.items) > self._total
            and not self._by_id
        ):
            raise Incomplete("The pages overlap, and their items have no ids.")
        if len(self.items) < (expected or 0):
            message = f"The API gave {len(self.items)} of {expected} items."
            raise Incomplete(message)


def _money_in(rows: list[Any]) -> int | None:
    """Returns the sum of the items' amounts, which a bare `total` may be."""
    records = [row for row in rows if isinstance(row, dict)]
    names = (k for row in records for k, v in row.items() if type(v) is int)
    if (name := next(filter(_AMOUNT.search, names), None)) is None:
        return None
    return sum(row[name] for row in records if type(row.get(name)) is int)


def _has_failed(body: Any, path: list[str]) -> bool:
    """A record that holds the list may tell of an error of its own."""
    if not isinstance(body, dict) or is_record(body):
        return False
    return holds_error({k: v for k, v in body.items() if [k] != path[:1]})


def _first_number(page: Page, rule: Paging, claims: Claims) -> int | None:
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
    name = next((key for key in rows[0] if ID.fullmatch(folded(key))), None)
    ids = [json.dumps(row.get(name)) for row in rows]
    return ids if "null" not in ids and len(set(ids)) == len(ids) else None
