"""The types of a whole contract, and of the parts that say when a call may go ahead."""

from typing import Literal, NotRequired, TypeAlias, TypedDict

from .wire import (
    Credential,
    Expression,
    Input,
    JsonObject,
    Keep,
    Member,
    Output,
    Paging,
    RequestTemplate,
    Schema,
)

FORMAT = 1

Level: TypeAlias = Literal["read", "prepare", "write"]
Template: TypeAlias = str  # text with {expression} in it


class NotFor(TypedDict):
    text: str
    use: NotRequired[str]


class DeclaredError(TypedDict):
    code: NotRequired[str]
    hint: NotRequired[str]
    use: NotRequired[str]
    # It is the effect of a write that got this status.
    effect: NotRequired[Literal["none", "unknown"]]


class OwnRead(TypedDict):
    """A read that the package makes for itself. The model never sees it."""

    operation_id: NotRequired[str]
    arguments: dict[str, Expression]  # the overlay's `with`
    input_schema: Schema  # It covers those arguments, and the one that pages.
    request: RequestTemplate
    returns: NotRequired[list[str]]  # the JSON types that the spec promises
    # It takes arguments that select a page, and the reply may not announce the next.
    paged: NotRequired[bool]
    all_pages: NotRequired[bool]
    # This path leads to a page's items. Without it, the page is a list.
    items: NotRequired[list[str]]
    paging: NotRequired[Paging]


class Lookup(OwnRead):
    each: NotRequired[Expression]  # It gives a list, and `arguments` see each `item`.
    optional: NotRequired[bool]  # If true, a 404 gives null.
    first_page: NotRequired[bool]  # If false, one page of several cannot be judged.


class Confirmation(OwnRead):
    happened: Expression
    absent_after: NotRequired[float]
    failed: NotRequired[Expression]  # It shows that an accepted write came to nothing.


class KeptField(TypedDict):
    input: Input  # It says how the field is sent, and has no source.
    required: NotRequired[bool]
    merged: NotRequired[list[list[str]]]  # A call may give these objects in part.
    without: NotRequired[list[list[str]]]  # the paths of read-only members within it


class KeptFields(TypedDict):
    """The body fields that an update takes from `keep`, unless the call has them."""

    fields: list[KeptField]
    record: NotRequired[list[str]]  # where the lookup's reply holds them
    # The body wraps the record in its only field, and takes these members of it.
    members: NotRequired[list[str]]
    if_match: NotRequired[str]  # the header that takes the lookup's ETag


class Rule(TypedDict):
    code: str
    require: Expression
    says: Template
    enforce: NotRequired[bool]  # If false, the rule is recorded and stops nothing.
    use: NotRequired[str]


class After(TypedDict):
    tool: str
    same: list[str]  # arguments of both tools
    within: float
    whole_lists: NotRequired[bool]  # One page of a list cannot be judged.
    uses_all: NotRequired[bool]  # A write uses up every matching result, not only one.


class ReversibleBy(TypedDict):
    by: str
    arguments: NotRequired[dict[str, Expression]]  # the overlay's `with`


class ApprovalPolicy(TypedDict):
    # A map gives a schema for each dotted argument. If absent, every call asks.
    unless: NotRequired[dict[str, Schema] | Expression]
    summary: NotRequired[Template]


class Limit(TypedDict):
    """Either `calls`, or `total` with `maximum`."""

    calls: NotRequired[int]
    total: NotRequired[Expression]
    maximum: NotRequired[float]
    per: float
    by: NotRequired[Expression]  # It may be "everyone". If absent, it is the principal.
    name: NotRequired[str]  # Limits of one name count together, across tools.
    then: NotRequired[Literal["ask"]]  # If absent, a call past the limit is refused.
    unit: NotRequired[str]


class Idempotency(TypedDict):
    location: Literal["header", "query", "body"]
    name: str
    path: NotRequired[list[str]]  # The key's place within that field's object.
    style: NotRequired[str]  # These three say how such an object is written.
    explode: NotRequired[bool]
    media_type: NotRequired[str]
    max_length: NotRequired[int]
    format: NotRequired[Literal["uuid"]]  # The API wants the key spelt as a UUID.
    quoted: NotRequired[bool]  # The key is sent in quotes, as the IETF draft asks.
    honoured: bool
    honoured_for: NotRequired[float]  # The API keeps keys this long, or else `window`.
    repeatable: bool
    # These are dotted arguments. If absent, all count.
    identity: NotRequired[list[str]]
    window: float
    check: NotRequired[str]  # a read tool that shows whether the write happened
    confirm: NotRequired[Confirmation]


class Variables(TypedDict, total=False):
    """What a tool's expressions need to know of the values that they see."""

    context: list[str]  # The host must give these.
    optional_context: list[str]  # These are read only through `has` or `?`.
    doubles: dict[str, Keep]  # It marks each variable's fields of type `number`.


class Example(TypedDict):
    name: str
    arguments: JsonObject
    context: NotRequired[JsonObject]
    principal: NotRequired[str]
    given: NotRequired[JsonObject]  # It gives lookups, now, prepared and response.
    expect: str  # ok, or an error code


