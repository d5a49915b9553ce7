"""A spec's descriptions are written for web pages. A model needs only their words."""

import html
import re
import unicodedata

from toolcharter.runtime.text import shorten

MAX_LENGTH = 300
_READ_AT_MOST = 4000

_HIDDEN = re.compile(
    r"<!--.*?(?:-->|$)|<(script|style)\b.*?(?:</\1>|$)", re.DOTALL | re.IGNORECASE
)
# Only real tags: in "<owner>/<repo>" the brackets are part of the wording.
_BLOCK_TAG = re.compile(
    r"</?(?:p|br|hr|div|ul|ol|li|dl|dt|dd|h[1-6]|table|thead|tbody|tr|td|th|pre|"
    r"blockquote|details|summary|section|aside|note|important|fullname)\b[^<>]*>",
    re.IGNORECASE,
)
_INLINE_TAG = re.compile(
    r"</?(?:a|b|i|u|em|strong|code|tt|kbd|span|font|small|sub|sup|img)(?:\s[^<>]*)?/?>",
    re.IGNORECASE,
)
_ANCHOR = re.compile(r"<a\s[^<>]*>(.*?)</a>", re.DOTALL | re.IGNORECASE)
_LINK = re.compile(r"!?\[([^\[\]]*)\]\((?:[^()]|\([^()]*\))*\)")
_URL = re.compile(r"[<(]?https?://[^\s<>()`]*[^\s<>()`.,;:\"'][>)]?")
_EXAMPLE_URL = re.compile(
    r"(?:`|e\.g\.,? |example[:,]? |such as |like )[\"']?$", re.IGNORECASE
)
_POINTER = re.compile(
    r"\b(?:see|refer to|learn more|read more|visit|check out|related guide|"
    r"(?:more|further) (?:info|information|details))\b",
    re.IGNORECASE,
)
_MARKUP = re.compile(r"\*\*|\[![A-Z]+\]|^[ \t]*(?:#+|>) ", re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<!\be\.g\.)(?<!\bi\.e\.)(?<=[.!?]) ")
_WAS_LINK = "\0"


def one_line(text: str) -> str:
    """Text without line breaks, or characters that a reviewer could not see."""
    spaced = " ".join(text.split())
    if spaced.isprintable():
        return spaced
    visible = (c for c in spaced if not unicodedata.category(c).startswith("C"))
    return " ".join("".join(visible).split())


def plain_words(description: str) -> str:
    text = _HIDDEN.sub(" ", description[:_READ_AT_MOST].replace(_WAS_LINK, ""))
    text = _ANCHOR.sub(lambda link: link[1] + _WAS_LINK, text)
    text = _LINK.sub(lambda link: link[1] + _WAS_LINK, text)
    text = _INLINE_TAG.sub("", _BLOCK_TAG.sub(" ", html.unescape(text)))
    text = _URL.sub(_unless_example, _MARKUP.sub("", text))

    kept = ""
    for sentence in _SENTENCE_END.split(" ".join(text.split())):
        longer = f"{kept} {_without_pointer(sentence)}".strip()
        if kept and len(longer) > MAX_LENGTH:
            break
        kept = longer
    return shorten(one_line(kept).replace(" .", "."), MAX_LENGTH)


def _unless_example(url: re.Match[str]) -> str:
    before = url.string[max(0, url.start() - 12) : url.start()]
    return url[0] if _EXAMPLE_URL.search(before) else _WAS_LINK


def _without_pointer(sentence: str) -> str:
    """Drop "see the docs", which says nothing once its link is gone."""
    pointer = _POINTER.search(sentence)
    if not pointer or _WAS_LINK not in sentence[pointer.start() :]:
        return sentence.replace(_WAS_LINK, "")
    before = sentence[: pointer.start()].replace(_WAS_LINK, "").rstrip()
    is_a_clause = before.endswith((",", ";", "(", "-")) and len(before.split()) > 2
    if is_a_clause and not before.lower().startswith(("for ", "to ")):
        return before.rstrip(",;(- ") + "."
    return ""
