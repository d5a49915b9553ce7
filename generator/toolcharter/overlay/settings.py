"""The keys at the root of an overlay, apart from its tools."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field
from pydantic_core import PydanticCustomError

from toolcharter.overlay.deferred import Before, Deferred
from toolcharter.overlay.editions import EDITIONS
from toolcharter.overlay.examples import Prompt
from toolcharter.overlay.inputs import Headers
from toolcharter.overlay.names import package_name_problem, usable_package_name
from toolcharter.overlay.scalars import (
    Flag,
    Text,
    any_case,
    header_name,
    matching,
    one_or_more,
    short_for,
)
from toolcharter.overlay.section import Keys, Section, fault, shown
from toolcharter_runtime.results import ConfigurationError

API_NAME = r"[a-z][a-z0-9_]{0,39}"
Integration = Literal[
    "mcp", "openai-agents", "pydantic-ai", "langchain", "postgres", "console", "testing"
]
Grant = Literal["client_credentials", "refresh_token"]
AuthType = Literal["none", "bearer", "basic", "header", "query", "cookie", "oauth2"]
_AUTH_KEYS = {
    "none": (),
    "bearer": ("env", "optional", "prefix"),
    "basic": ("env", "optional"),
    "header": ("env", "optional", "name", "prefix"),
    "query": ("env", "optional", "name", "prefix"),
    "cookie": ("env", "optional", "name", "prefix"),
    "oauth2": ("env", "optional", "token_url", "scopes", "audience", "grant"),
}

# The message leaves the value out: a common mistake is to paste the secret itself.
_variable = matching(
    r"[A-Za-z_][A-Za-z0-9_]*",
    "is not the name of an environment variable.",
    "Give only the name, such as SHOP_TOKEN, never the secret or a $.",
)
_prefix = matching(r"[ -~]*", "holds a character that cannot be sent.", "Use ASCII.")
_path = matching(r"[^\x00-\x1f]*", "holds a control character.", "Use single quotes.")
_language = matching(
    r"[A-Za-z]{2,3}([-_][A-Za-z0-9]{1,8})*",
    "is not the tag of a language.",
    "Write one such as en, pt or pt-BR.",
)
_direct_reference = matching(
    r"(?i:toolcharter([-_.]runtime)?) *(\[[\w, -]*\])? *"
    r"@ *[a-z][a-z+]*:[!-~]+( +;[ -~]+)?",
    "is not a direct reference to the runtime.",
    "Write 'toolcharter-runtime @ URL', with the URL of the wheel or of a git "
    "repository. The name alone could install a stranger's package from an index.",
)
Runtime = Literal["installed", "copied"]
_AuthType = Annotated[AuthType, any_case(AuthType)]
_Integration = Annotated[Integration, any_case(Integration)]
_Path = Annotated[Text, AfterValidator(_path)]


class Auth(Section):
    """One credential. The secret itself stays in the environment."""

    synonyms = {"header": "name"}  # noqa: RUF012

    type: _AuthType = Field(
        description="Say none, bearer, basic, header, query, cookie or oauth2."
    )
    env: Annotated[str, AfterValidator(_variable)] | None = Field(
        None, description="Name the environment variable that holds the secret."
    )
    name: Text | None = Field(
        None, description="Name the header, query parameter or cookie."
    )
    prefix: Annotated[str, AfterValidator(_prefix)] | None = Field(
        None, description="Give the text before the secret, such as 'token '."
    )
    optional: Flag = Field(
        False, description="Say true to call anonymously when the secret is not set."
    )
    token_url: Text | None = Field(None, description="Give the OAuth2 token endpoint.")
    scopes: Annotated[list[Text], one_or_more(str)] | None = Field(
        None, description="List the OAuth2 scopes to ask for."
    )
    audience: Text | None = Field(
        None, description="Give the audience to ask the token endpoint for."
    )
    grant: Annotated[Grant, any_case(Grant)] = Field(
        "client_credentials",
        description="Say how tokens are obtained: client_credentials or refresh_token.",
    )

    def contradictions(self) -> Iterator[PydanticCustomError]:
        for key in sorted(self.model_fields_set - {"type", *_AUTH_KEYS[self.type]}):
            types = ", ".join(name for name, keys in _AUTH_KEYS.items() if key in keys)
            problem = f"does not apply to the type '{self.type}'."
            yield fault(problem, f"Remove it, or use one of: {types}.", at=key)
        if self.name and self.type in ("header", "cookie"):
            try:
                header_name(self.name)
            except PydanticCustomError as error:
                said = error.context or {}
                yield fault(said["problem"], said["remedy"], at="name")


def _version(value: object) -> object:
    if type(value) is not int or value not in EDITIONS:
        raise fault(f"cannot be {shown(value)}.")
    return value


def _package(name: str) -> str:
    if problem := package_name_problem(name):
        raise fault(f"{problem}.", f"Try '{usable_package_name(name)}'.")
    return name


def _address(url: str) -> str:
    from toolcharter_runtime.http.request.building import check_base_url

    try:
        check_base_url(url)
    except ConfigurationError as error:
        raise fault(str(error).removeprefix("base_url ")) from None
    return url


def _one_kind(credentials: list[Auth]) -> list[Auth]:
    for index, credential in enumerate(credentials):
        if credential.type == "none" and len(credentials) > 1:
            remedy = "Remove it. To allow anonymous calls, say 'optional: true'."
            raise fault("is 'none' beside other credentials.", remedy, at=index)
    return credentials


def _digits_as_text(value: object) -> object:
    return str(value) if type(value) is int else value


_Auth = Annotated[Auth, short_for("type", Auth, _AuthType)]
_Variable = Annotated[str, Before(_digits_as_text, written=str | int)]


def _api_name(name: str) -> str:
    if not re.fullmatch(API_NAME, name):
        remedy = "Use lower-case letters, digits and underscores, as in billing."
        raise fault("cannot be part of an environment variable's name.", remedy)
    if name == "mcp":  # <PACKAGE>_MCP_TOKEN is the MCP server's own secret.
        raise fault("is the name of the package's own server.", "Choose another.")
    return name


class ApiSettings(Section):
    """One API. An overlay with no `apis` has these keys at its root."""

    synonyms = {"openapi": "spec", "server": "base_url", "url": "base_url"}  # noqa: RUF012

    spec: _Path | None = Field(
        None,
        description="Give the spec's URL, its path from this file or a FastAPI "
        "module:app; or pass --spec.",
    )
    patches: Annotated[list[_Path], one_or_more(str)] = Field(
        [], description="List OpenAPI Overlay documents that repair the spec first."
    )
    base_url: Annotated[Text, AfterValidator(_address)] | None = Field(
        None, description="Give the API's address. Default: the spec's server."
    )
    server_variables: dict[str, _Variable] = Field(
        {}, description="Map the variables of the spec's server URL to values."
    )
    auth: (
        Annotated[
            list[_Auth],
            Field(min_length=1),
            AfterValidator(_one_kind),
            one_or_more(_Auth),
        ]
        | None
    ) = Field(
        None,
        description="Give a credential, as in {type: bearer, env: SHOP_TOKEN}, a list "
        "of them, or none.",
    )
    headers: Headers = Field(
        {}, description="Map constant headers of every request to their values."
    )


_Apis = Annotated[
    dict[Annotated[str, AfterValidator(_api_name)], ApiSettings], Field(min_length=1)
]


class Settings(ApiSettings):
    toolcharter: Annotated[Literal[1, 2, 3], BeforeValidator(_version)] = Field(
        description="Give the edition of the overlay's defaults: the number 3, 2 or 1."
    )
    package: Annotated[str, AfterValidator(_package)] = Field(
        description="Name the Python package to generate, such as shop_tools."
    )
    apis: Annotated[_Apis, Deferred(_Apis)] | None = Field(
        None,
        description="Map the name of each API to its spec, patches, base_url, "
        "server_variables, auth and headers.",
    )
    out: _Path = Field(
        ".", description="Give the folder for the package, as a path from this file."
    )
    project: Flag = Field(
        False, description="Say true to add a pyproject.toml, a README and tests."
    )
    runtime: Annotated[Runtime, any_case(Runtime)] | None = Field(
        None,
        description="Say installed to import toolcharter_runtime, or copied to put it "
        "in the package. Default: installed, or copied before edition 3.",
    )
    runtime_requirement: Annotated[str, AfterValidator(_direct_reference)] | None = (
        Field(
            None,
            description="Say where the project's pyproject.toml gets the runtime, as "
            "in 'toolcharter-runtime @ URL'.",
        )
    )
    integrations: Annotated[list[_Integration], one_or_more(_Integration)] = Field(
        ["mcp"], description="List the adapters that the package offers; [] for none."
    )
    allow_remote_refs: Flag = Field(
        False, description="Say true to follow references to other hosts."
    )
    max_tools: Annotated[int, Field(ge=1)] = Field(
        10, description="Give the most tools that this overlay may hold."
    )
    repair: Flag | None = Field(
        None,
        description="Say true to mend arguments that a client has garbled. Default: "
        "true, or false in edition 1.",
    )
    language: Annotated[str, AfterValidator(_language)] = Field(
        "en", description="Give the language of the fixed phrases: en or pt."
    )
    phrases: _Path | None = Field(
        None, description="Give the path of a file that maps phrases to your wording."
    )
    prompts: Annotated[list[Prompt], Deferred(list[Prompt])] = Field(
        [], description="List what users say, and the right tool, for `eval`."
    )

    @property
    def every_api(self) -> dict[str, ApiSettings]:
        """Returns the APIs by name. Without `apis`, the only one is named ""."""
        return self.apis or {"": self}

    @property
    def copies_runtime(self) -> bool:
        return (self.runtime or EDITIONS[self.toolcharter].runtime) == "copied"

    @property
    def base_language(self) -> str:
        """Returns the language without its region, such as pt for pt-BR."""
        return re.split("[-_]", self.language)[0].lower()


def keys_of_api(name: str) -> Keys:
    """Returns where an API's keys stand in the overlay."""
    return ("apis", name) if name else ()


class Root(Settings):
    """All the keys at the root. `tools.py` reads inside the last two."""

    defaults: dict[str, Any] = Field(
        {}, description="Give the keys that all tools share, as in {timeout: 30s}."
    )
    tools: dict[str, Any] = Field(
        min_length=1, description="Map the name of each tool to its contract."
    )
