"""How a package signs in to an API: as the overlay says, or else as the spec does."""

import re
from collections import Counter
from collections.abc import Sequence

from toolcharter.diagnostics import Report
from toolcharter.lower.naming import can_be_sent
from toolcharter.overlay.model import Overlay
from toolcharter.overlay.settings import Auth, keys_of_api
from toolcharter.spec.model import Operation, SecurityScheme
from toolcharter_runtime.contract import Credential, variable_name
from toolcharter_runtime.contract.token_urls import following

_PREFERRED = ("bearer", "header", "oauth2", "basic", "query", "cookie")
_NAMED = ("header", "query", "cookie")


def lower_credentials(
    overlay: Overlay, api: str, operations: Sequence[Operation], report: Report
) -> list[Credential]:
    settings = overlay.settings.every_api[api]
    declared = settings.auth
    if declared is None:
        declared = _from_spec(operations)
    schemes = [s for each in operations for group in each.security for s in group]
    package, credentials = overlay.settings.package, []
    for index, auth in enumerate(declared):
        if auth.type == "none":
            continue
        known = next((s.name for s in schemes if s.type == auth.type), None)
        name = auth.name or known
        if name and not can_be_sent(auth.type, name):
            name = None
        suffix = "token" if len(declared) == 1 else name or auth.type
        env = re.sub(r"[^A-Za-z0-9]+", "_", variable_name(package, api, suffix))
        credential: Credential = {"type": auth.type, "env": auth.env or env.upper()}
        missing = None
        if auth.type in _NAMED:
            credential["name"] = name or ""
            missing = None if name else "name"
        elif auth.type == "oauth2":
            _add_oauth2(credential, auth, schemes)
            if not auth.token_url and (sandbox := settings.base_url):
                servers = [each.server for each in operations if each.server]
                url = credential["token_url"]
                credential["token_url"] = following(url, servers, sandbox) or url
            missing = None if credential["token_url"] else "token_url"
        if missing:
            report.error(
                overlay.place(*keys_of_api(api), "auth", index),
                f"The spec gives no `{missing}` for this {auth.type} credential.",
                f"Add `{missing}:` to `auth`.",
            )
        if auth.prefix:
            # YAML drops the space from `prefix: token `, and a scheme needs one.
            credential["prefix"] = auth.prefix + " " * auth.prefix[-1].isalnum()
        if auth.optional:
            credential["optional"] = True
        credentials.append(credential)
    return credentials


def _add_oauth2(
    credential: Credential, auth: Auth, schemes: Sequence[SecurityScheme]
) -> None:
    flows = [scheme for scheme in schemes if scheme.type == "oauth2"]
    urls = [scheme.token_url for scheme in flows]
    scopes = sorted({scope for scheme in flows for scope in scheme.scopes})
    if auth.grant == "refresh_token":
        urls = [*(scheme.refresh_url for scheme in schemes), *urls]
        scopes = []  # A refresh keeps the scopes that the user granted.
    credential["token_url"] = auth.token_url or next(filter(None, urls), "")
    credential["scopes"] = scopes if auth.scopes is None else auth.scopes
    if auth.audience:
        credential["audience"] = auth.audience
    if auth.grant == "refresh_token":
        credential["grant"] = "refresh_token"


def _from_spec(operations: Sequence[Operation]) -> list[Auth]:
    """Returns the credentials that most operations take, as an optional guess."""
    counts = Counter(
        kinds
        for operation in operations
        for kinds in {
            tuple((scheme.type, scheme.name) for scheme in group): None
            for group in operation.security
            if group and all(can_be_sent(s.type, s.name or "") for s in group)
        }
    )
    if counts:
        best = min(counts, key=lambda k: (-counts[k], _PREFERRED.index(k[0][0])))
        return [
            Auth.model_construct(type=kind, name=name, optional=True)
            for kind, name in best
        ]
    if any(
        parameter.location == "header" and parameter.name.lower() == "authorization"
        for operation in operations
        for parameter in operation.parameters
    ):
        return [Auth(type="header", name="Authorization", optional=True)]
    return []
