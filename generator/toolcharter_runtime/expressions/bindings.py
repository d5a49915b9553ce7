"""The values that a call's expressions see."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..contract import Expression, Variables
from .library import Unevaluable
from .reading import reading_of
from .values import Doubles, parts_read, to_cel, to_json

REPLY_NAMES = ("response", "status", "headers")  # bound once there is a reply


class PartsMissing(Unevaluable):
    """An expression had no value. `causes` says why parts of its variables had none."""

    def __init__(self, message: str, causes: Sequence[Exception]) -> None:
        super().__init__(message)
        self.causes = causes


class Bindings:
    """Immutable. Values are JSON, but `now` and `sent_at` are aware datetimes.

    An `Unevaluable` may stand in for any part. Such a part, like a name without a
    value, fails an expression only if the result depends on its variable.
    """

    __slots__ = ("_doubles", "_values")

    def __init__(self, variables: Variables, values: Mapping[str, Any]) -> None:
        # An item comes out of an expression, so its numbers have their types already.
        self._doubles: dict[str, Doubles] = {
            "item": "as given",
            **variables.get("doubles", {}),  # a lookup may have that name
        }
        self._values = values

    def plus(self, /, **values: Any) -> "Bindings":
        more = Bindings({}, {**self._values, **values})
        more._doubles = self._doubles
        return more

    def plus_as(self, name: str, typed_as: str, value: Any) -> "Bindings":
        """Bind `name` to a value whose numbers are described under another name."""
        more = self.plus(**{name: value})
        more._doubles = {**self._doubles, name: self._doubles.get(typed_as)}
        return more

    def bound(self) -> Mapping[str, Any]:
        return self._values

    def value(self, source: Expression) -> Any:
        """Returns JSON. A timestamp is RFC 3339 text, and an empty optional is None."""
        return to_json(self._evaluate(source))

    def holds(self, source: Expression) -> bool:
        result = self._evaluate(source)
        if not isinstance(result, bool):
            raise Unevaluable(f"the result is a {type(result).__name__}, not a boolean")
        return result

    def values_read(self, source: Expression) -> dict[str, Any]:
        """Returns the values that it reads, by path, such as `order.customer.id`."""
        return {
            path: part
            for name, reading in reading_of(source).items()
            if name in self._values
            for path, part in parts_read(name, self._values[name], reading)
        }

    def _evaluate(self, source: Expression) -> Any:
        from .evaluation import evaluate  # Many packages never need it.

        data, left_out, causes = {}, "", []
        for name, reading in reading_of(source).items():
            if name in self._values:
                doubles = self._doubles.get(name)
                try:
                    data[name] = to_cel(self._values[name], reading, doubles)
                except (Unevaluable, RecursionError, TypeError) as error:
                    left_out = f"in '{name}', {error}"
                    causes.append(error)
        try:
            return evaluate(source, data)
        except Unevaluable as error:
            raise PartsMissing(left_out or str(error), causes) from None
