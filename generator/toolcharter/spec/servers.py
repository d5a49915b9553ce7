"""The address at which an operation is served."""

import re
from collections.abc import Iterable, Mapping
from urllib.parse import urljoin, urlsplit

from toolcharter.diagnostics import suggest
from toolcharter.documents import is_url, public_url
from toolcharter.spec.nodes import Node
from toolcharter.spec.paths import PLACEHOLDER

_OTHER_SCHEME = re.compile(r"(?i)(?!https?:)[a-z][a-z0-9+.-]*://")
_BARE_HOST = re.compile(
    r"(?i)(localhost|[\w.-]+\.(?!php|aspx?|cgi|jsp|svc)[a-z]{2,}|[0-9.]{7,15})"
    r"(:[0-9]+)?(/|$)"
)


def server_url(
    levels: list[Node], chosen: Mapping[str, str], repairs: list[str]
) -> str | None:
    """Returns the first server that `levels` give: operation, path, then spec."""
    level, *outer = levels
    while outer and not level["servers"].items():
        level, *outer = outer
    if level["servers"].items():
        url = _listed_url(level["servers"], chosen)
    else:
        url = _filled(_swagger_template(levels[0], level), level["servers"], chosen)
    if url is None:
        return None
    if _BARE_HOST.match(url):
        repairs.append(f"The server '{url}' has no scheme, so https is assumed.")
        url = f"https://{url}"
    url = _resolved(url, level.file.uri)
    if url and outer and not is_url(url):
        url = _resolved(url, server_url(outer, chosen, repairs) or "")
    return (url or "").rstrip("/") or None


def check_variables(levels: Iterable[Node], root: Node, chosen: Iterable[str]) -> None:
    """Refuses a misspelt variable, which would leave the default, live server."""
    templates = [_swagger_template(root, root)]
    for level in levels:
        templates += map(_template, level["servers"].items())
    known = dict.fromkeys(PLACEHOLDER.findall(" ".join(templates)))
    for name in chosen:
        if name not in known:
            raise root["servers"].error(
                f"`server_variables` sets '{name}', which no server of the spec has.",
                suggest(name, known),
            )


def _listed_url(servers: Node, chosen: Mapping[str, str]) -> str | None:
    """Returns the first HTTP server, unless another has more chosen variables."""
    server = max(
        (one for one in servers.items() if not _OTHER_SCHEME.match(_template(one))),
        key=lambda one: len(chosen.keys() & set(PLACEHOLDER.findall(_template(one)))),
        default=None,
    )
    return _filled(_template(server), server["variables"], chosen) if server else None


def _template(server: Node) -> str:
    return (server.text or server["url"].text).strip()


def _swagger_template(operation: Node, root: Node) -> str:
    host = root["host"].text.strip().rstrip("/")
    path = "/" + root["basePath"].text.strip().lstrip("/")
    if not host or is_url(host):
        return host + path
    declared = (operation if "schemes" in operation else root)["schemes"].texts
    offered = {scheme.lower() for scheme in declared}
    scheme = next((f"{one}:" for one in ("https", "http") if one in offered), "")
    return f"{scheme}//{host}{path}"


def _filled(template: str, variables: Node, chosen: Mapping[str, str]) -> str | None:
    """Fills in the variables. Returns None if the URL cannot be completed."""
    values = {}
    for name in PLACEHOLDER.findall(template):
        variable = variables[name]
        allowed = variable["enum"].texts
        if name in chosen:
            values[name] = chosen[name]
            if allowed and chosen[name] not in allowed:
                raise variable["enum"].error(
                    f"The server variable '{name}' cannot be '{chosen[name]}'.",
                    suggest(chosen[name], allowed),
                )
        elif "default" in variable:
            values[name] = variable["default"].text
        elif len(allowed) == 1:
            values[name] = allowed[0]
        else:
            return None
    url = PLACEHOLDER.sub(lambda found: values[found[1]], template)
    return None if re.search(r"[{}<>\s]", url) else url


def _resolved(url: str, base: str) -> str | None:
    """Returns an http(s) URL, or a path if neither `url` nor `base` has a host."""
    try:
        if is_url(base):
            url = urljoin(public_url(base), url)
        elif url.startswith("//"):
            url = f"https:{url}"
        parts = urlsplit(url)
        if not parts.scheme:
            return urljoin("/", parts.path)
        is_usable = is_url(url) and parts.hostname and parts.port != 0
        return public_url(parts.geturl()) if is_usable else None
    except ValueError:
        return None
