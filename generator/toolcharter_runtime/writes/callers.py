"""Whose data a write changed, and who can act in its caller's place later."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any

from ..call.charter import Tool
from ..call.session import Session
from ..call.state import Call
from ..contract import Input, JsonObject, ToolContract, api_name, methods
from ..contract.members import all_members
from ..expressions import Unevaluable, names_in
from ..ledger.identity import digest, keys_of
from ..ledger.tables.operations import Operation
from ..ledger.tables.reversals import Caller
from ..snapshot import Unusable, snapshot

# These paths lead to whichever account the credential belongs to.
_PERSONAL = re.compile(
    r"(/(@?me|my|mine|myself|self|~|current([-_]?user)?)"
    r"|^[^{]*/(user|account|profile)(?!/\{))(/|$)",
    re.IGNORECASE,
)


def tenant_of(call: Call, *, by_url: bool = False) -> dict[str, str]:
    """Returns all that may tell this write's tenant from another's, as hashes."""
    return _tenant(call, with_body=True, with_bare_path=by_url)


def tenant_watched(call: Call) -> dict[str, str]:
    """Returns what a later write must share with this one in order to reverse it.

    A value in the body may name a tenant or only an author, and so may a credential.
    In doubt, a write that sets state is sent again, which cannot double anything.
    """
    may_double = call.contract["request"]["method"] not in methods.SET_STATE
    return _tenant(call, with_body=may_double, with_bare_path=may_double)


def is_same_tenant(ours: Mapping[str, str], theirs: Mapping[str, str]) -> bool:
    differing = {name for name in ours if theirs.get(name, ours[name]) != ours[name]}
    # A principal's credential may rotate, and principals may share a credential.
    return differing <= {"credential"} or differing <= {"principal"}


def caller_of(call: Call, operation_id: str, kept: JsonObject) -> Caller:
    """`kept` is the part of the context that is stored as it is."""
    session = call.session
    others = values_of(session.context, session.context.keys() - kept.keys())
    return {
        "own_auth": list(filter(session.keyring.is_own, session.shared.apis)),
        "credential": digest([operation_id, call.authorization.fingerprint]),
        "context": {
            str(name): digest([operation_id, value]) for name, value in others.items()
        },
    }


def is_their_credential(caller: Caller, operation_id: str, fingerprint: str) -> bool:
    return caller.get("credential") == digest([operation_id, fingerprint])


def had_own_credential(caller: Caller, api: str, known: Collection[str]) -> bool:
    """An API that has since been named or renamed may be this one."""
    return any(name == api or name not in known for name in caller.get("own_auth", ()))


def credential_doubt(
    session: Session,
    principal: str | None,
    caller: Caller,
    contract: ToolContract,
    arguments: JsonObject,
) -> str | None:
    """Says why a request might reach another account than the write did.

    The doubt is void if the session turns out to hold the write's very credential,
    and the request goes to the write's own API.
    """
    api = api_name(contract)
    is_own = session.keyring.is_own(api)
    is_theirs = principal is not None and session.principal == principal
    auth = f"apis={{{api!r}: {{'auth': …}}}}" if api else "auth=…"
    view = f"view(principal={principal!r}, {auth})" if principal else f"view({auth})"
    if had_own_credential(caller, api, session.shared.apis):
        if is_theirs and is_own:
            return None
        return f"It was made with its user's own credential. Use that user's {view}."
    if is_own and ("own_auth" in caller or not is_theirs):
        return "It was not made with this user's credential. Use the service's client."
    if _is_personal(contract, arguments) and session.principal != principal:
        return (
            f"{contract['request']['path']} leads to the account of whoever calls it, "
            f"and the write may have had another credential. Use its caller's {view}."
        )
    return None


def context_for(
    session: Session,
    tool: Tool,
    operation_id: str,
    caller: Caller,
    kept: JsonObject,
    fits: Callable[[JsonObject], bool],
) -> JsonObject | str:
    """Returns the context that a write had, or says what is missing.

    A value that is not stored comes from the session, and must match its hash. Earlier
    releases stored no hash, so `fits` then tests the context as a whole.
    """
    names = [name for name in tool.context_names if name not in kept]
    offered, hashes = values_of(session.context, names), caller.get("context", {})
    wanted = [name for name in names if name in hashes or name in tool.needed_context]
    missing = [
        name
        for name in wanted
        if name not in offered
        or hashes.get(name) not in (None, digest([operation_id, offered[name]]))
    ]
    context = kept | {name: offered[name] for name in wanted if name in offered}
    if wanted and not missing and "context" not in caller and not fits(context):
        missing = wanted
    if not missing:
        return context
    values = ", ".join(f"{name!r}: …" for name in missing)
    return (
        f"The ledger does not keep its context value {', '.join(map(repr, missing))}. "
        f"Use a view(context={{{values}}}) with the value that the write had."
    )


def made_with(
    tool: Tool, operation: Operation, arguments: JsonObject, context: JsonObject
) -> bool:
    """Whether these are the very values of an operation."""
    keys = keys_of(
        tool.contract,
        arguments,
        values_of(context, tool.context_names),
        subject=operation.subject,
        package=operation.package,
        route=operation.route,
        identity=None,
        scope=None,
        host_key=None,
    )
    return keys.digest == operation.digest


def values_of(context: Mapping[str, Any], names: Iterable[str]) -> JsonObject:
    """Returns plain copies of those of the named values that the context has."""
    values: JsonObject = {}
    for name in names:
        with suppress(KeyError, Unusable):
            value, faults = snapshot(context[name])
            values |= {} if faults else {name: value}
    return values


def _is_personal(contract: ToolContract, arguments: JsonObject) -> bool:
    request = contract["request"]
    values = (
        source.get("fixed", arguments.get(source.get("argument", "")))
        for source in request["inputs"]
        if source["location"] == "path"
    )
    return bool(_PERSONAL.search(request["path"])) or any(
        value in ("me", "@me", "self") for value in values
    )


def _tenant(call: Call, *, with_body: bool, with_bare_path: bool) -> dict[str, str]:
    request, found = call.tool.contract["request"], dict[str, Any]()
    for source in request["inputs"]:
        if source["location"] == "body" and not with_body:
            continue
        for member in all_members([source]):
            if "context" in member:
                found[f"context.{member['context']}"] = call.context[member["context"]]
            elif "value" in member and _names_the_caller(member["value"], source):
                with suppress(Unevaluable):
                    expression = member["value"]
                    found[f"({expression})"] = call.facts.value(expression)
    is_bare = with_bare_path and "{" not in request["path"]
    if is_bare or _is_personal(call.tool.contract, call.arguments):
        found["credential"] = call.authorization.fingerprint
        found["principal"] = call.session.principal or found["credential"]
    return {name: digest(value) for name, value in found.items()}


def _names_the_caller(expression: str, source: Input) -> bool:
    """Outside the path, the principal alone is more often an author than a tenant."""
    names = names_in(expression)
    is_in_path = source["location"] == "path" and "principal" in names
    return ("context" in names or is_in_path) and names <= {"context", "principal"}
