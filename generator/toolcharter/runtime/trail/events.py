"""Tells the host, and its webhook, when a person is needed."""

from collections.abc import Callable
from typing import Any, TypeAlias

from ..contract import JsonObject

EventHook: TypeAlias = Callable[[JsonObject], Any]


class Events:
    def __init__(
        self,
        package: str,
        *,
        on_event: EventHook | None = None,
        webhook: str | None = None,
        webhook_secret: str | None = None,
        console_url: str | None = None,
    ) -> None:
        self._package = package

    def emit(self, type: str, **facts: Any) -> None:
        """Never blocks or raises."""

    def close(self) -> None:
        """Gives what is still to be delivered a moment."""
