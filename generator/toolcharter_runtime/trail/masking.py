"""Keeping the values of `sensitive` inputs out of what is stored."""

import base64
import copy
import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import quote, quote_plus

from ..contract import JsonObject, Member, ToolContract
from ..contract.members import all_members, inputs_of
from ..http.request.styles import scalar_text

MASK = "***"
_DISTINCTIVE = 4  # shorter text turns up by chance, so it counts only as a whole word
_UNMISTAKABLE = 8  # Text this long is looked for in other spellings too.
_SHORTEST_IN_HEX = 3
_LONGEST_ESCAPED = 2000
_BASE64_LINES = (60, 64, 76)  # The widths at which encoders break their lines.
_LETTERS = re.compile("[A-Za-z0-9]+")
_SEAL = re.compile("«[0-9a-f]{8}»")


def masked_contract(tool: ToolContract) -> ToolContract:
    """Returns a contract that builds, from masked arguments, a request fit to store.

    Searching a real request for the values would let a model hide an amount from
    the person who approves, by repeating it in a sensitive argument.
    """
    masked = copy.deepcopy(tool)
    for source in masked["request"]["inputs"]:
        if "kept" in source and any(m.get("sensitive") for m in all_members([source])):
            source["kept"] = MASK
    member: Any
    for member in all_members(masked["request"]["inputs"]):
        if member.get("sensitive"):
            for key in ("members", "binary", "context", "encode"):
                member.pop(key, None)
            if "argument" not in member:
                member["fixed"] = MASK
    return masked


def without_echoes(value: Any, secrets: Sequence[str]) -> Any:
    """Returns a copy with a mask wherever a secret turns up."""
    return _hidden(value, secrets, in_keys=True, in_numbers=True)


def masked_reply(value: Any, secrets: Sequence[str], *, was_told: bool) -> Any:
    """Returns a reply as a stored summary may quote it.

    If its request held no secret, only distinctive text is masked. Otherwise a model
    could hide any number from the approver, by repeating it as a secret.
    """
    likely = [each for each in secrets if was_told or len(each) >= _DISTINCTIVE]
    return _hidden(value, likely, in_keys=False, in_numbers=was_told)


def derived_secrets(value: Any) -> list[str]:
    """Returns the distinctive texts in a value that was made from a secret."""
    texts = (each for each in _leaves(value) if isinstance(each, str))
    return _with_other_forms(text for text in texts if len(text) >= _DISTINCTIVE)


def _hidden(
    value: Any, secrets: Sequence[str], *, in_keys: bool, in_numbers: bool
) -> Any:
    if not secrets or not (
        secrets := _possibly_in(json.dumps(value, default=str), secrets)
    ):
        return value
    echo = _echoes(secrets, re.escape)

    def hide(inner: Any) -> Any:
        if isinstance(inner, dict):
            return {hide(k) if in_keys else k: hide(v) for k, v in inner.items()}
        if isinstance(inner, list):
            return [hide(item) for item in inner]
        if isinstance(inner, str):
            return echo.sub(MASK, inner)
        is_number = isinstance(inner, int | float) and not isinstance(inner, bool)
        return (
            MASK
            if in_numbers and is_number and scalar_text(inner) in secrets
            else inner
        )

    return hide(value)


def seal(result: object, secrets: Sequence[str], salt: str) -> str:
    """Returns JSON text with a token for each secret that the API echoed."""
    text = json.dumps(result)
    if not (secrets := _possibly_in(text, secrets)):
        return text
    echo = _echoes(secrets, lambda plain: re.escape(_in_json(plain)))
    return echo.sub(lambda found: _token(found[0], salt), text)


def unseal(text: str, values: object, salt: str, mask: str = MASK) -> Any:
    """Undoes `seal`, with `mask` for each secret that `values` does not hold."""
    if not text.isascii():
        plain = list(_texts(values))
        plain += filter(None, map(_from_base64, plain))
        spellings = (
            s for secret in _with_other_forms(plain) for s in _spellings(secret)
        )
        hidden = {_token(each, salt): each for each in map(_in_json, spellings)}
        text = _SEAL.sub(lambda found: hidden.get(found[0], mask), text)
    try:
        return json.loads(text)
    except ValueError:  # a secret number that the contract no longer holds
        return None


def _possibly_in(text: str, secrets: Sequence[str]) -> list[str]:
    """No escaping changes a secret's letters, and looking for them needs no pattern."""
    return [
        secret
        for secret in secrets
        if secret and max(_LETTERS.findall(secret), key=len, default="") in text
    ]


def _echoes(secrets: Sequence[str], literal: Callable[[str], str]) -> re.Pattern[str]:
    """Finds each secret however much of it is escaped for a URL or for HTML."""

    import html  # It is imported late, since most tools have no secret.

    def character(plain: str) -> str:
        if plain.isascii() and plain.isalnum():
            return plain
        percent = "".join(f"%(?:25)?{byte:02x}" for byte in plain.encode())
        other = "+" if plain == " " else html.escape(plain)
        ways = [f"(?i:{percent})", *[re.escape(other)] * (other != plain)]
        return f"(?:{'|'.join(ways)}|{literal(plain)})"

    def whole(secret: str) -> str:
        if len(secret) > _LONGEST_ESCAPED:
            return literal(secret)
        pattern = "".join(map(character, secret))
        return pattern if len(secret) >= _DISTINCTIVE else rf"(?<!\w){pattern}(?!\w)"

    longest_first = sorted(filter(None, set(secrets)), key=len, reverse=True)
    return re.compile("|".join(map(whole, longest_first)))


