"""The small objects of an operation, checked and coerced by openapi-pydantic.

Only the fields that shape a request are shown to it. It would refuse valid schemas
and examples, and alter numbers in others, so those never pass through it.
"""

from dataclasses import dataclass, field
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from toolcharter.spec.nodes import Node, kind_of
from toolcharter.spec.references import References

_Model = TypeVar("_Model", bound=BaseModel)


@dataclass(frozen=True)
class Reading:
    """What the readers of one operation share."""

    references: References
    root: Node
    repairs: list[str] = field(default_factory=list)

    @property
    def is_swagger(self) -> bool:
        return "openapi" not in self.root

    def mapping(self, node: Node, what: str) -> Node:
        """The mapping that `node` is or refers to."""
        target = self.references.follow(node)
        if not isinstance(target.value, dict):
            raise target.error(f"The {what} is {kind_of(target.value)}, not a mapping.")
        return target

    def description(self, node: Node) -> str:
        """One beside a reference replaces the one that it leads to."""
        texts = (link["description"].text for link in self.references.chain(node))
        return next(filter(None, texts), "")


def checked(
    model: type[_Model], node: Node, what: str, *keys: str, **given: object
) -> _Model:
    """`model`, from those `keys` of `node` and the `given` fields."""
    fields = {key: node[key].value for key in keys if node[key].value not in (None, "")}
    try:
        return model.model_validate(fields | given)
    except ValidationError as error:
        fault = error.errors()[0]
        key = str(fault["loc"][0])
        if fault["type"] == "missing":
            raise node.error(f"The {what} has no `{key}`.") from None
        reason = fault["msg"].removeprefix("Input ")
        raise node[key].error(f"The `{key}` of the {what} {reason}.") from None
