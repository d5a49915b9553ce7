"""Tells which operation a request is for, and takes it apart."""

import re
from collections.abc import Iterable, Mapping
from urllib.parse import parse_qs, unquote

import httpx2

from ...contract import media
from .samples import SampleOperation
from .scripts import Request

_PLACE = re.compile(r"\{([^{}]*)\}")


class Routes:
    def __init__(self, operations: Iterable[SampleOperation], base_url: str) -> None:
        base = httpx2.URL(base_url).raw_path.decode().rstrip("/")
        # The most literal first: /orders/new before /orders/{id}.
        ordered = sorted(
            operations,
            key=lambda each: (
                -len(_PLACE.sub("", each["path"])),
                -len(each.get("constants", ())),
            ),
        )
        self._patterns = [
            (operation, _pattern(base + operation["path"], value))
            for value in ("([^/]+)", "(.*)")  # some values span segments
            for operation in ordered
        ]

    def read(self, sent: httpx2.Request) -> tuple[SampleOperation, Request] | None:
        path = sent.url.raw_path.decode().partition("?")[0]
        query = _pairs(sent.url.query.decode())
        is_form = media.essence(sent.headers.get("content-type", "")) == media.FORM
        form = _pairs(sent.content.decode(errors="replace") if is_form else "")
        for operation, pattern in self._patterns:
            found = pattern.fullmatch(path)
            if (
                found
                and operation["method"].upper() == sent.method
                and _is_marked(operation, query | form, sent.headers)
            ):
                names = _PLACE.findall(operation["path"])
                return operation, Request(
                    operation["name"],
                    sent.method,
                    str(sent.url),
                    path,
                    dict(zip(names, map(unquote, found.groups()), strict=False)),
                    query,
                    sent.headers,
                    sent.content,
                    form,
                )
        return None


def _pattern(template: str, value: str) -> re.Pattern[str]:
    literals = _PLACE.split(template.partition("?")[0])[::2]
    return re.compile(value.join("".join(map(_spellings, each)) for each in literals))


def _spellings(character: str) -> str:
    escaped = "".join(f"%{byte:02X}" for byte in character.encode())
    return "/" if character == "/" else f"(?:{re.escape(character)}|{escaped})"


def _pairs(text: str) -> dict[str, str | list[str]]:
    lists = parse_qs(text, keep_blank_values=True)
    return {name: each if len(each) > 1 else each[0] for name, each in lists.items()}


def _is_marked(
    operation: SampleOperation, values: Mapping[str, object], headers: httpx2.Headers
) -> bool:
    return all(
        constant in (values.get(name), headers.get(name))
        for name, constant in operation.get("constants", {}).items()
    )