def _spellings(secret: str) -> set[str]:
    """Returns a secret's usual spellings. Any other echo is replayed as a mask."""
    if len(secret) > _LONGEST_ESCAPED:
        return {secret}
    import html

    escaped = {quote(secret, safe=""), quote(secret), quote_plus(secret)}
    escaped |= {re.sub("%..", lambda m: m[0].lower(), each) for each in escaped}
    return {secret, secret.upper(), secret.lower(), html.escape(secret), *escaped}


def _in_json(text: str) -> str:
    return json.dumps(text)[1:-1]


def _token(text: str, salt: str) -> str:
    return f"«{hashlib.sha256((salt + text).encode()).hexdigest()[:8]}»"


def _leaves(value: object) -> Iterator[object]:
    if isinstance(value, dict | list | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _leaves(inner)
    else:
        yield value


def _texts(value: object) -> Iterator[str]:
    for leaf in _leaves(value):
        yield str(leaf)
        if isinstance(leaf, float) and leaf.is_integer():
            yield str(int(leaf))


def _with_other_forms(texts: Iterable[str]) -> list[str]:
    """Adds the forms in which an API may quote each text, base64 among them."""
    forms = []
    for text in texts:
        encoded = base64.b64encode(text.encode("utf-8", "replace")).decode().rstrip("=")
        forms += [text, encoded, encoded.replace("+", "-").replace("/", "_")]
        if _SHORTEST_IN_HEX <= len(text) <= _LONGEST_ESCAPED:
            in_hex = text.encode("utf-8", "replace").hex()
            forms += [in_hex, in_hex.upper(), _in_json(text)]
        if _UNMISTAKABLE <= len(text) <= _LONGEST_ESCAPED:
            forms += (form for form in _respellings(text) if len(form) >= _UNMISTAKABLE)
        if len(encoded) > _BASE64_LINES[0]:
            forms += (
                "\n".join(
                    encoded[at : at + width] for at in range(0, len(encoded), width)
                )
                for width in _BASE64_LINES
            )
    return list(dict.fromkeys(forms))


def _respellings(text: str) -> Iterator[str]:
    """Yields the text as an API may tidy it, and as a part of longer base64."""
    bare = re.sub("[ -]", "", text)
    fours = [bare[at : at + 4] for at in range(0, len(bare), 4)]
    for form in (text, bare, " ".join(fours), "-".join(fours)):
        yield from (form, form.upper(), form.lower())
    data = text.encode("utf-8", "replace")
    for skipped in range(3):  # Its letters depend on where in three bytes it starts.
        end = len(data) - (len(data) - skipped) % 3
        yield base64.b64encode(data[skipped:end]).decode()
        yield base64.urlsafe_b64encode(data[skipped:end]).decode()


def _from_base64(text: str) -> str | None:
    """Returns the content of a text file that was given as base64."""
    try:
        return base64.b64decode(text, validate=True).decode()
    except ValueError:
        return None


def mask_sensitive(tool: ToolContract, arguments: JsonObject) -> JsonObject:
    """Returns arguments that passed their check, as the trail may keep them."""
    masked: JsonObject = _masked(inputs_of(tool), arguments)
    return masked


def mask_faulty(tool: ToolContract, arguments: JsonObject) -> JsonObject:
    """In a faulty call, a secret may be misnamed or misshapen."""
    plain = {
        source.get("argument")
        for source in inputs_of(tool)
        if not any(member.get("sensitive") for member in all_members([source]))
    }
    return {k: v if k in plain else MASK for k, v in arguments.items()}


def _masked(rules: Sequence[Member], value: Any) -> Any:
    if isinstance(value, list):
        return [_masked(rules, item) for item in value]
    if not isinstance(value, dict):
        return value
    masked = dict(value)
    for rule in rules:
        if (name := rule.get("argument")) in masked:
            if rule.get("sensitive"):
                masked[name] = MASK
            elif "members" in rule:
                masked[name] = _masked(rule["members"], masked[name])
    return masked


def sensitive_values(
    tool: ToolContract, arguments: JsonObject, context: Mapping[str, Any]
) -> list[str]:
    """Returns the text of each sensitive value, so that its echoes can be masked."""
    return secrets_in(list(_sensitive(inputs_of(tool), arguments, context)))


def secrets_in(value: Any) -> list[str]:
    """Returns the texts by which an echo of any part of a value can be found."""
    leaves = (leaf for leaf in _leaves(value) if not isinstance(leaf, bool))
    return _with_other_forms(filter(None, map(scalar_text, leaves)))


def _sensitive(
    rules: Sequence[Member], given: Any, context: Mapping[str, Any]
) -> Iterator[Any]:
    if isinstance(given, list):
        for item in given:
            yield from _sensitive(rules, item, context)
        return
    for rule in rules:
        value = given.get(rule.get("argument")) if isinstance(given, dict) else None
        if rule.get("sensitive"):
            yield context.get(rule["context"]) if "context" in rule else value
            yield rule.get("fixed")
            if rule.get("binary"):
                yield [_from_base64(text) for text in _texts(value)]
        if "members" in rule:
            yield from _sensitive(rule["members"], value, context)
