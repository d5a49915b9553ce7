"""Changes to a package's APIs, and moves between the two ways of declaring them."""

from collections import Counter
from typing import Any

from toolcharter.diff.difference import Difference
from toolcharter.diff.findings import Note, Notes, note, reordered
from toolcharter.wording.contracts import credential_text
from toolcharter_runtime.contract import ApiContract, Contracts, api_name, apis_of
from toolcharter_runtime.snapshot import plain_copy


def aligned(old: Contracts, new: Contracts) -> tuple[Contracts, Contracts, list[Note]]:
    """Returns both with `apis`, under the new names, and notes on the renaming.

    A tool that only moved into `apis` then differs in nothing.
    """
    if "apis" not in old and "apis" not in new:
        return old, new, []
    names = _new_names(old, new)
    notes = [_renamed(was, now) for was, now in names.items()]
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
    for tool in copy["tools"]:
        callers: list[Any] = [tool, *tool.get("lookups", {}).values()]
        if "idempotency" in tool and "confirm" in tool["idempotency"]:
            callers.append(tool["idempotency"]["confirm"])
        for caller in callers:
            name = caller["request"].pop("api", "")
            if name := names.get(name, name):
                caller["request"] = {"api": name, **caller["request"]}
    return copy
