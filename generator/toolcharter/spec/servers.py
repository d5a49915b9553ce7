"""The address at which an operation is served."""

import re
from collections.abc import Iterable, Mapping
from urllib.parse import urljoin, urlsplit

from toolcharter.diagnostics import suggest
from toolcharter.documents import is_url
from toolcharter.documents.sources import public_url
from toolcharter.spec.nodes import Node

_VARIABLE = re.compile(r"\{([^{}]*)\}")
_BARE_HOST = re.compile(
    r"(localhost|[\w-]+(\.[\w-]+)*\.[a-z]{2,}|[0-9.]{7,15})(:\d+)?(/|$)", re.I
)


def server_url(levels: list[Node], chosen: Mapping[str, str]) -> str | None:
    """The first usable server of the operation, else of its path, else of the spec."""
    operation, *_, root = levels
    for level in levels:
        if servers := level["servers"].items():
            urls = (_filled(server, chosen) for server in servers)
            usable = (absolute(url, level) for url in urls if url is not None)
            return _tidy(next((url for url in usable if url is not None), None))
    url = _swagger_url(operation, root, chosen)
    return None if url is None else _tidy(absolute(url, root))


def check_variables(levels: Iterable[Node], root: Node, chosen: Iterable[str]) -> None:
    """A misspelt variable would leave the default server, perhaps the live one."""
    templates = [_swagger_template(root).text, root["host"].text, root["basePath"].text]
    for level in levels:
        templates += [_template(server) for server in level["servers"].items()]
    known = dict.fromkeys(_VARIABLE.findall(" ".join(templates)))
    for name in chosen:
        if name not in known:
            raise root["servers"].error(
                f"`server_variables` sets '{name}', which no server of the spec has.",
                suggest(name, known),
            )


def absolute(url: str, written_at: Node) -> str | None:
    """An http(s) URL, or a path when neither it nor its document has a host."""
    base = written_at.file.uri
    url = f"//{url}" if _BARE_HOST.match(url) else url
    try:
        if is_url(base):
            url = urljoin(public_url(base), url)
        elif url.startswith("//"):
            url = f"https:{url}"
        parts = urlsplit(url)
        if not parts.scheme:
            return urljoin("/", url)
        return url if is_url(url) and parts.hostname and parts.port != 0 else None
    except ValueError:
        return None


def _tidy(url: str | None) -> str | None:
    if url is not None:
        url = public_url(url) if is_url(url) else re.split("[?#]", url)[0]
    return (url or "").rstrip("/") or None


def _template(server: Node) -> str:
    return (server.text or server["url"].text).strip()


def _filled(server: Node, chosen: Mapping[str, str]) -> str | None:
    return _substituted(_template(server), dict(server["variables"].members()), chosen)


def _substituted(
    template: str, variables: Mapping[str, Node], chosen: Mapping[str, str]
) -> str | None:
    """None when a variable has no value."""
    values = {}
    for name in _VARIABLE.findall(template):
        variable = variables.get(name)
        allowed = variable["enum"].texts if variable else []
        if name in chosen:
            values[name] = chosen[name]
            if variable and allowed and chosen[name] not in allowed:
                raise variable["enum"].error(
                    f"The server variable '{name}' cannot be '{chosen[name]}'.",
                    suggest(chosen[name], allowed),
                )
        elif variable and "default" in variable:
            values[name] = variable["default"].text
        elif len(allowed) == 1:
            values[name] = allowed[0]
        else:
            return None
    url = _VARIABLE.sub(lambda found: values[found[1]], template)
    return None if re.search(r"[{}<>\s]", url) else url


def _swagger_template(root: Node) -> Node:
    return root["x-ms-parameterized-host"]["hostTemplate"]


def _swagger_url(operation: Node, root: Node, chosen: Mapping[str, str]) -> str | None:
    host = (_swagger_template(root).text or root["host"].text).strip().rstrip("/")
    url = "/" + root["basePath"].text.strip().lstrip("/")
    if host:
        declared = (operation if "schemes" in operation else root)["schemes"].texts
        offered = {scheme.lower() for scheme in declared}
        scheme = next((f"{one}:" for one in ("https", "http") if one in offered), "")
        url = host + url if is_url(host) else f"{scheme}//{host}{url}"
    return _substituted(url, {}, chosen)
