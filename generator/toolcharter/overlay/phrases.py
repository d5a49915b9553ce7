"""Reads the file of phrases that an overlay may give in place of the built-in ones."""

import re

from toolcharter.diagnostics import Report, UnusableInput, suggest
from toolcharter.documents import read_document
from toolcharter.overlay.section import shown
from toolcharter_runtime.phrases import PLACE, catalogue
from toolcharter_runtime.text import compact_json

_LIST_THEM = "`toolcharter phrases` prints them all."


def read_phrases(source: str, report: Report) -> dict[str, str]:
    """Returns the valid phrases by key, and reports the others."""
    try:
        document = read_document(source, strict_keys=True)
    except UnusableInput as error:
        report.add(*error.diagnostics)
        return {}
    if not isinstance(document.data, dict):
        message = "A file of phrases is a map of key to text."
        report.error(document.place(), message, _LIST_THEM)
        return {}
    english = dict(catalogue())
    phrases = {}
    for key, text in document.data.items():
        if fault := _fault(key, text, english):
            report.error(document.place(key), *fault)
        else:
            phrases[key] = text
    # Without a singular of its own, a phrase would fall back on the English one.
    singulars = {
        f"{k}.one": text for k, text in phrases.items() if f"{k}.one" in english
    }
    return singulars | phrases


def phrases_file(language: str = "en") -> str:
    """Returns the built-in phrases as YAML, for someone to reword or translate."""
    phrases = catalogue(language)
    return "".join(f"{key}: {compact_json(phrases[key])}\n" for key in sorted(phrases))


def _fault(key: str, text: object, english: dict[str, str]) -> tuple[str, str] | None:
    plural = english.get(key.removesuffix(".one"), "")
    # A language may need a singular where English does not.
    if key not in english and "{count}" not in plural:
        return f"There is no phrase '{key}'.", suggest(key, english, _LIST_THEM)
    if not isinstance(text, str):
        return f"'{key}' must be text, not {shown(text)}.", "Put it in quotes."
    if not text or text.encode(errors="replace").decode() != text:
        return f"'{key}' is empty or not well-formed text.", "Write it, or remove it."
    known = dict.fromkeys(PLACE.findall(f"{plural} {english.get(key, '')}"))
    for place in re.findall(r"\{(\w+)\}", text):
        if place not in known:
            return f"'{key}' has no place {{{place}}}.", suggest(place, known)
    return None
