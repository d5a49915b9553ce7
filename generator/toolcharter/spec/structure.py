"""An operation's outline, checked and coerced as a whole by openapi-pydantic.

The outline is the operation as OpenAPI 3.1 would write it, with references followed
and with only what a tool uses, so that a slip elsewhere refuses nothing. Each schema
is a stub: the library would refuse valid schemas, and alter numbers in others.
"""

from dataclasses import dataclass, field
from typing import Any, TypeVar

import openapi_pydantic as openapi
from pydantic import BaseModel, ValidationError

from toolcharter.spec.model import RawSchema
from toolcharter.spec.nodes import Node, kind_of
from toolcharter.spec.references import References

_Model = TypeVar("_Model", bound=BaseModel)


@dataclass(frozen=True)
class ReadContext:
    """What the readers of one operation share."""

    references: References
    root: Node
    repairs: list[str] = field(default_factory=list)
    _schemas: list[RawSchema] = field(default_factory=list)

    def stub(self, schema: RawSchema) -> openapi.Reference:
        self._schemas.append(schema)
        return openapi.Reference.model_validate({"$ref": str(len(self._schemas) - 1)})

    def schema_behind(self, stub: object) -> RawSchema:
        assert isinstance(stub, openapi.Reference)
        return self._schemas[int(stub.ref)]

    @property
    def is_swagger(self) -> bool:
        return "openapi" not in self.root

    def mapping(self, node: Node, what: str) -> Node:
        """Returns the mapping that `node` is or refers to."""
        target = self.references.follow(node)
        if not isinstance(target.value, dict):
            raise target.error(f"The {what} is {kind_of(target.value)}, not a mapping.")
        return target

    def description(self, node: Node) -> str:
        """Returns the description. One beside a reference replaces its target's."""
        texts = (link["description"].text for link in self.references.chain(node))
        return next(filter(None, texts), "")


class OutlineObject(dict[str, Any]):
    """One object of an outline: those `keys` of `node`, and the `given` fields."""

    def __init__(self, node: Node, what: str, *keys: str, **given: object) -> None:
        written = {key: node[key].value for key in keys}
        super().__init__(
            {k: v for k, v in written.items() if v not in (None, "")} | given
        )
        self.node, self.what = node, what


def checked(model: type[_Model], outline: OutlineObject) -> _Model:
    try:
        return model.model_validate(outline)
    except ValidationError as error:
        fault = error.errors()[0]
        part, key = _holder(outline, fault["loc"]), str(fault["loc"][-1])
        if fault["type"] == "missing":
            raise part.node.error(f"The {part.what} has no `{key}`.") from None
        reason = fault["msg"].removeprefix("Input ")
        raise part.node[key].error(
            f"The `{key}` of the {part.what} {reason}."
        ) from None


def _holder(outline: OutlineObject, location: tuple[int | str, ...]) -> OutlineObject:
    """Returns the innermost node on a fault's path, which may name union members."""
    part = outline
    value: Any = outline
    for step in location[:-1]:
        if isinstance(step, int) or step in value:
            value = value[step]
            part = value if isinstance(value, OutlineObject) else part
    return part
