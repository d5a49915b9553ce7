"""Checks of the host's settings. A mistake raises at once, with its remedy."""

import math
from collections.abc import Callable, Iterable
from typing import Any

from ..http.request.building import check_base_url
from ..results import ConfigurationError
from .charter import Charter


def base_urls(charter: Charter, given: str | None) -> dict[str, str]:
    """The host's address outranks an operation's own, so nothing escapes a sandbox."""
    package = charter.contracts["package"]
    if given is not None:
        return dict.fromkeys(charter.tools, given)
    urls = {}
    for name, tool in charter.tools.items():
        url = tool.contract["request"].get("base_url")
        if not (url := url or charter.contracts.get("base_url")):
            raise ConfigurationError(
                "The spec names no server. Pass base_url=, or set "
                f"{package.upper()}_BASE_URL."
            )
        urls[name] = check_base_url(url)
    return urls


def label(name: str, value: object) -> str | None:
    """An empty label is refused: it is how different users end up as one."""
    if value is None or (isinstance(value, str) and value):
        return value
    raise ConfigurationError(f"{name} must be a non-empty string, not {value!r}.")


def seconds(name: str, value: object) -> float:
    if isinstance(value, int | float) and value is not True and 0 < value < math.inf:
        return float(value)
    raise ConfigurationError(f"{name} must be a positive number of seconds: {value!r}.")


def hook(name: str, value: Any) -> Any:
    if value is None or callable(value):
        return value
    raise ConfigurationError(f"{name} must be a function, not {value!r}.")


def hooks(name: str, values: Iterable[Any] | None) -> tuple[Callable[..., Any], ...]:
    if values is None:
        return ()
    if isinstance(values, Iterable) and all(map(callable, found := tuple(values))):
        return found
    raise ConfigurationError(f"{name} must be a list of functions, not {values!r}.")


def count(name: str, value: object) -> int | None:
    if value is None or (type(value) is int and value > 0):
        return value
    raise ConfigurationError(f"{name} must be a positive whole number: {value!r}.")
