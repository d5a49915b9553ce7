"""The values of YAML 1.2's core schema. PyYAML's own are those of 1.1."""

import re

from toolcharter.documents import limits

# People still write the booleans of YAML 1.1, which 1.2 reads as text.
FLAGS = {"true": True, "yes": True, "on": True}
FLAGS |= {"false": False, "no": False, "off": False}
_WORDS: dict[str, object] = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
}
_NUMBER = re.compile(
    r"(?P<integer>[-+]?[0-9]+)"
    r"|(?P<based>0o[0-7]{1,250}|0x[0-9a-fA-F]{1,250})"
    r"|[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?"
)
_STANDARD = "tag:yaml.org,2002:"
_TEXT_TAGS = {"!"} | {
    _STANDARD + kind for kind in ("str", "binary", "timestamp", "value", "merge")
}
_TYPED_TAGS: dict[str, tuple[type, ...]] = {
    _STANDARD + "null": (type(None),),
    _STANDARD + "bool": (bool,),
    _STANDARD + "int": (int,),
    _STANDARD + "float": (int, float, str),
}


def plain_value(text: str) -> object:
    """Returns the value of an unquoted scalar."""
    if text in _WORDS:
        return _WORDS[text]
    if not (number := _NUMBER.fullmatch(text)):
        return text
    if number["integer"]:
        return limits.integer(text)
    return int(text, 0) if number["based"] else limits.decimal(text)


def tagged_value(text: str, tag: str) -> object:
    """Returns a tagged value, or raises ValueError if the tag is unknown or unfit."""
    if tag in _TEXT_TAGS:
        return text
    value = plain_value(text)
    if type(value) not in _TYPED_TAGS.get(tag, ()):
        raise ValueError(tag)
    return value


def is_standard(tag: str) -> bool:
    return tag == "!" or tag.removeprefix(_STANDARD) in ("map", "seq", "set", "omap")


def written(tag: str) -> str:
    return tag.replace(_STANDARD, "!!")
