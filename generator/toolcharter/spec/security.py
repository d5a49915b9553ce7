"""The credentials that an operation accepts."""

from typing import Literal, cast

import openapi_pydantic as openapi

from toolcharter.diagnostics import UnusableInput
from toolcharter.documents import is_url
from toolcharter.spec.model import SecurityScheme
from toolcharter.spec.nodes import Node
from toolcharter.spec.structure import OutlineObject, ReadContext, checked

_FLOWS = (  # as OpenAPI 3 and Swagger name them
    ("clientCredentials", "application"),
    ("authorizationCode", "accessCode"),
    ("password", "password"),
    ("deviceAuthorization", "deviceAuthorization"),
)


class _Unsupported(Exception):
    """Says why a scheme cannot be used, in words that follow its name."""


def read_security(
    context: ReadContext, operation: Node
) -> tuple[tuple[SecurityScheme, ...], ...]:
    """Returns the usable alternatives. An empty one needs no credential."""
    level = operation if "security" in operation else context.root
    alternatives = []
    obstacles = []
    for requirement in level["security"].items():
        wanted = {name: scopes.texts for name, scopes in requirement.members()}
        if requirement.text:
            wanted = {requirement.text: []}
        schemes = []
        for name, scopes in wanted.items():
            try:
                schemes += _schemes(context, name, requirement, tuple(scopes))
            except _Unsupported as reason:
                obstacles.append(f"The security scheme '{name}' {reason}")
                break
        else:
            alternatives.append(tuple(schemes))
    if obstacles and not alternatives:
        context.repairs.append(
            f"{obstacles[0]}, so no credential is sent unless the overlay sets `auth`."
        )
    return tuple(dict.fromkeys(alternatives))


def _schemes(
    context: ReadContext, name: str, requirement: Node, scopes: tuple[str, ...]
) -> list[SecurityScheme]:
    try:
        node = _definition(context, name, requirement)
        model = checked(
            openapi.SecurityScheme,
            OutlineObject(node, "scheme", "type", "name", "in", "scheme"),
        )
    except UnusableInput as error:
        cause = error.diagnostics[0].message.rstrip(".")
        raise _Unsupported(f"cannot be read ({cause})") from None
    kind = model.type.lower()
    if kind == "http":
        kind = (model.scheme or "").strip().lower()
    if kind in ("basic", "bearer"):
        return [SecurityScheme("basic" if kind == "basic" else "bearer")]
    if kind == "mutualtls":  # The host gives it as `client_cert`.
        return []
    if kind in ("oauth2", "openidconnect"):
        return [_oauth2(node, scopes)]
    if kind != "apikey":
        raise _Unsupported(f"is of a kind that tools cannot use ('{kind}')")
    location = (model.security_scheme_in or "").lower()
    if location not in ("header", "query", "cookie") or not model.name:
        raise _Unsupported("does not say where its key goes")
    where = cast(Literal["header", "query", "cookie"], location)
    return [SecurityScheme(where, model.name.strip())]


def _definition(context: ReadContext, name: str, requirement: Node) -> Node:
    follow = context.references.follow
    for top in (context.root, requirement.file.top):
        components = follow(top["components"])
        for section in (components["securitySchemes"], top["securityDefinitions"]):
            if name in (schemes := follow(section)):
                return follow(schemes[name])
    if "#" in name or "/" in name:  # OpenAPI 3.2 allows a reference as the name
        mention = Node({"$ref": name}, requirement.file, requirement.keys)
        return follow(mention)
    raise _Unsupported("is not defined")


def _oauth2(node: Node, scopes: tuple[str, ...]) -> SecurityScheme:
    """Reads client credentials as OAuth2, and any other flow as a bearer token."""
    own, *users = (_flow(node, *names) for names in _FLOWS)
    addresses = (flow[key] for flow in users for key in ("refreshUrl", "tokenUrl"))
    refresh_url = next(filter(None, map(_address, addresses)), None)
    if url := _address(own["tokenUrl"]):
        return SecurityScheme("oauth2", None, url, scopes, refresh_url)
    return SecurityScheme("bearer", refresh_url=refresh_url)


def _flow(node: Node, name: str, in_swagger: str) -> Node:
    return node if node["flow"].text == in_swagger else node["flows"][name]


def _address(node: Node) -> str | None:
    url = node.text.strip()
    return None if not url or ("://" in url and not is_url(url)) or "{" in url else url
