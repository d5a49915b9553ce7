"""Reduces a spec's descriptions, written for web pages, to the words a model needs."""

import html
import re
import unicodedata

from toolcharter_runtime.text import shorten

MAX_LENGTH = 300
_READ_AT_MOST = 4000

_HIDDEN = re.compile(
    r"<!--.*?(?:-->|$)|<(script|style)\b.*?(?:</\1>|$)", re.DOTALL | re.IGNORECASE
)
# This matches only real tags, since "<owner>/<repo>" is part of the wording.
_BLOCK_TAG = re.compile(
    r"</?(?:p|br|hr|div|ul|ol|li|dl|dt|dd|h[1-6]|table|thead|tbody|tr|td|th|pre|"
    r"blockquote|details|summary|section|aside|note|important|fullname)"
    r"(?:\s[^<>]*)?/?>",
    re.IGNORECASE,
)
_INLINE_TAG = re.compile(
    r"</?(?:a|b|i|u|em|strong|code|tt|kbd|span|font|small|sub|sup|img)(?:\s[^<>]*)?/?>",
    re.IGNORECASE,
)
_ANCHOR = re.compile(r"<a\s[^<>]*>(.*?)</a>", re.DOTALL | re.IGNORECASE)
_LINK = re.compile(r"!?\[([^\[\]]*)\]\((?:[^()]|\([^()]*\))*\)")
_URL = re.compile(r"[<(]?https?://[^\s<>()`]*[^\s<>()`.,;:\"'][>)]?")
_VALUE_URL = re.compile(
    r"(?:`|\b(?:e\.g\.,?|example[:,]?|such as|like|format:?|must be|default:|"
    r"defaults? (?:to|is)|(?:start|begin)s? with) )[\"']?$",
    re.IGNORECASE,
)
_POINTER = re.compile(
    r"\b(?:see|refer to|learn more|read more|visit|check out|related guide|"
    r"(?:more|further) (?:info|information|details))\b",
    re.IGNORECASE,
)
# These words lead in to a pointer to the docs, and say nothing without it.
_LEAD_IN = re.compile(
    r"\W*(?:(?:for|to)\b[^,;]*[,;]? ?)?(?:(?:please|also|you can|find|get|for)\b ?)*",
    re.IGNORECASE,
)
_ASIDE = re.compile(r" ?\([^()]*\)")
# Without its semicolon, the "&curren" of "&currency=usd" would become a sign.
_ENTITY = re.compile(r"&#?\w+;")
# In a pattern such as **/*.js the stars are part of the wording.
_BOLD = re.compile(r"(?<![/*`])\*\*([^\s*/](?:[^*]*[^\s*/])?)\*\*")
_MARKUP = re.compile(r"\[![A-Z]+\]|^[ \t]*(?:#+|>) ", re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<!\be\.g\.)(?<!\bi\.e\.)(?:(?<=[.!?])|(?<=\.[\")\0])) ")
_WAS_LINK = "\0"
_JOINERS = "\u200c\u200d"  # Persian and emoji are misspelt without them.


def one_line(text: str) -> str:
    """Removes line breaks, and characters that a reviewer could not see."""
    spaced = " ".join(text.split())
    if spaced.isprintable():
        return spaced
    visible = (c for c in spaced if c in _JOINERS or unicodedata.category(c)[0] != "C")
    return " ".join("".join(visible).split())


def plain_words(description: str) -> str:
    text = _HIDDEN.sub(" ", description[:_READ_AT_MOST].replace(_WAS_LINK, ""))
    text = _ANCHOR.sub(lambda link: link[1] + _WAS_LINK, text)
    text = _LINK.sub(lambda link: link[1] + _WAS_LINK, text)
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    text = _INLINE_TAG.sub("", _BLOCK_TAG.sub(" ", text))
    text = _URL.sub(_unless_value, _MARKUP.sub("", _BOLD.sub(r"\1", text)))
    text = _ASIDE.sub(lambda aside: "" if _pointer(aside[0]) else aside[0], text)

    kept = ""
    for sentence in _SENTENCE_END.split(" ".join(text.split())):
        longer = f"{kept} {_without_pointer(sentence)}".strip()
        if kept and len(longer) > MAX_LENGTH:
            break
        kept = longer
    return shorten(re.sub(r" \.(?= |$)", ".", one_line(kept)), MAX_LENGTH)


def _unless_value(url: re.Match[str]) -> str:
    before = url.string[max(0, url.start() - 16) : url.start()]
    return url[0] if _VALUE_URL.search(before) else _WAS_LINK


def _pointer(text: str) -> re.Match[str] | None:
    found = _POINTER.search(text)
    return found if found and _WAS_LINK in text[found.start() :] else None


def _without_pointer(sentence: str) -> str:
    """Drops "see the docs", which says nothing once its link is gone."""
    if pointer := _pointer(sentence):
        before = sentence[: pointer.start()].replace(_WAS_LINK, "").rstrip()
        if _LEAD_IN.fullmatch(before):
            return ""
        clause = re.sub(r"(?i) (?:please|for)$", "", before)
        if clause.endswith((",", ";", "(", "-")):
            return clause.rstrip(",;(- ") + "."
    return sentence.replace(_WAS_LINK, "")
