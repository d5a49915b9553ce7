"""The base of every map in an overlay: strict, closed, and plain about mistakes."""

import re
from collections.abc import Iterator
from typing import Any, ClassVar, Self, TypeAlias

from pydantic import (
    BaseModel,
    ConfigDict,
    ModelWrapValidatorHandler,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

from toolcharter.diagnostics import suggest
from toolcharter_runtime.text import compact_json, nearest, shorten

Keys: TypeAlias = tuple[str | int, ...]

# `toolcharter init` leaves this where a person must decide.
UNDECIDED = re.compile(r"TODO(:|$)")
# These hold the API's own values, so null and "TODO" mean just that.
_LITERAL_KEYS = ("fixed", "const")
_EXPECTED = {
    "string_type": "text",
    "int_type": "a whole number",
    "bool_type": "true or false",
    "list_type": "a list",
    "dict_type": "a map",
    "model_type": "a map",
}


def fault(
    problem: str,
    remedy: str = "",
    *,
    at: str | int | None = None,
    meant: str = "",
    may_follow: bool = False,
) -> PydanticCustomError:
    """Returns the error for a mistake in a value, or in its member `at`.

    `problem` follows the key's name in a sentence. The remedy defaults to the key's
    description. `meant` is the key that an unknown one probably stands for. One that
    `may_follow` from another mistake in its map is reported only if there is none.
    """
    details = {
        "problem": problem,
        "remedy": remedy,
        "at": at,
        "meant": meant,
        "may_follow": may_follow,
    }
    return PydanticCustomError("fault", "a fault in the overlay", details)


def neither(key: str, remedy: str) -> PydanticCustomError:
    """Returns the error for a map that has none of several keys, usually `key`."""
    return fault("is missing.", remedy, at=key, may_follow=True)


def together(*faults: PydanticCustomError) -> None:
    """Raises all of these, if there are any."""
    if faults:
        details = [InitErrorDetails(type=found, input=None) for found in faults]
        raise ValidationError.from_exception_data("overlay", details)


def shown(value: object) -> str:
    if isinstance(value, dict | list):
        return "a map" if isinstance(value, dict) else "a list"
    return shorten(f"'{value}'" if isinstance(value, str) else compact_json(value), 60)


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        strict=True,
        defer_build=True,
    )
    # These map likely wrong keys to the right ones, where spelling gives no hint.
    synonyms: ClassVar[dict[str, str]] = {}

    @classmethod
    def fields_by_key(cls) -> dict[str, FieldInfo]:
        return {field.alias or name: field for name, field in cls.model_fields.items()}

    @classmethod
    def advice(cls, key: str) -> str:
        field = cls.fields_by_key().get(key)
        return (field and field.description) or ""

    @classmethod
    def synonym(cls, key: str, written: dict[str, Any]) -> str | None:
        return cls.synonyms.get(key)

    def contradictions(self) -> Iterator[PydanticCustomError]:
        """Yields the faults between keys that are each right on their own."""
        return iter(())

    @field_validator("*", mode="before")
    @classmethod
    def _is_decided(cls, value: object, info: ValidationInfo) -> object:
        if info.field_name not in _LITERAL_KEYS:
            if value is None:
                raise fault("has no value.")
            if isinstance(value, str) and UNDECIDED.match(value):
                raise fault("is still marked TODO, and is yours to decide.")
        return value

    @model_validator(mode="wrap")
    @classmethod
    def _explain(cls, value: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        try:
            section = handler(value)
        except ValidationError as error:
            details = [
                InitErrorDetails(
                    type=cls._as_fault(found, value), loc=found["loc"], input=None
                )
                for found in error.errors()
            ]
            raise ValidationError.from_exception_data("overlay", details) from None
        together(*section.contradictions())
        return section

    @classmethod
    def _as_fault(cls, error: ErrorDetails, written: Any) -> PydanticCustomError:
        fields = cls.fields_by_key()
        key = str(error["loc"][0]) if error["loc"] else ""
        if error["type"] == "extra_forbidden":
            unused = [name for name in fields if name not in written]
            meant = cls.synonym(key, written) or nearest(key, unused) or ""
            known = f"The keys here are: {', '.join(fields)}."
            remedy = suggest(meant, fields) if meant else known
            return fault("is an unknown key.", remedy, meant=meant)
        details = _in_words(error)
        details["remedy"] = details.get("remedy") or cls.advice(key)
        return fault(**details)


def _in_words(error: ErrorDetails) -> dict[str, Any]:
    kind, value = error["type"], error["input"]
    if kind == "fault":
        return dict(error["ctx"])
    if kind == "missing":
        return {"problem": "is missing."}
    if kind in ("too_short", "string_too_short"):
        return {"problem": "is empty."}
    if value is None:
        return {"problem": "has no value."}
    if kind not in _EXPECTED:
        rule = error["msg"].replace("Input should", "must")
        return {"problem": f"{rule}, not {shown(value)}."}
    problem = f"must be {_EXPECTED[kind]}, not {shown(value)}."
    if kind == "string_type" and isinstance(value, int | float):
        return {"problem": problem, "remedy": "Put it in quotes."}
    return {"problem": problem}
