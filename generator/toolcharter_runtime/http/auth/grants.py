"""The tokens of one OAuth2 client, or of one user of it, as they change over time."""

import time
from typing import Any

_MAX_ENTRIES = 10_000
_REMEMBERED = 8  # This many earlier tokens are still redacted.


class Grant:
    def __init__(self, refresh_token: str | None) -> None:
        self.first_refresh_token = refresh_token
        self.refresh_token = refresh_token
        self.unsaved = False  # The host has yet to store the refresh token.
        self.uses_form = False  # The endpoint refused Basic auth, and took a form.
        self.tokens: tuple[str, ...] = ()
        self._access_token: str | None = None
        self._renew_at = 0.0
        # This lists the callers that wait to fetch a token, each with its process and
        # deadline. Unlike a lock, it works across threads, event loops and forks.
        self.queue: list[tuple[object, int, float]] = []

    def usable_token(self, refused: str | None) -> str | None:
        # This uses the wall clock, as the monotonic one stops while a machine sleeps.
        if self._access_token == refused or time.time() >= self._renew_at:
            return None
        return self._access_token

    def renew(self, access_token: str, lifetime: float) -> None:
        self._remember(access_token)
        self._access_token = access_token
        self._renew_at = time.time() + max(lifetime - 60, lifetime * 0.9)

    def rotate(self, refresh_token: str) -> None:
        self._remember(refresh_token)
        self.refresh_token, self.unsaved = refresh_token, True

    def _remember(self, token: str) -> None:
        current = [self.refresh_token] if self.refresh_token else []
        recent = [*self.tokens[-_REMEMBERED:], *current, token]
        self.tokens = tuple(reversed(dict.fromkeys(reversed(recent))))


class Grants:
    """A bounded map from a caller's secrets to its grant. The oldest are evicted."""

    def __init__(self) -> None:
        self._grants: dict[Any, Grant] = {}

    def setdefault(self, key: object, new: Grant) -> Grant:
        if len(self._grants) >= _MAX_ENTRIES and key not in self._grants:
            for old in list(self._grants)[: _MAX_ENTRIES // 10]:
                self._grants.pop(old, None)
        return self._grants.setdefault(key, new)
