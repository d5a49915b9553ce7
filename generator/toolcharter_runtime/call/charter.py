"""A package's contracts, loaded once, with what is derived from them on first use."""

import json
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from .. import phrases, providers
from ..arguments.cases import lower_uuids_in
from ..arguments.checker import ArgumentChecker
from ..contract import (
    FORMAT,
    After,
    Contracts,
    Input,
    JsonObject,
    Member,
    OwnRead,
    Schema,
    ToolContract,
    api_name,
    approval_policy,
    confirmation_of,
    limits_of,
    may_ask,
)
from ..contract.members import all_members, inputs_of
from ..contract.paths import resolve
from ..contract.schema_paths import Names
from ..contract.shapes import unknown_parts
from ..expressions import Bindings, Unevaluable, names_in, uses
from ..expressions.parts import Reading
from ..ledger.identity import contract_digest, digest, fixed_values, route_of
from ..results import ConfigurationError
from ..snapshot import plain_copy
from ..text import printable
from ..version import RELEASE, UPGRADE

_UNBOUNDED = 2**62


class Read:
    """A lookup or a confirmation, shaped as a tool for the HTTP step to send."""

    def __init__(self, name: str, read: OwnRead, is_sensitive: bool) -> None:
        self.name = name
        self.api = api_name(read)
        self.declared = read
        self.arguments = read["arguments"]
        request = read["request"].copy()
        if is_sensitive:  # Its arguments may come from the tool's, and reach a log.
            request["inputs"] = [
                source | {"sensitive": True} if "argument" in source else source
                for source in request["inputs"]
            ]
        self.contract: ToolContract = {
            "name": name,
            "level": "read",
            "does": "",
            "not_for": [],
            "description": "",
            "input_schema": read["input_schema"],
            "request": request,
            "output": {
                "keep": True,
                "meanings": {},
                "schema": {},
                "max_items": _UNBOUNDED,
                "max_bytes": _UNBOUNDED,
            },
            "errors": {},
            "timeout": 0,
        }
        if "returns" in read:
            self.contract["returns"] = read["returns"]
        if paging := read.get("paging"):
            self.contract["output"]["paging"] = paging
        self.checker = ArgumentChecker(self.contract)

    @cached_property
    def digest(self) -> str:
        """Hashes all that decides the read's value, except its API and arguments."""
        read: JsonObject = dict(self.declared)
        request = read["request"]
        given = [each for each in request["inputs"] if "argument" not in each]
        whole = read.get("all_pages") and read.get("items", [])
        manner = "each" in read, whole, read.get("first_page", True)
        return digest([request["method"], request["path"], given, manner])


