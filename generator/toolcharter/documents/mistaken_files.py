"""Errors for files that are not JSON or YAML, each of which says what the file is."""

import re

from toolcharter.diagnostics import Place, UnusableInput, unusable

_WRONG_STARTS = (
    (
        r"(?is)\s*(<!--.{0,1000}?-->\s*)?<(!doctype html|html|head|body)",
        "This is an HTML page, not JSON or YAML.",
        "Use the raw file that the page shows, such as openapi.json.",
    ),
    (
        r"\s*<[?!a-zA-Z]",
        "This is XML or HTML, not JSON or YAML.",
        "Use the JSON or YAML form of the document.",
    ),
    (
        r"version https://git-lfs\.",
        "This is a Git LFS pointer, not the file itself.",
        "Run `git lfs pull`.",
    ),
    (
        r"\s*```",
        "The document is inside a Markdown code fence.",
        "Remove the ``` lines.",
    ),
    (
        r"HTTP/[0-9.]+ [0-9]{3}",
        "The file starts with the headers of an HTTP reply.",
        "Save the body alone (curl without -i).",
    ),
)
_CONFLICT = re.compile(r"<<<<<<<(?<![^\n]<<<<<<<)[ \n]")


def refuse_other_content(text: str, name: str) -> None:
    start = text[:4096]
    for pattern, message, remedy in _WRONG_STARTS:
        if re.match(pattern, start, re.ASCII):
            raise unusable(Place(name), message, remedy)
    if (marker := _CONFLICT.search(text)) and "\n>>>>>>>" in text:
        raise unusable(
            Place(name, text.count("\n", 0, marker.start()) + 1),
            "The file holds git conflict markers.",
            "Resolve the merge conflict.",
        )
    if (nul := text.find("\0")) >= 0:
        raise unusable(
            Place(name, text.count("\n", 0, nul) + 1),
            "The file holds a NUL byte, so it is binary, damaged or in two encodings.",
            "Save it as UTF-8 text.",
        )


def empty(name: str) -> UnusableInput:
    return unusable(
        Place(name), "The file is empty.", "Check that it was saved or downloaded."
    )
