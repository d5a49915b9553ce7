"""The name and the media type under which a file is sent."""

import fnmatch
import re
from typing import NamedTuple

from ...contract import Input, file_types, media
from ...schemas import base64_text


class Upload(NamedTuple):
    name: str
    media_type: str
    content: bytes


def upload_of(source: Input, declared: str, text: str, index: int = 0) -> Upload:
    """Returns the file that base64 `text` holds, with its name and media type.

    `declared` is the spec's type, list or range, and `index` counts a field's files.
    """
    content = base64_text.decode(text)
    name = _given_name(source, index)
    actual = file_types.of_content(content) or (
        file_types.of_name(name) if name else file_types.of_container(content)
    )
    media_type = _sent_type(declared, actual)
    if not name:
        name = source.get("name", "").removesuffix("[]")
        name += f"-{index + 1}" if index else ""
        ending = _ending(media.essence(media_type), actual)
        name += "" if name.lower().endswith(ending) else ending
    return Upload(name, media_type, content)


def _ending(sent: str, actual: str | None) -> str:
    """Returns a file ending, guessed from a type such as audio/x-m4a if need be."""
    if ending := file_types.ending_of(sent):
        return ending
    if short := re.fullmatch(r"\w+/(?:x-)?([a-z0-9]{2,4})", sent):
        return f".{short[1]}"
    return file_types.ending_of(actual or "")


def _given_name(source: Input, index: int) -> str:
    """Returns the given name without slashes, since a server may use it as a path."""
    given = source.get("upload_name", "")
    if isinstance(given, list):
        given = given[index] if index < len(given) else ""
    name = re.sub(r"[/\\]", "_", given)
    return name if name.strip(". ") else ""


def _sent_type(declared: str, actual: str | None) -> str:
    """Returns the file's own type if the spec allows it, or else the spec's first."""
    for option in (declared or "*/*").split(","):
        if actual and fnmatch.fnmatchcase(actual, media.essence(option)):
            return media.concrete(option, actual)
    return media.concrete(declared, media.BYTES)
