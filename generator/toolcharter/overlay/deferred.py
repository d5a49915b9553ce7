"""Annotations whose schemas pydantic builds only when they are needed.

Building them all would be a large part of a small run.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler, TypeAdapter
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema, core_schema


@dataclass(eq=False)
class Read:
    """Reads a value with a function. `written` is what editors are told it may be."""

    function: Any
    written: Any

    def __get_pydantic_core_schema__(
        self, source: Any, handler: GetCoreSchemaHandler
    ) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(self.function)

    def __get_pydantic_json_schema__(
        self, schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> JsonSchemaValue:
        # It is wrapped in a list, since the handler skips the outermost annotations.
        listed = core_schema.list_schema(TypeAdapter(self.written).core_schema)
        return dict(handler(listed)["items"])


class Before(Read):
    """The function rewrites a shorthand, which the annotated type then reads."""

    def __get_pydantic_core_schema__(
        self, source: Any, handler: GetCoreSchemaHandler
    ) -> CoreSchema:
        inner = handler(source)
        return core_schema.no_info_before_validator_function(self.function, inner)


class Deferred(Read):
    """Reads a value as `written`, which costs nothing until an overlay has one."""

    def __init__(self, written: Any) -> None:
        super().__init__(self.read, written)

    def read(self, value: object) -> Any:
        return self._adapter.validate_python(value, strict=True)

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.written)
