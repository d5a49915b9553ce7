"""One sentence on what an operation does, also where the spec has no summary."""

import re

from toolcharter.schemas.prose import plain_words
from toolcharter.spec import Spec
from toolcharter.spec.model import OperationEntry


def summary_of(spec: Spec, entry: OperationEntry) -> str:
    if entry.summary.strip():
        return entry.summary
    description = spec.raw_operation(entry).get("description")
    return first_sentence(description) if isinstance(description, str) else ""


def first_sentence(description: str) -> str:
    paragraph = re.split(r"\n\s*\n|</p>", description.strip(), maxsplit=1)[0]
    return re.split(r"(?<=[.!?]) (?=[A-Z])", plain_words(paragraph), maxsplit=1)[0]
