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
    env: str  # basic holds "user:password"; oauth2 "client_id:client_secret"
    name: NotRequired[str]  # of the header, query parameter or cookie
    prefix: NotRequired[str]  # put before the secret exactly as it stands
    optional: NotRequired[bool]  # without the secret, call anonymously
    token_url: NotRequired[str]  # oauth2; may be relative to the base URL
    scopes: NotRequired[list[str]]
    audience: NotRequired[str]
    grant: NotRequired[Literal["refresh_token"]]  # absent: client credentials


class Member(TypedDict):
    """Where one value on the wire comes from: the model, the overlay or the host."""

    name: NotRequired[str]  # on the wire; absent for a whole body
    argument: NotRequired[str]  # the name that the model sees
    fixed: NotRequired[Any]
    context: NotRequired[str]
    value: NotRequired[Expression]  # computed; the call path turns it into `fixed`
    schema: NotRequired[Schema]  # what a context or computed value must satisfy
    encode: NotRequired[Literal["base64"]]  # the value is plain text until it is sent
    case: NotRequired[Literal["lower", "upper"]]  # of all text within the value
    sensitive: NotRequired[bool]
    # Rules for the members of this object, or of each object in this array. Members
    # without a rule pass unchanged. Unless `array` is set, an object with a fixed,
    # context or computed member at any depth is sent even if the model leaves it out.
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
    slashes: NotRequired[bool]  # a path value may span segments
    nullable: NotRequired[bool]  # the spec allows null, which stands for left out
    formerly: NotRequired[str]  # an earlier spelling of `argument`, still accepted
    filename: NotRequired[Expression]  # the call path turns it into `upload_name`
    kept: NotRequired[Any]  # never stored; it is sent where the call gives nothing
    merged: NotRequired[list[list[str]]]  # never stored; see `KeptField`
    upload_name: NotRequired[str | list[str]]  # never stored; a list names each file


class Body(TypedDict):
    media_type: str  # for a file, this may be a list or a range
    list_media_type: NotRequired[str]  # instead, when the body is a list
    required: bool  # if so, an object body is sent even with no property


class Request(TypedDict):
    api: NotRequired[str]  # its name in `apis`, if the package has that key
    method: str
    path: str
    base_url: NotRequired[str]  # when this operation has a server of its own
    inputs: list[Input]
    body: NotRequired[Body]
    accept: NotRequired[str]
    headers: NotRequired[dict[str, str]]  # constant ones that the spec lacks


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
    computed: NotRequired[dict[str, Expression]]  # more fields of `data`, by name
    decode: NotRequired[list[list[str]]]  # the paths of base64 text, through lists
