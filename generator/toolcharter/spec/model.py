"""One operation of a spec, in the same form whichever version described it.

Schemas stay raw, with their references unresolved: following them all would reach
most of a large spec, so `schemas` follows only those that a tool needs.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from toolcharter_runtime.contract import Location

RawSchema: TypeAlias = Any  # It is whatever the spec holds where a schema belongs.


@dataclass(frozen=True)
class OperationEntry:
    """What is known of an operation without reading it in full."""

    id: str | None
    method: str  # as sent
    path: str  # as the spec writes it
    summary: str = ""
    tags: tuple[str, ...] = ()
    deprecated: bool = False

    @property
    def route(self) -> str:
        return f"{self.method} {self.path}"


@dataclass(frozen=True)
class Encoding:
    """How a parameter or form field is written. None means the spec does not say."""

    style: str | None = None
    explode: bool | None = None
    allow_reserved: bool = False
    media_type: str | None = None


@dataclass(frozen=True)
class Parameter:
    name: str
    location: Location
    required: bool
    schema: RawSchema
    description: str = ""
    encoding: Encoding = Encoding()


@dataclass(frozen=True)
class Content:
    media_type: str
    # It is {} if the spec gives none. An `itemSchema` becomes an array.
    schema: RawSchema
    encodings: Mapping[str, Encoding] = field(default_factory=dict)
    example: Any = None  # Only a response has one.


@dataclass(frozen=True)
class RequestBody:
    contents: tuple[Content, ...]  # These are in the spec's order, and never empty.
    required: bool
    description: str = ""


@dataclass(frozen=True)
class Response:
    status: str  # "200", "2XX" or "default"
    contents: tuple[Content, ...]
    description: str = ""
    headers: tuple[str, ...] = ()  # their names, in lower case


@dataclass(frozen=True)
class SecurityScheme:
    # oauth2 means client credentials; any other flow ends in a bearer token.
    type: Literal["bearer", "basic", "header", "query", "cookie", "oauth2"]
    name: str | None = None
    token_url: str | None = None
    scopes: tuple[str, ...] = ()
    refresh_url: str | None = None  # It belongs to a flow in which a person signs in.


@dataclass(frozen=True)
class Operation:
    entry: OperationEntry
    path: str  # It has no fragment, and one path parameter for each placeholder.
    parameters: tuple[Parameter, ...]
    body: RequestBody | None
    responses: tuple[Response, ...]
    server: str | None  # It is absolute, or a path if the spec gives no host.
    security: tuple[tuple[SecurityScheme, ...], ...]  # Any one group is enough.
    description: str = ""
    repairs: tuple[str, ...] = ()  # These say which mistakes were tolerated, and how.
