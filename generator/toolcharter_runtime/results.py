"""What a call returns. Failure is data; only the host's own mistakes raise."""

from typing import Any, Generic, Literal, NotRequired, TypeAlias, TypedDict, TypeVar

DataT = TypeVar("DataT")


class ConfigurationError(ValueError):
    """The host set the package up wrongly. The message says how to fix it."""


class OperatorError(LookupError):
    """The id is unknown, expired, used or already settled the other way."""


class FieldFault(TypedDict):
    """One faulty argument, with what a model needs to correct it."""

    field: str
    message: str
    allowed: NotRequired[list[Any]]
    did_you_mean: NotRequired[str]


class Error(TypedDict):
    code: str
    message: str
    hint: str
    retryable: bool
    effect: Literal["none", "unknown"]
    status: NotRequired[int]
    retry_after: NotRequired[float]
    fields: NotRequired[list[FieldFault]]
    approval_id: NotRequired[str]
    operation_id: NotRequired[str]


class Truncation(TypedDict):
    message: str
    returned: NotRequired[int]
    total: NotRequired[int]


class Success(TypedDict, Generic[DataT]):
    ok: Literal[True]
    data: DataT
    replayed: NotRequired[bool]
    truncated: NotRequired[Truncation]
    next_page: NotRequired[dict[str, Any]]  # the arguments to change for the next page
    note: NotRequired[str]


class Failure(TypedDict):
    ok: Literal[False]
    error: Error


Result: TypeAlias = Success[DataT] | Failure


def failure(
    code: str,
    message: str,
    hint: str,
    *,
    retryable: bool = False,
    effect: Literal["none", "unknown"] = "none",
) -> Failure:
    return {
        "ok": False,
        "error": {
            "code": code,
            "message": message,
            "hint": hint,
            "retryable": retryable,
            "effect": effect,
        },
    }
