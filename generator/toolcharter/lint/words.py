"""What English names and descriptions suggest. Each guess errs towards silence."""

import re
from collections.abc import Iterable

from toolcharter.overlay.names import snake_case

_GLUE = re.compile(r"an?|the|of|for|to|from|in|on|by|with|and|or|its?|s|this|that|is")
_EMPTY = re.compile(
    r"get|return|fetch|retrieve|read|call|use|used|do|doe|perform|run|one|some|all|given"
    r"|tool|api|endpoint|operation|request|data|info|information|detail|result|about"
    r"|thing|stuff|something|variou|etc|related|handle|manage|proces|processe|deal|work"
)
_HAND_WAVING = re.compile(
    r"^(handles?|manages?|deals? with)\b|\b(stuff|etc)\b", re.IGNORECASE
)
_EVASIVE = re.compile(
    r"\W*(n/?a|no(ne|thing)?|tb[dc]|todo|(any|every)thing( else)?|others?( \w+)?)?\W*",
    re.IGNORECASE,
)
_DATE_NAME = re.compile(
    r"(.*_)?(date|datetime|timestamp|deadline|birthday|birthdate|since|until)"
    r"|date_(from|to|of_birth)|.*(ed|due|expires|starts?|ends?)_(at|on|before|after)"
)
_DATE_WORDS = re.compile(
    r"YYYY-MM-DD|RFC ?3339|ISO[ -]?8601 (date|time)", re.IGNORECASE
)
_CHOICE_NAME = re.compile(
    r"(.*_)?(status|priority|severity|visibility)|state|direction|sort_order|role"
)
_CHOICE_WORDS = re.compile(
    r"\b(one of|(possible|valid|allowed) values( are)?):? +"
    r"[`'\"]?[\w-]+[`'\"]?(,| or) +[`'\"]?\w",
    re.IGNORECASE,
)
_ADDRESS = {"city", "country", "zip", "zip_code", "postal_code", "postcode"}
_AMOUNT = re.compile(
    r"(.*_)?(amount|price|total|cost|fee|cents|quantity|qty|credits)"
    r"|amount_(in_)?(minor|decimal|micros|usd|eur|gbp|to_.*)"
)
_SECRET = re.compile(
    r"(.*_)?(password|passwd|passphrase|secret|token|credentials?|ssn|cv[cv]|apikey"
    r"|(api|access|private|secret|signing)_key|(card|social_security)_number)"
    r"(_hash)?"
)
_PAGE_TOKEN = re.compile(
    r".*(page|paging|pagination|next|prev|continuation|sync).*token"
)
_ID = re.compile(
    r"(.*_)?([ug]u)?ids?|(order|account|ticket|invoice|booking)_(number|no)"
)
_SETTING = re.compile(
    r"(.*_)?(locale|lang|language|currency|time_?zone|tz|version|channel|source|agent)"
    r"|(request|trace|correlation|conversation)_id"
)


def terms(text: str) -> frozenset[str]:
    """The words that carry meaning, without their plural or third-person s."""
    found = re.findall(r"[^\W_]+", text.casefold())
    return frozenset(w.removesuffix("s") for w in found if not _GLUE.fullmatch(w))


def are_alike(one: frozenset[str], other: frozenset[str]) -> bool:
    shared = len(one & other)
    return shared >= 0.7 * (len(one) + len(other) - shared)


def is_vague(does: str, name: str) -> bool:
    news = terms(does) - terms(snake_case(name))
    return all(map(_EMPTY.fullmatch, news)) or bool(_HAND_WAVING.search(does))


def is_evasive(not_for: str) -> bool:
    return bool(_EVASIVE.fullmatch(not_for))


def is_date(name: str, description: str) -> bool:
    return bool(
        _DATE_NAME.fullmatch(snake_case(name)) or _DATE_WORDS.search(description)
    )


def is_choice(name: str, description: str, siblings: Iterable[str]) -> bool:
    if name.lower() == "state" and not _ADDRESS.isdisjoint(map(snake_case, siblings)):
        return False
    if re.search(r"(comma|space).separated", description, re.IGNORECASE):
        return False  # several values in one string, which no enum describes
    return bool(
        _CHOICE_NAME.fullmatch(snake_case(name)) or _CHOICE_WORDS.search(description)
    )


def is_id(name: str, paths: Iterable[str]) -> bool:
    """Also true of `charge` where the API has a path such as /charges/{charge}."""
    name = snake_case(name)
    collection = re.compile(rf"/{name.replace('_', '[-_]?')}(e?s)?/\{{", re.IGNORECASE)
    return bool(_ID.fullmatch(name)) or any(map(collection.search, paths))


def is_setting(context_key: str) -> bool:
    """Says whether a context key is of a kind that names no owner of records."""
    return bool(_SETTING.fullmatch(snake_case(context_key)))


def is_amount(name: str) -> bool:
    return bool(_AMOUNT.fullmatch(snake_case(name)))


def is_secret(name: str) -> bool:
    name = snake_case(name)
    return bool(_SECRET.fullmatch(name)) and not _PAGE_TOKEN.fullmatch(name)
