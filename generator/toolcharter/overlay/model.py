"""The overlay as typed values. Both of its forms lower to this one model."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from toolcharter.diagnostics import Place
from toolcharter.runtime.contract import Level

Duration = float  # seconds; written 30s, 15m, 24h or 7d
Integration = Literal["mcp", "openai-agents", "pydantic-ai", "langchain", "postgres"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Auth(Section):
    type: Literal["none", "bearer", "basic", "header", "query", "cookie", "oauth2"]
    env: str | None = None
    name: str | None = None
    prefix: str | None = None
    optional: bool = False
    token_url: str | None = None
    scopes: list[str] | None = None


class NotFor(Section):
    text: str
    use: str | None = None


class DeclaredError(Section):
    code: str
    hint: str | None = None
    use: str | None = None


class InputRule(Section):
    name: str | None = None
    fixed: Any = None
    context: str | None = None
    required: bool | None = None
    sensitive: bool = False
    description: str | None = None

    @property
    def is_fixed(self) -> bool:
        return "fixed" in self.model_fields_set  # null is a value too

    @property
    def constraints(self) -> dict[str, Any]:
        """The JSON Schema keywords written beside the keys above."""
        raise NotImplementedError


class ReversibleBy(Section):
    by: str


class ApprovalUnless(Section):
    unless: dict[str, dict[str, Any]]


class Limit(Section):
    calls: int
    per: Duration


class Idempotency(Section):
    header: str | None = None
    field: str | None = None
    max_length: int | None = None
    honoured: bool = False
    repeatable: bool = False
    identity: list[str] | None = None
    window: Duration = 86400
    check: str | None = None


class Paging(Section):
    argument: str
    kind: Literal["cursor", "page", "offset"] = "cursor"
    source: str | None = None
    more: str | None = None


class Tool(Section):
    operation: str
    does: str
    not_for: list[NotFor]
    level: Level
    output: dict[str, str | None] | Literal["all"]
    inputs: dict[str, InputRule] | None = None
    errors: dict[str, DeclaredError] = {}
    reversible: bool | ReversibleBy | None = None
    approval: Literal["always", "never"] | ApprovalUnless | None = None
    limit: Limit | None = None
    idempotency: Idempotency | None = None
    paging: Paging | None = None
    media_type: str | None = None
    timeout: Duration = 30
    max_items: int = 100
    max_bytes: int = 50_000
    accept: dict[str, str] = {}


class Settings(Section):
    toolcharter: Literal[1]
    package: str
    spec: str | None = None
    out: str = "."
    project: bool = False
    integrations: list[Integration] = ["mcp"]
    patches: list[str] = []
    allow_remote_refs: bool = False
    base_url: str | None = None
    server_variables: dict[str, str] = {}
    auth: list[Auth] | None = None
    max_tools: int = 10


@dataclass(frozen=True)
class Overlay:
    path: Path
    settings: Settings
    tools: dict[str, Tool]  # with `defaults` merged in, except for their inputs
    tool_names: tuple[str, ...]  # includes tools too faulty to be in `tools`
    # `defaults.inputs`: each applies to the operations that have that argument.
    common_inputs: dict[str, InputRule]
    # Where a key was written, or else its nearest parent: place("tools", name, "does").
    place: Callable[..., Place]
