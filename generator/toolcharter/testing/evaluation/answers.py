"""What a model answered, and a file that keeps answers between runs."""

import hashlib
import json
import threading
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

from toolcharter.diagnostics import Place, unusable

_FIRST_LINE = '{"toolcharter": "answers", "format": 1}'


class ToolCall(NamedTuple):
    tool: str
    arguments: str  # They are as the model wrote them, so may not be JSON.


@dataclass(frozen=True)
class Answer:
    calls: list[ToolCall]
    text: str
    cut_off: bool
    input_tokens: int | None  # It is None if the endpoint does not count them.
    output_tokens: int | None


def key_of(*question: object) -> str:
    return hashlib.sha256(json.dumps(question).encode()).hexdigest()


class Cache:
    """A file of answers. Each is added as it comes, so a stopped run is not lost."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._answers: dict[str, Answer] = {}
        text = path.read_text("utf-8", "replace") if path.exists() else ""
        first, *lines = text.split("\n")
        if text and first != _FIRST_LINE:
            message = "This file is no cache of answers."
            raise unusable(Place(str(path)), message, "Give --cache a new file.")
        for line in lines:
            try:
                fields = json.loads(line)
                key, calls = fields.pop("key"), fields.pop("calls")
                self._answers[key] = Answer(
                    [ToolCall(*call) for call in calls], **fields
                )
            except (ValueError, TypeError, KeyError, AttributeError):
                continue  # A killed run left this line, so the model is asked again.
        if not text:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._append(_FIRST_LINE)
        elif not text.endswith("\n"):
            self._append("")

    def get(self, key: str) -> Answer | None:
        return self._answers.get(key)

    def keep(self, key: str, answer: Answer) -> None:
        self._append(json.dumps({"key": key, **asdict(answer)}))

    def _append(self, line: str) -> None:
        with self._lock, self._path.open("a", encoding="utf-8") as file:
            file.write(f"{line}\n")
