"""What an HTTP method promises."""

SAFE = frozenset({"GET", "HEAD", "OPTIONS", "QUERY", "TRACE"})
# A search may be a POST, but only its author can say so.
MAY_READ = SAFE | {"POST"}
BODILESS = frozenset({"GET", "HEAD"})
# Each gives its URL a state, which the next of them may take away.
SET_STATE = frozenset({"DELETE", "PATCH", "PUT"})