class Prompt(TypedDict):
    say: str
    tool: NotRequired[str]  # It is absent if no tool serves the prompt.
    arguments: NotRequired[JsonObject]


class ToolContract(TypedDict):
    name: str
    operation_id: NotRequired[str]
    deprecated: NotRequired[bool]
    level: Level
    does: str
    not_for: list[NotFor]
    description: str  # the exact text that the model reads
    input_schema: Schema  # JSON Schema 2020-12, shown and enforced
    # Every argument of at least one group must be given. Providers refuse `anyOf` at
    # the root of a schema, so the description states this rule instead.
    requires_any: NotRequired[list[list[str]]]
    extra_inputs: NotRequired[list[Member]]  # arguments that only expressions read
    repair: NotRequired[bool]
    uuid_case: NotRequired[Literal["lower"]]  # It applies to each UUID with no `case`.
    request: RequestTemplate
    # The JSON types that the spec promises, or "any". See `media.usual_types`.
    returns: NotRequired[list[str]]
    keep: NotRequired[Expression]  # the name of a lookup
    kept: NotRequired[KeptFields]
    output: Output
    errors: dict[str, DeclaredError]  # by "404", "4XX" or "default"
    success: NotRequired[Expression]
    timeout: float
    # It lists those in use, each after those that it needs.
    lookups: NotRequired[dict[str, Lookup]]
    # This is only for readers. Each expression binds the values that it uses.
    let: NotRequired[dict[str, Expression]]
    rules: NotRequired[list[Rule]]
    variables: NotRequired[Variables]  # It is present if the tool has any expression.
    limit: NotRequired[Limit | list[Limit]]  # It is a list only for two or more.
    examples: NotRequired[list[Example]]
    # Every write has the next three, and only a write has the last two.
    reversible: NotRequired[bool | ReversibleBy]
    approval: NotRequired[Literal["always", "never"] | ApprovalPolicy]
    idempotency: NotRequired[Idempotency]
    after: NotRequired[After]
    lock: NotRequired[Expression]
    lock_until_settled: NotRequired[bool]  # An unknown outcome keeps the lock.
    asks_after_denial: NotRequired[bool]  # After a no, other calls need approval too.


class ApiContract(TypedDict):
    base_url: NotRequired[str]  # If it is absent, the host must give one.
    auth: list[Credential]  # All of these are sent together.


class Contracts(TypedDict):
    format: int
    edition: NotRequired[int]  # If it is absent, the edition is 1.
    runtime: NotRequired[Literal["installed"]]  # If absent, the runtime is copied.
    package: str
    # A package has `apis`, or else the next two for its one API. Use `apis_of`.
    apis: NotRequired[dict[str, ApiContract]]
    base_url: NotRequired[str]
    auth: NotRequired[list[Credential]]
    language: NotRequired[str]  # If it is absent, the language is English.
    phrases: NotRequired[dict[str, str]]  # the overlay's own, by key
    tools: list[ToolContract]
    prompts: NotRequired[list[Prompt]]


def apis_of(contracts: Contracts) -> dict[str, ApiContract]:
    """Returns the APIs by name. The one API of a package without `apis` is named ""."""
    if "apis" in contracts:
        return contracts["apis"]
    api: ApiContract = {"auth": contracts["auth"]}
    if "base_url" in contracts:
        api["base_url"] = contracts["base_url"]
    return {"": api}


def api_name(caller: ToolContract | OwnRead) -> str:
    """Returns the key in `apis_of` of the API that gets this request."""
    return caller["request"].get("api", "")


def variable_name(package: str, api: str, setting: str) -> str:
    """Returns the environment variable for one setting of an API."""
    return "_".join(filter(None, (package, api, setting))).upper()


def key_name(rules: Idempotency) -> str:
    """Returns the header or the dotted field that carries a write's key."""
    return ".".join([rules["name"], *rules.get("path", ())])


def enforced_rules(tool: ToolContract) -> list[Rule]:
    return [rule for rule in tool.get("rules", ()) if rule.get("enforce", True)]


def limits_of(tool: ToolContract) -> list[Limit]:
    limit = tool.get("limit", [])
    return limit if isinstance(limit, list) else [limit]


def approval_policy(tool: ToolContract) -> ApprovalPolicy:
    """Returns the tool's `approval`, or an empty policy where that is not a map."""
    approval = tool.get("approval")
    return approval if isinstance(approval, dict) else {}


def confirmation_of(tool: ToolContract) -> Confirmation | None:
    return tool["idempotency"].get("confirm") if "idempotency" in tool else None


def may_ask(tool: ToolContract) -> bool:
    """Says whether some call of the tool can need a person's approval."""
    asks_past_limit = any("then" in limit for limit in limits_of(tool))
    return asks_past_limit or tool.get("approval", "never") != "never"


def may_skip_approval(tool: ToolContract) -> bool:
    """Says whether some call of the tool can be sent with nobody asked."""
    approval = tool.get("approval", "never")
    return "unless" in approval if isinstance(approval, dict) else approval == "never"


def declared_error(errors: dict[str, DeclaredError], status: int) -> DeclaredError:
    """Returns the entry that applies to a status, or an empty one."""
    keys = (str(status), f"{status // 100}XX", "default")
    return next((errors[key] for key in keys if key in errors), DeclaredError())
