"""Which parts of a value are read."""

from dataclasses import dataclass, field


@dataclass(eq=False)
class Reading:
    """What is read of one value. With nothing set, only that it is there."""

    fields: dict[str, "Reading"] = field(default_factory=dict)
    each: "Reading | None" = None  # of every item of a list, or member of a map
    whole: bool = False
    compared_with_null: bool = False
    may_be_absent: bool = False  # the expression asks, with `has` or `?`

    @property
    def is_optional(self) -> bool:
        """Says whether the expression has a value without this one."""
        return self.may_be_absent or self.compared_with_null

    def of_field(self, name: str) -> "Reading":
        return self.fields.setdefault(name, Reading())

    def of_each(self) -> "Reading":
        self.each = self.each or Reading()
        return self.each

    def include(self, other: "Reading") -> None:
        self.whole |= other.whole
        self.compared_with_null |= other.compared_with_null
        for name, inner in other.fields.items():
            self.of_field(name).include(inner)
        if other.each:
            self.of_each().include(other.each)

    def settle(self) -> None:
        """What is read of every member is read of the named ones too."""
        for inner in self.fields.values():
            if self.each:
                inner.include(self.each)
            inner.settle()
        if self.each:
            self.each.settle()


WHOLE = Reading(whole=True)  # It reads all of a value, at any depth.
WHOLE.each = WHOLE
