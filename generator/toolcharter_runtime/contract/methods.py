"""What an HTTP method promises."""

import re

SAFE = frozenset({"GET", "HEAD", "OPTIONS", "QUERY", "TRACE"})
# A search may be a POST, but only its author can say so.
MAY_READ = SAFE | {"POST"}
BODILESS = frozenset({"GET", "HEAD"})
# Each of these sets the state of its URL, so a later one may undo an earlier one.
SET_STATE = frozenset({"DELETE", "PATCH", "PUT"})
# A plural after a record's id names a collection, unless it is one of these words.
_ON_ONE_RECORD = re.compile(
    r".*\}(.*[^s/]|.*(ss|us|actions|settings|preferences|options|details|commands"
    r"|properties|attributes|permissions|flags|alias))?",
    re.IGNORECASE,
)
# Without an id, the path may name the caller's own record, or say what it does.
_ON_ITS_OWN_RECORD = re.compile(
    r"(?i:.*/(me|settings|preferences|profile|config|configuration)(/[^/]*[^s/])?)"
    r"|.*[/.:](?i:set|update|edit|enable|disable|toggle)([A-Z_-][^/]*)?"
)


def may_set_state(method: str, path: str) -> bool:
    """Returns whether a write may change one record, rather than add to a list."""
    bare = path.rstrip("/").removesuffix(".json")
    is_on_record = method == "POST" and bool(
        _ON_ONE_RECORD.fullmatch(bare) or _ON_ITS_OWN_RECORD.fullmatch(bare)
    )
    return method in SET_STATE or is_on_record