class Tool:
    def __init__(self, contract: ToolContract, charter: "Charter") -> None:
        self.contract = contract
        self.name = contract["name"]
        self.api = api_name(contract)
        self.is_write = contract["level"] == "write"
        self.checker = ArgumentChecker(contract)
        self.limits = limits_of(contract)
        self.may_ask = may_ask(contract)
        self._charter = charter
        self._reads: dict[str, OwnRead] = dict(contract.get("lookups", {}))
        if confirm := confirmation_of(contract):
            self._reads[""] = confirm
        own = list(all_members(inputs_of(contract)))
        self._members = [*own, *_members_of(self._reads.values())]
        self.has_sensitive = any(member.get("sensitive") for member in self._members)
        self.computes = "keep" in contract or any(
            "value" in each or "filename" in each for each in own
        )
        self.sent_context = _context_of(own)

    @cached_property
    def enforced(self) -> ToolContract:
        """Returns the contract without its `enforce: false` rules and their needs."""
        return uses.as_enforced(self.contract)

    @cached_property
    def observed_lookups(self) -> set[str]:
        """Returns the lookups that only rules with `enforce: false` need."""
        return self.contract.get("lookups", {}).keys() - self.enforced.get(
            "lookups", ()
        )

    @cached_property
    def observed_context(self) -> list[str]:
        """Returns the context keys that only `enforce: false` rules need."""
        optional = self.contract.get("variables", {}).get("optional_context", ())
        return sorted({*_context_of(self._members), *optional} - {*self.context_names})

    @cached_property
    def needed_reads(self) -> list[OwnRead]:
        return [v for k, v in self._reads.items() if k not in self.observed_lookups]

    @cached_property
    def apis(self) -> set[str]:
        return {self.api, *map(api_name, self.needed_reads)}

    @cached_property
    def needed_context(self) -> list[str]:
        sent = *self.sent_context, *_context_of(_members_of(self.needed_reads))
        judged = self.enforced.get("variables", {}).get("context", ())
        return list(dict.fromkeys([*sent, *judged]))

    @cached_property
    def context_names(self) -> list[str]:
        optional = self.enforced.get("variables", {}).get("optional_context", ())
        return list(dict.fromkeys([*self.needed_context, *optional]))

    @cached_property
    def version(self) -> str:
        """Hashes every part of the contract that affects a call."""
        bearing: JsonObject = plain_copy(self.enforced)
        bearing.pop("examples", None)
        # A move into `apis` keeps approvals, which are bound to the address anyway.
        confirm = bearing.get("idempotency", {}).get("confirm")
        for caller in (bearing, confirm, *bearing.get("lookups", {}).values()):
            if caller and caller["request"].get("api") == self.api:
                del caller["request"]["api"]
            # The spec alone decides these, and earlier releases lacked them.
            for key in ("returns", "paged") if caller else ():
                caller.pop(key, None)
        # The first release lacked this key, and its approvals must still hold.
        bearing["request"]["inputs"] = [
            {key: value for key, value in source.items() if key != "nullable"}
            for source in self.contract["request"]["inputs"]
        ]
        return digest(bearing)

    @cached_property
    def contract_digest(self) -> str:
        return contract_digest(self.contract)

    @cached_property
    def schema_digest(self) -> str:
        return digest(self.contract["input_schema"])[:12]

    @cached_property
    def guards_read(self) -> dict[str, Reading]:
        return uses.of_guards(self.contract)

    @cached_property
    def route(self) -> str:
        return route_of(self.contract)

    @cached_property
    def fixed_values(self) -> dict[str, str | None]:
        constants = {}
        for source in uses.of_inputs(self.contract):
            with suppress(Unevaluable):
                if not names_in(source):
                    constants[source] = Bindings({}, {}).value(source)
        return fixed_values(self.contract, constants)

    @cached_property
    def has_defaults(self) -> bool:
        return '"default": ' in json.dumps(self.contract["input_schema"])

    @cached_property
    def identity(self) -> list[Names] | None:
        paths = self.contract["idempotency"].get("identity")
        return None if paths is None else [self.keys_of(path) for path in paths]

    @cached_property
    def conditions(self) -> list[tuple[Names, Schema]]:
        unless = approval_policy(self.contract).get("unless")
        found = unless.items() if isinstance(unless, dict) else ()
        return [(self.keys_of(path), schema) for path, schema in found]

    @cached_property
    def inputs_by_argument(self) -> dict[str, Input]:
        inputs = self.contract["request"]["inputs"]
        return {source["argument"]: source for source in inputs if "argument" in source}

    @cached_property
    def hidden_context(self) -> set[str]:
        sensitive = (member for member in self._members if member.get("sensitive"))
        return set(_context_of(list(all_members(sensitive))))

    @cached_property
    def lookups(self) -> dict[str, Read]:
        named = ((name, read) for name, read in self._reads.items() if name)
        return {name: Read(name, read, self.has_sensitive) for name, read in named}

    @cached_property
    def confirmation(self) -> Read | None:
        read = self._reads.get("")
        return None if read is None else Read("confirm", read, self.has_sensitive)

    @property
    def own_reads(self) -> list[Read]:
        return [*self.lookups.values(), *filter(None, [self.confirmation])]

    @cached_property
    def undone_by(self) -> "Tool | None":
        reversible = self.contract.get("reversible")
        name = reversible["by"] if isinstance(reversible, dict) else ""
        return self._charter.tools.get(name)

    @cached_property
    def undoes(self) -> list["Tool"]:
        return [tool for tool in self._charter.tools.values() if tool.undone_by is self]

    @cached_property
    def followers(self) -> list[ToolContract]:
        """Returns the writes that need a call of this tool first."""
        tools = self._charter.contracts["tools"]
        return [t for t in tools if "after" in t and t["after"]["tool"] == self.name]

    @cached_property
    def prepares(self) -> list[After]:
        return [tool["after"] for tool in self.followers]

    def keys_of(self, path: str) -> Names:
        return resolve(path, self.contract["input_schema"])


class Charter:
    def __init__(self, contracts: Contracts, folder: Path | None = None) -> None:
        self.contracts = contracts
        self.folder = folder  # This is None for contracts held only in memory.
        self.tools = {tool["name"]: Tool(tool, self) for tool in contracts["tools"]}
        self.phrases = phrases.catalogue(
            contracts.get("language", "en"), contracts.get("phrases")
        )

    def as_key(self, value: Any) -> Any:
        """Returns the value of a `lock` or a `by`, in one spelling for every tool."""
        folds = any("uuid_case" in tool for tool in self.contracts["tools"])
        return lower_uuids_in(value) if folds else value

    @classmethod
    def load(cls, path: Path) -> Self:
        """Reads `contracts.json`, and raises if any part would go unenforced."""
        remedy = "Run `toolcharter generate` again."
        try:
            contracts = json.loads(path.read_bytes())
            if contracts["format"] != FORMAT:
                fault = f"is not in format {FORMAT}"
            elif unknown := next(unknown_parts(contracts), None):
                fault = f"has {printable(unknown)}"
            else:
                return cls(contracts, path.parent)
        except (OSError, ValueError, KeyError, TypeError) as error:
            message = f"{path} cannot be read ({error!r}). {remedy}"
            raise ConfigurationError(message) from error
        raise ConfigurationError(
            f"{path} {fault}, so toolcharter_runtime {RELEASE} cannot enforce it. "
            f"{UPGRADE} If the file was edited, run `toolcharter generate` again."
        )

    def file(self, name: str) -> Path:
        """Returns the path of one of the package's generated files."""
        assert self.folder, "contracts in memory have no files"
        return self.folder / name

    @cached_property
    def longest_window(self) -> float:
        writes = (tool.contract for tool in self.tools.values() if tool.is_write)
        return max((write["idempotency"]["window"] for write in writes), default=0.0)

    def definitions(
        self, provider: providers.Provider, *, strict: bool = False, prefix: str = ""
    ) -> list[JsonObject]:
        """Returns the tool definitions for a model. This needs no credential."""
        with phrases.speaking(self.phrases):
            tools = self.contracts["tools"]
            return providers.definitions(tools, provider, strict=strict, prefix=prefix)


def _members_of(reads: Iterable[OwnRead]) -> list[Member]:
    return [m for read in reads for m in all_members(read["request"]["inputs"])]


def _context_of(members: list[Member]) -> list[str]:
    return [member["context"] for member in members if "context" in member]
