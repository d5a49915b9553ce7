"""The parts of a contract that say what is sent, and what is kept of the reply."""

from typing import Any, Literal, NotRequired, TypeAlias, TypedDict

JsonObject: TypeAlias = dict[str, Any]
Schema: TypeAlias = dict[str, Any]
Expression: TypeAlias = str  # CEL
Location: TypeAlias = Literal[
    "path", "query", "querystring", "header", "cookie", "body"
]
# True keeps a value whole. A map keeps the named members of an object, or of each
# object in an array; "*" stands for every member.
Keep: TypeAlias = "Literal[True] | dict[str, Keep]"


class Credential(TypedDict):
    type: Literal["bearer", "basic", "header", "query", "cookie", "oauth2"]
    env: str  # For basic it holds "user:password", and for oauth2 "id:secret".
    name: NotRequired[str]  # It names the header, query parameter or cookie.
    prefix: NotRequired[str]  # It is put before the secret, with no space added.
    optional: NotRequired[bool]  # Without the secret, calls are anonymous.
    token_url: NotRequired[str]  # It may be relative to the base URL.
    scopes: NotRequired[list[str]]
    audience: NotRequired[str]
    grant: NotRequired[Literal["refresh_token"]]  # The default is client credentials.


class Member(TypedDict):
    """Where one value on the wire comes from: the model, the overlay or the host."""

    name: NotRequired[str]  # This is the API's name. A whole body has none.
    argument: NotRequired[str]  # the name that the model sees
    fixed: NotRequired[Any]
    context: NotRequired[str]
    value: NotRequired[Expression]  # The call path computes this into `fixed`.
    schema: NotRequired[Schema]  # what a context or computed value must satisfy
    encode: NotRequired[Literal["base64"]]  # The value is plain text until it is sent.
    case: NotRequired[Literal["lower", "upper"]]  # It applies to all text in the value.
    sensitive: NotRequired[bool]
    # Rules for the members of this object, or of each object in this array. Members
    # without a rule pass unchanged. Unless `array` is set, an object with a fixed,
    # context or computed member at any depth is sent even if the model leaves it out.
    members: NotRequired[list["Member"]]
    array: NotRequired[bool]


class Input(Member):
    """A parameter, a property of an object body, or a whole body."""

    location: Location
    # A parameter or form field has these two, unless it is sent as `media_type`.
    style: NotRequired[str]  # OpenAPI's, or tabDelimited
    explode: NotRequired[bool]
    allow_reserved: NotRequired[bool]
    # It is set for a `content` parameter, or a form or multipart field.
    media_type: NotRequired[str]
    # The value is base64 text, or a list of it, and is sent as bytes.
    binary: NotRequired[bool]
    slashes: NotRequired[bool]  # A path value may span segments.
    nullable: NotRequired[bool]  # The spec allows null, which stands for left out.
    formerly: NotRequired[str]  # This earlier spelling of `argument` is still accepted.
    filename: NotRequired[Expression]  # The call path computes this into `upload_name`.
    # It is set at run time, and sent where the call gives nothing.
    kept: NotRequired[Any]
    merged: NotRequired[list[list[str]]]  # It is set at run time. See `KeptField`.
    # It is set at run time. A list names each file.
    upload_name: NotRequired[str | list[str]]


class Body(TypedDict):
    media_type: str  # For a file, this may be a list or a range.
    list_media_type: NotRequired[str]  # It is used when the body is a list.
    required: bool  # If true, an object body is sent even with no property.


class RequestTemplate(TypedDict):
    api: NotRequired[str]  # its name in `apis`, if the package has that key
    method: str
    path: str
    base_url: NotRequired[str]  # It is set if the operation has a server of its own.
    inputs: list[Input]
    body: NotRequired[Body]
    accept: NotRequired[str]
    headers: NotRequired[dict[str, str]]  # These are constants that the spec lacks.


class Paging(TypedDict):
    """How to get the next page when the API sends no `Link` header."""

    argument: str
    # A cursor is the value at `source`, or the last item's if the path crosses a list.
    # A page is one more than this call's. An offset is this call's plus the item count.
    kind: Literal["cursor", "page", "offset"]
    source: NotRequired[list[str]]
    more: NotRequired[list[str]]  # a boolean that is false on the last page
    first: NotRequired[int]  # the page or offset that an absent argument means


class Output(TypedDict):
    keep: Keep
    meanings: dict[str, str]  # by output path
    # It describes `data` as the spec promises it, and is never enforced.
    schema: Schema
    max_items: int
    max_bytes: int
    paging: NotRequired[Paging]
    computed: NotRequired[dict[str, Expression]]  # more fields of `data`, by name
    decode: NotRequired[list[list[str]]]  # the paths of base64 text, through lists
