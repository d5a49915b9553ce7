"""Where a token endpoint is, once the API has been given another address."""

from collections.abc import Iterable
from urllib.parse import urlsplit


def following(token_url: str, servers: Iterable[str], base_url: str) -> str | None:
    """Returns the token URL moved to `base_url`, or None if no server hosts it.

    An endpoint on the API's own origin moves with the API. Otherwise a sandbox's
    secret would go to production.
    """
    origin, path = _split(token_url)
    homes = [p.rstrip("/") for at, p in map(_split, servers) if origin and at == origin]
    if not homes:
        return None
    new_origin, new_path = _split(base_url.rstrip("/"))
    if new_origin == origin:
        return token_url
    home = max((h for h in homes if path.startswith(f"{h}/")), key=len, default=None)
    if home is not None:
        return base_url.rstrip("/") + path[len(home) :]
    # The endpoint lies beside the API, as /oauth/token does beside /v1. A gateway may
    # prefix both.
    prefix = next((new_path.removesuffix(h) for h in homes if new_path.endswith(h)), "")
    return new_origin + prefix + path


def origin_of(url: str) -> str:
    return _split(url)[0]


def _split(url: str) -> tuple[str, str]:
    """Returns the normalised origin, which is "" for a relative URL, and the rest."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return "", url
    port = {"http": ":80", "https": ":443"}.get(parts.scheme, "")
    host = parts.netloc.lower().removesuffix(port)
    rest = url.partition(parts.netloc)[2] if host else url
    return host and f"{parts.scheme}://{host}", rest
