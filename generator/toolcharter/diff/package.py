"""Changes to what all the tools of a package share: its name, APIs and phrases."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from toolcharter.diff.difference import Difference
from toolcharter.diff.findings import Note, Notes, differing_keys, note, reordered
from toolcharter.diff.wording import reworded
from toolcharter.wording.contracts import credential_text
from toolcharter_runtime.contract import (
    ApiContract,
    Contracts,
    Credential,
    api_name,
    apis_of,
    limits_of,
    variable_name,
)
from toolcharter_runtime.phrases import PLACE, catalogue
from toolcharter_runtime.snapshot import plain_copy

# These tell an approver which limit a call would pass.
_FOR_APPROVERS = {
    *("approval.why.limit", "describe.calls", "describe.total"),
    *("describe.by_everyone", "describe.shared"),
}


def package_name(found: Difference) -> Notes:
    yield found.said("package-renamed")
    if any(t["level"] == "write" or "limit" in t for t in found.old["tools"]):
        sentence = (
            "Its limits start afresh and its pauses end. With the default ledger, "
            "earlier writes are forgotten too."
        )
        yield found.said("package-renamed").because(note("history-forgotten", sentence))


def shared_limits(old: Contracts, new: Contracts) -> Notes:
    """Without a principal, a named limit counts by credential only within one API."""
    was, now = (
        Counter(
            name
            for name, _ in {
                (limit["name"], api_name(tool))
                for tool in contracts["tools"]
                for limit in limits_of(tool)
                if "name" in limit and "by" not in limit
            }
        )
        for contracts in (old, new)
    )
    for shared in sorted(was.keys() & now.keys()):
        if (was[shared] > 1) != (now[shared] > 1):
            sentence = (
                "The limit {} spans other APIs than it did, so it starts afresh "
                "for callers with no principal."
            )
            yield note("history-forgotten", sentence, shared)


def _callers(contracts: Contracts) -> Iterator[Any]:
    """Yields all that makes a request: tools, lookups and confirmations."""
    for tool in contracts["tools"]:
        yield from (tool, *tool.get("lookups", {}).values())
        if "idempotency" in tool and "confirm" in tool["idempotency"]:
            yield tool["idempotency"]["confirm"]


def edition(found: Difference) -> Notes:
    """The defaults that an edition sets are in each tool, and are judged there."""
    was, now = (str(side.get(found.key, 1)) for side in (found.old, found.new))
    yield note("setting-changed", "The edition was {}, now {}.", was, now)


def credentials(found: Difference) -> Notes:
    def text(listed: list[Credential]) -> str:
        return "; ".join(map(credential_text, listed)) or "none"

    reads_alike = text(found.before) == text(found.after)
    yield found.said("credential-changed", None if reads_alike else text)


def phrases(found: Difference) -> Notes:
    old, new = found.before or {}, found.after or {}
    for key in differing_keys(old, new):
        texts = old.get(key, ""), new.get(key, "")
        yield from reworded("phrases-changed", f"phrase {key}", *texts)
        if key.removesuffix(".one") in _FOR_APPROVERS and any(
            "then" in limit for tool in found.new["tools"] for limit in limits_of(tool)
        ):
            built_in = catalogue().get(key, "")
            was, now = ({*PLACE.findall(text or built_in)} for text in texts)
            if lost := ", ".join(sorted(was - now)):
                sentence = "The phrase {} no longer shows an approver its {}."
                yield note("approval-weakened", sentence, key, lost)
    if old == new:
        yield found.said("rewritten")


def tool_order(found: Difference) -> Notes:
    was, now = ([tool["name"] for tool in s] for s in (found.before, found.after))
    if reordered(was, now):
        yield note("rewritten", "The tools are listed in another order.")


def aligned(old: Contracts, new: Contracts) -> tuple[Contracts, Contracts, list[Note]]:
    """Returns both with `apis`, under the new names, and notes on the renaming.

    A tool that only moved into `apis` then differs in nothing.
    """
    if "apis" not in old and "apis" not in new:
        return old, new, []
    names = _new_names(old, new)
    notes = [_renamed(was, now) for was, now in names.items()]
    for was, now in names.items():
        if was and now and (address := apis_of(new)[now].get("base_url")):
            variable = variable_name(old["package"], was, "base_url")
            sentence = "{} is no longer read, so a host that set it now calls {}."
            notes.append(note("host-changed", sentence, variable, address))
    return _with_apis(old, names), _with_apis(new, {}), notes


def apis(found: Difference) -> Notes:
    old, new = found.before or {}, found.after or {}
    for name in {**new, **old}:
        if name not in old:
            api = new[name]
            yield note(
                "api-added",
                "New API {} at {}, with the credential {}.",
                name or "with no name",
                api.get("base_url", "an address that the host gives"),
                "; ".join(map(credential_text, api["auth"])) or "none",
            )
        elif name not in new:
            yield note("api-removed", "The API {} is gone.", name or "with no name")
        else:
            prefix = f"apis.{name}." if name else ""
            yield from found.within(ApiContract, old[name], new[name], prefix)
    if len(old) == 1 < len(new):
        text = "With several APIs, the host must name the API of each of its settings."
        yield note("api-name-required", text)
    if reordered(list(old), list(new)):
        yield note("rewritten", "The APIs are listed in another order.")


def _new_names(old: Contracts, new: Contracts) -> dict[str, str]:
    """Pairs each API that is gone with the new one that most of its tools now call."""
    gone = apis_of(old).keys() - apis_of(new).keys()
    added = apis_of(new).keys() - apis_of(old).keys()
    now = {tool["name"]: api_name(tool) for tool in new["tools"]}
    moves = Counter((api_name(tool), now.get(tool["name"])) for tool in old["tools"])
    names: dict[str, str] = {}
    for (was, name), _ in moves.most_common():
        if was in gone - names.keys() and name in added - {*names.values()}:
            names[was] = str(name)
    return names


def _renamed(was: str, now: str) -> Note:
    if not was:
        return note("setting-changed", "The API is now named {}.", now)
    if not now:
        return note("api-removed", "The API {} no longer has a name.", was)
    return note("api-removed", "The API {} is now named {}.", was, now)


def _with_apis(contracts: Contracts, names: dict[str, str]) -> Contracts:
    copy: Contracts = plain_copy(contracts)
    copy["apis"] = {names.get(name, name): api for name, api in apis_of(copy).items()}
    copy.pop("auth", None)
    copy.pop("base_url", None)
    for caller in _callers(copy):
        name = caller["request"].pop("api", "")
        if name := names.get(name, name):
            caller["request"] = {"api": name, **caller["request"]}
    return copy
