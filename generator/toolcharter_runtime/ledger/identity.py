"""The hashes that decide whether two calls are the same operation.

These hashes are stored. Changing how one is made forgets every operation in every
ledger, so treat that as a change of the ledger's schema.
"""

import functools
import hashlib
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ..contract import Idempotency, JsonObject, Member, ToolContract
from ..contract.members import all_members
from ..contract.schema_paths import Names

if TYPE_CHECKING:  # The generator needs these hashes, but not the HTTP library.
    from ..http.request.building import Request

_PLACEHOLDER = re.compile(r"\{[^{}]*\}")
_VERSION = re.compile(r"(x-.*|\w+-|api_?)version|version", re.IGNORECASE)
_WHOLE_FLOAT = re.compile(r"\.0(?:[,\]}]|$)|e\+")  # It searches compact JSON.
_encode = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


class Keys(NamedTuple):
    subject: str  # It hashes the API's address, the tool and the principal.
    package: str
    route: str
    digest: str  # It hashes every argument and context value.
    intent: str  # It hashes the identity arguments and the context, in any scope.
    key: str  # It hashes the intent in this scope, or the host's key.
    # This is the key as it would be with no `identity`, so adding one forgets nothing.
    exact_key: str | None
    from_host: bool

    @property
    def quota(self) -> str:
        return quota_of(self.subject, self.package)

    @property
    def in_any_scope(self) -> str:
        return _hash(f"{self.subject}\nany scope\n{self.intent}")


def digest(value: object) -> str:
    """Returns a hash of JSON that ignores key order, and treats 1.0 as 1."""
    text = _encode(value)
    if _WHOLE_FLOAT.search(text):
        text = _encode(_whole_numbers(value))
    return _hash(text)


@functools.lru_cache(maxsize=1024)
def subject_of(base_url: str, tool: str, principal: str | None, credential: str) -> str:
    owner = f"credential {credential}" if principal is None else f"named {principal}"
    return _hash(f"{base_url.rstrip('/')}\n{tool}\n{owner}")


def quota_of(subject: str, package: str) -> str:
    return f"{subject} {package}"


def contract_digest(tool: ToolContract) -> str:
    """Names one version of a tool's contract, on the trail and in CONTRACTS.md."""
    return digest({**tool, "examples": None})[:12]


def route_of(tool: ToolContract) -> str:
    """Hashes the method, path and fixed values, which no rename changes."""
    request = tool["request"]
    fixed = [
        _encode([member.get("name"), member["fixed"]])
        for member in all_members(request["inputs"])
        if "fixed" in member
    ]
    path = _PLACEHOLDER.sub("{}", request["path"])
    return digest([request["method"], path, sorted(fixed)])


def fixed_values(tool: ToolContract, constants: JsonObject) -> dict[str, str | None]:
    """Returns each input's name, with the hash of its value if the overlay fixes it.

    `constants` has the value of each expression that reads nothing.
    A secret or the API's version can change and leave the write the same.
    """
    values: dict[str, list[Any]] = {}
    for member in all_members(tool["request"]["inputs"]):
        fixed = values.setdefault(name := member.get("name", ""), [])
        is_incidental = member.get("sensitive") or _VERSION.fullmatch(name)
        if "fixed" in member and not is_incidental:
            fixed.append(member["fixed"])
        elif member.get("value") in constants and not is_incidental:
            fixed.append(constants[member["value"]])
    return {name: digest(fixed) if fixed else None for name, fixed in values.items()}


def keys_of(
    tool: ToolContract,
    arguments: JsonObject,
    context: Mapping[str, Any],
    *,
    subject: str,
    package: str,
    route: str,
    identity: Sequence[Names] | None,
    scope: str | None,
    host_key: str | None,
    unnamed: bool = False,
) -> Keys:
    """Returns the hashes that identify a call.

    `identity` holds the resolved paths of the arguments that identify a write. With
    `unnamed`, an extra input is known by its position, which survives a rename.
    """
    intent = everything = digest(_by_wire_name(tool, arguments, context, unnamed))
    if identity is not None:
        intent = digest(
            _by_wire_name(tool, _only(arguments, identity), context, unnamed)
        )
    exact_key = None
    if host_key is not None:
        key = _hash(f"{subject}\nhost\n{host_key}")
    else:
        place = "" if scope is None else f"\n{scope}"
        key = _hash(f"{subject}\n{intent}{place}")
        if intent != everything:
            exact_key = _hash(f"{subject}\n{everything}{place}")
    from_host = host_key is not None
    return Keys(subject, package, route, everything, intent, key, exact_key, from_host)


