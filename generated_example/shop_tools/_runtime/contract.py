"""The shape of `contracts.json`: what reviewers read is what the package enforces.

Durations are in seconds. A key that does not apply is absent, never null.
"""

from typing import Any, Literal, NotRequired, TypeAlias, TypedDict

FORMAT = 1

JsonObject: TypeAlias = dict[str, Any]
Schema: TypeAlias = dict[str, Any]
Level: TypeAlias = Literal["read", "prepare", "write"]
Location: TypeAlias = Literal[
    "path", "query", "querystring", "header", "cookie", "body"
]
# True keeps a value whole. A map keeps the named members of an object, or of each
# object in an array; "*" stands for every member.
Keep: TypeAlias = "Literal[True] | dict[str, Keep]"


class Credential(TypedDict):
    type: Literal["bearer", "basic", "header", "query", "cookie", "oauth2"]
    env: str  # basic holds "user:password"; oauth2 "client_id:client_secret"
    name: NotRequired[str]  # of the header, query parameter or cookie
    prefix: NotRequired[str]  # put before the secret exactly as it stands
    optional: NotRequired[bool]  # without the secret, call anonymously
    token_url: NotRequired[str]  # oauth2; may be relative to the base URL
    scopes: NotRequired[list[str]]


class Member(TypedDict):
    """Where one value on the wire comes from: the model, the overlay or the host."""

    name: NotRequired[str]  # on the wire; absent for a whole body
    argument: NotRequired[str]  # the name that the model sees
    fixed: NotRequired[Any]
    context: NotRequired[str]
    schema: NotRequired[Schema]  # what a context value must satisfy
    sensitive: NotRequired[bool]
    # Rules for the members of this object, or of each object in this array. Members
    # without a rule pass unchanged. Unless `array` is set, an object with a fixed or
    # context member at any depth is sent even when the model leaves it out.
    members: NotRequired[list["Member"]]
    array: NotRequired[bool]


class Input(Member):
    """A parameter, a property of an object body, or a whole body."""

    location: Location
    # Parameters and form fields that are not sent as `media_type` have both.
    style: NotRequired[str]  # OpenAPI's, or tabDelimited
    explode: NotRequired[bool]
    allow_reserved: NotRequired[bool]
    media_type: NotRequired[str]  # a `content` parameter, or a form or multipart field
    binary: NotRequired[bool]  # base64 text (or a list of it), sent as its bytes


class Body(TypedDict):
    media_type: str
    required: bool  # if so, an object body is sent even with no property


class Request(TypedDict):
    method: str
    path: str
    base_url: NotRequired[str]  # when this operation has a server of its own
    inputs: list[Input]
    body: NotRequired[Body]
    accept: NotRequired[str]


class Paging(TypedDict):
    """How to get the next page when the API sends no `Link` header."""

    argument: str
    # cursor: the value at `source`, which is the last item's when the path crosses a
    # list. page: one more than this call's. offset: this call's plus the item count.
    kind: Literal["cursor", "page", "offset"]
    source: NotRequired[list[str]]
    more: NotRequired[list[str]]  # a boolean that is false on the last page
    first: NotRequired[int]  # the page or offset that an absent argument means


class Output(TypedDict):
    keep: Keep
    meanings: dict[str, str]  # by output path
    schema: Schema  # of `data` as the spec promises it; never enforced
    max_items: int
    max_bytes: int
    paging: NotRequired[Paging]


class NotFor(TypedDict):
    text: str
    use: NotRequired[str]


class DeclaredError(TypedDict):
    code: str
    hint: NotRequired[str]
    use: NotRequired[str]


class ReversibleBy(TypedDict):
    by: str


class ApprovalUnless(TypedDict):
    unless: dict[str, Schema]  # by argument; dots reach into objects


class Limit(TypedDict):
    calls: int
    per: float


class Idempotency(TypedDict):
    location: Literal["header", "query", "body"]
    name: str
    max_length: NotRequired[int]
    format: NotRequired[Literal["uuid"]]  # the API wants the key hyphenated as one
    honoured: bool
    repeatable: bool
    identity: NotRequired[list[str]]  # arguments, dotted like `unless`; absent: all
    window: float
    check: NotRequired[str]  # a read tool that shows whether the write happened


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
    request: Request
    output: Output
    errors: dict[str, DeclaredError]  # by "404", "4XX" or "default"
    timeout: float
    # Writes have the next three; any level may have a limit.
    reversible: NotRequired[bool | ReversibleBy]
    approval: NotRequired[Literal["always", "never"] | ApprovalUnless]
    idempotency: NotRequired[Idempotency]
    limit: NotRequired[Limit]


class Contracts(TypedDict):
    format: int
    package: str
    base_url: NotRequired[str]  # absent: the host must give one
    auth: list[Credential]  # all are sent together
    tools: list[ToolContract]
