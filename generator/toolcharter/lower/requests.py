"""What a tool and its lookups have in common: a request to one operation."""

import re
from collections.abc import Collection, Mapping, Sequence

from toolcharter.diagnostics import suggest
from toolcharter.lower.api_inputs import ApiInputs, read_api_inputs
from toolcharter.lower.outputs import DeclaredReply
from toolcharter.lower.scope import ToolScope
from toolcharter.overlay.settings import keys_of_api
from toolcharter.overlay.writes import ApprovalPolicy
from toolcharter.spec.model import Operation
from toolcharter_runtime.contract import Input, RequestTemplate
from toolcharter_runtime.contract.media import essence
from toolcharter_runtime.contract.methods import BODILESS

_ADDRESS = re.compile(r"(?i:https?)://[\w.:\[\]-]+(/[^?#{}]*)?")


def server_of(operation: Operation) -> str | None:
    """Returns the operation's server, or None unless it is a whole address."""
    url = operation.server
    return url.rstrip("/") if url and _ADDRESS.fullmatch(url) else None


def offered_inputs(
    scope: ToolScope,
    headers: Mapping[str, str],
    media_type: str | None = None,
) -> ApiInputs:
    """Returns the operation's inputs, less those that auth or a constant fills."""
    body = scope.operation.body
    contents = (
        {essence(each.media_type): each for each in body.contents} if body else {}
    )
    if media_type and essence(media_type) not in contents:
        message = f"The operation takes no body of type '{media_type}'."
        scope.error(scope.place("media_type"), message, suggest(media_type, contents))
    filled = [
        (each["type"], each["name"]) for each in scope.api.credentials if "name" in each
    ]
    _check_no_credential(scope, filled, headers)
    filled += [("header", name) for name in headers]
    content = contents.get(essence(media_type)) if media_type else None
    return read_api_inputs(
        scope.reader, scope.operation, filled, content, _mentioned(scope)
    )


def lower_request(
    scope: ToolScope,
    offered: ApiInputs,
    inputs: list[Input],
    reply: DeclaredReply,
    headers: Mapping[str, str],
    *,
    has_key_in_body: bool = False,
) -> RequestTemplate:
    method = scope.operation.entry.method
    request: RequestTemplate = {
        "method": method,
        "path": scope.operation.path,
        "inputs": inputs,
    }
    if scope.api.name:
        request = {"api": scope.api.name, **request}
    if offered.body and (
        has_key_in_body
        or any(each["location"] == "body" for each in inputs)
        or (offered.body["required"] and method not in BODILESS)
    ):
        request["body"] = offered.body
    constants = {k: v for k, v in headers.items() if k.lower() != "accept"}
    chosen = (value for name, value in headers.items() if name not in constants)
    if accept := next(chosen, reply.accept):
        request["accept"] = accept
    if constants:
        request["headers"] = constants
    server = server_of(scope.operation)
    if server and server != scope.api.base_url and not scope.api.settings.base_url:
        request["base_url"] = server
    return request


def header_error(scope: ToolScope, name: str, problem: str, remedy: str) -> None:
    """Reports a fault in a constant header, which the API or the tool may have set."""
    is_tools = name in scope.tool.headers
    keys = ("tools", scope.name) if is_tools else keys_of_api(scope.api.name)
    place = scope.overlay.place(*keys, "headers", name)
    message = f"The header '{name}' {problem}"
    scope.report.error(place, message, remedy, tool=scope.name if is_tools else None)


def _check_no_credential(
    scope: ToolScope, filled: Sequence[tuple[str, str]], headers: Collection[str]
) -> None:
    schemes = [(s.type, s.name) for group in scope.operation.security for s in group]
    secret = {(n or "").lower() for kind, n in (*filled, *schemes) if kind == "header"}
    for name in (name for name in headers if name.lower() in secret):
        problem = "carries a credential, which must not be written in an overlay."
        header_error(scope, name, problem, "Describe it under `auth`.")


def _mentioned(scope: ToolScope) -> set[str]:
    """Returns each word by which the overlay may be naming an argument."""
    tool = scope.tool
    paths = [*scope.overlay.common_inputs, *(tool.inputs or ())]
    if tool.idempotency:
        paths += tool.idempotency.identity or ()
    if isinstance(tool.approval, ApprovalPolicy) and isinstance(
        tool.approval.unless, dict
    ):
        paths += tool.approval.unless
    if tool.paging:
        paths.append(tool.paging.argument)
    text = " ".join(paths)
    return {*re.findall(r"[\w.-]+", text), *re.findall(r"[\w-]+", text)}
