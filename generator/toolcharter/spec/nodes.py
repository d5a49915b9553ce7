"""A value in a spec, with the place that it came from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from toolcharter.diagnostics import Place, UnusableInput, unusable
from toolcharter.documents import Key, Keys

REPAIR = "Correct the spec, or repair it under `patches`."


@dataclass(frozen=True, eq=False)
class File:
    name: str
    uri: str
    data: Any
    place: Callable[..., Place]

    @property
    def top(self) -> "Node":
        return Node(self.data, self, ())


@dataclass(eq=False, slots=True)  # Freezing would triple the cost of making one.
class Node:
    value: Any  # None when absent
    file: File
    keys: Keys

    def __getitem__(self, key: Key) -> "Node":
        value = None
        if isinstance(self.value, dict):
            value = self.value.get(key)
        elif isinstance(self.value, list) and isinstance(key, int):
            value = self.value[key] if key < len(self.value) else None
        return Node(value, self.file, (*self.keys, key))

    def __contains__(self, key: str) -> bool:
        return isinstance(self.value, dict) and self.value.get(key) is not None

    def members(self) -> Iterator[tuple[str, "Node"]]:
        for key in self.value if isinstance(self.value, dict) else ():
            yield key, self[key]

    def items(self) -> list["Node"]:
        """Returns the items of a list. A lone value stands for a list of one."""
        if isinstance(self.value, list):
            return [self[index] for index in range(len(self.value))]
        return [] if self.value in (None, {}, "") else [self]

    @property
    def text(self) -> str:
        """Returns text, or a number that was meant as text. Anything else is empty."""
        return str(self.value) if type(self.value) in (str, int, float) else ""

    @property
    def texts(self) -> list[str]:
        return [item.text for item in self.items() if item.text]

    @property
    def place(self) -> Place:
        return self.file.place(*self.keys)

    def error(self, message: str, remedy: str = REPAIR) -> UnusableInput:
        return unusable(self.place, message, remedy)


def kind_of(value: object) -> str:
    """Returns what a message calls this value."""
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    if isinstance(value, str | bool):
        return "text" if isinstance(value, str) else "a boolean"
    return "empty" if value is None else "a number"