def request_hash(request: "Request") -> str:
    """Hashes the request as it is sent, however the arguments spelt it."""
    head = f"{request.method} {request.url} {request.headers}\n"
    whole = head.encode("utf-8", "surrogatepass") + (request.content or b"")
    return hashlib.sha256(whole).hexdigest()[:32]


def wire_key_of(keys: Keys, rules: Idempotency, period: int, generation: int) -> str:
    """Returns the idempotency key that the API sees.

    It is derived, so that an API that honours it also stops a repeat from another
    ledger. `period` and `generation` keep the API from replaying an operation whose
    window has passed, or a refusal.
    """
    if rules["repeatable"] and not keys.from_host:
        text = os.urandom(16).hex()
    else:
        window = float(rules["window"])
        text = _hash(f"{keys.key}\n{keys.route}\n{window}\n{period}\n{generation}")
    if rules.get("format") == "uuid":  # Some APIs insist on a UUID of version 4.
        text = f"{text[:8]}-{text[8:12]}-4{text[13:16]}-a{text[17:20]}-{text[20:]}"
    return text[: rules.get("max_length")]


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:32]


def _whole_numbers(value: object) -> object:
    if isinstance(value, dict):
        return {key: _whole_numbers(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_whole_numbers(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _only(value: Any, paths: Sequence[Names]) -> Any:
    """Returns the parts of a value that the paths name, through objects and lists."""
    if isinstance(value, list):
        return [_only(item, paths) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {}
    for key, inner in value.items():
        deeper = [path[1:] for path in paths if path[0] == key]
        if () in deeper:
            kept[key] = inner
        elif deeper and (part := _only(inner, deeper)) != {}:
            kept[key] = part
    return kept


def _by_wire_name(
    tool: ToolContract, arguments: JsonObject, context: Mapping[str, Any], unnamed: bool
) -> list[JsonObject]:
    """Returns a call's values under names that survive a rename in the overlay."""
    given: JsonObject = {}
    from_host: JsonObject = {}
    path = tool["request"]["path"]
    for member in tool["request"]["inputs"]:
        name = _wire_name(member["location"], member.get("name", ""), path)
        if (argument := member.get("argument")) is not None and argument in arguments:
            given[name] = _renamed(arguments[argument], member.get("members", ()))
        elif "context" in member:
            given[name] = context.get(member["context"])
        for inner in all_members(member["members"]) if "members" in member else ():
            if "context" in inner:
                place = f"{name} {inner.get('name')}"
                from_host.setdefault(place, []).append(context.get(inner["context"]))
    if "variables" in tool:  # These values are read only by expressions.
        for position, extra in enumerate(tool.get("extra_inputs", ())):
            if (argument := extra["argument"]) in arguments:
                given[f"extra {position if unnamed else argument}"] = arguments[
                    argument
                ]
        sent = {m.get("context") for m in all_members(tool["request"]["inputs"])}
        from_host |= {f"context {k}": v for k, v in context.items() if k not in sent}
    return [given, from_host]


@functools.cache
def _wire_name(location: str, name: str, path: str) -> str:
    if location == "path":  # A spec may rename these freely, so the position counts.
        name = str(path.partition(f"{{{name}}}")[0].count("{"))
    return f"{location} {name}"


def _renamed(value: Any, members: Iterable[Member]) -> Any:
    if not members or not isinstance(value, dict | list):
        return value
    if isinstance(value, list):
        return [_renamed(item, members) for item in value]
    rules = {member["argument"]: member for member in members if "argument" in member}
    renamed = {}
    for key, inner in value.items():
        rule = rules.get(key, {})
        renamed[rule.get("name", key)] = _renamed(inner, rule.get("members", ()))
    return renamed
