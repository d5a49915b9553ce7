"""A long list, a page at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from ..page_request import Visit

T = TypeVar("T")


@dataclass(frozen=True)
class PageOf(Generic[T]):
    items: Sequence[T]
    number: int
    last: int


def part_of(visit: Visit, items: Sequence[T], size: int) -> PageOf[T]:
    asked, last = visit.query("page")[:9], max(1, math.ceil(len(items) / size))
    number = min(max(int(asked), 1), last) if asked.isdecimal() else 1
    return PageOf(items[(number - 1) * size : number * size], number, last)
