"""A package's contracts, loaded once, with what is derived from them on first use."""

import json
from functools import cached_property
from pathlib import Path
from typing import Self

from .. import providers
from ..contract import FORMAT, Contracts, JsonObject, ToolContract
from ..contract.members import all_members
from ..guards.arguments import ArgumentChecker
from ..results import ConfigurationError
from ..writes.identity import digest, route_of


class Tool:
    def __init__(self, contract: ToolContract) -> None:
        self.contract = contract
        self.name = contract["name"]
        self.checker = ArgumentChecker(contract)
        members = list(all_members(contract["request"]["inputs"]))
        self.context_names = [m["context"] for m in members if "context" in m]
        self.has_sensitive = any(member.get("sensitive") for member in members)

    @cached_property
    def version(self) -> str:
        """Changes with any word of the contract."""
        return digest(self.contract)

    @cached_property
    def route(self) -> str:
        return route_of(self.contract)


class Charter:
    def __init__(self, contracts: Contracts) -> None:
        self.contracts = contracts
        self.tools = {tool["name"]: Tool(tool) for tool in contracts["tools"]}

    @classmethod
    def load(cls, path: Path) -> Self:
        remedy = "Run `toolcharter generate` again."
        try:
            contracts = json.loads(path.read_bytes())
            if contracts["format"] == FORMAT:
                return cls(contracts)
        except (OSError, ValueError, KeyError, TypeError) as error:
            message = f"{path} cannot be read ({error!r}). {remedy}"
            raise ConfigurationError(message) from error
        raise ConfigurationError(f"{path} is not in format {FORMAT}. {remedy}")

    def definitions(
        self, provider: providers.Provider, *, strict: bool = False
    ) -> list[JsonObject]:
        """The tool definitions to give a model. This needs no credential."""
        return providers.definitions(self.contracts["tools"], provider, strict=strict)
