"""One spec of a corpus: choose operations, generate them, call them."""

# Every exception is caught, because counting them is the point.
# ruff: noqa: BLE001

import importlib
import json
import os
import random
import sys
import tempfile
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, Literal
from unittest import mock

from benchmarks.corpus_check import CannotCheck, Validator
from tests.support.recorder import Recorder
from toolcharter.build import Build, build
from toolcharter.diagnostics import UnusableInput
from toolcharter.emit.sample_calls import secrets, valid_call
from toolcharter.lower.media import preferred
from toolcharter.schemas.reader import ShapeReader
from toolcharter.schemas.samples import PLAIN_WORDS, NoSample
from toolcharter.spec import Spec, load_spec
from toolcharter.spec.model import OperationEntry
from toolcharter_runtime.contract import ToolContract, media

Kind = Literal[
    "unreadable",
    "refused",
    "generated",
    "no sample",
    "unchecked",
    "valid",
    "disagreement",
    "failed call",
    "traceback",
]
FAULTS = ("disagreement", "failed call", "traceback")

_PACKAGE = "corpus_tools"
_TOOLS_PER_PACKAGE = 50
_EMPTY: dict[str | None, Any] = {
    "array": [],
    "boolean": True,
    "integer": 0,
    "number": 0,
    "string": "",
}
_AWKWARD_WORDS = ("two words", "a&b=c", "50%", "c++", "what?", "#1", 'say "hi"', "it's")


@dataclass(frozen=True)
class Outcome:
    kind: Kind
    route: str = ""
    detail: str = ""


@dataclass(frozen=True)
class Trial:
    spec: str
    chosen: int
    outcomes: list[Outcome]

    @property
    def generated(self) -> int:
        return sum(outcome.kind == "generated" for outcome in self.outcomes)

    @property
    def is_whole(self) -> bool:
        return 0 < self.chosen == self.generated


def try_spec(path: Path, *, seed: int, count: int | None) -> Trial:
    rng = random.Random(f"{seed} {path.name}")
    try:
        spec = load_spec(str(path))
        entries = list(spec.entries)
    except UnusableInput as error:
        reason = error.diagnostics[0].message
        return Trial(str(path), 0, [Outcome("unreadable", detail=reason)])
    except Exception:
        return Trial(str(path), 0, [_traceback("")])
    if count is not None:
        entries = rng.sample(entries, min(count, len(entries)))
    with tempfile.TemporaryDirectory() as folder, Recorder() as recorder:
        run = _Run(path, spec, Path(folder), recorder, rng)
        outcomes = [
            outcome
            for start in range(0, len(entries), _TOOLS_PER_PACKAGE)
            for outcome in run.attempt(entries[start : start + _TOOLS_PER_PACKAGE])
        ]
    return Trial(str(path), len(entries), outcomes)


def _traceback(route: str) -> Outcome:
    return Outcome("traceback", route, traceback.format_exc(limit=-3))


def _tool(entry: OperationEntry) -> dict[str, Any]:
    write = {"level": "write", "reversible": False, "approval": "always"}
    return {
        "operation": entry.route,
        "does": "Calls one operation of the spec.",
        "not_for": "Anything else.",
        "output": "all",
    } | ({"level": "read"} if entry.method in ("GET", "HEAD") else write)


def _reply(spec: Spec, entry: OperationEntry) -> tuple[int, str, bytes]:
    """Returns the spec's own example of a success, or an empty value of its type."""
    responses = spec.operation(entry).responses
    successes = [each for each in responses if each.status.startswith("2")]
    successes += [each for each in responses if each.status == "default"]
    if not successes:
        return 200, "application/json", b"{}"
    first = successes[0]
    status = int(first.status) if first.status.isdigit() else 200
    if not first.contents or status in (204, 205):
        return status, "text/plain", b""
    content = preferred(first.contents)
    value = content.example
    shapes = ShapeReader(spec, entry).shapes((content.schema,))
    kind = shapes[0].type if shapes else None
    # Many specs give their example as JSON text, and some only name a file of it.
    is_words = isinstance(value, str) and not value.lstrip().startswith(("{", "["))
    if value is None or (is_words and kind in ("object", "array")):
        value = _EMPTY.get(kind, {})
    text = value if value and isinstance(value, str) else json.dumps(value, default=str)
    return status, media.concrete(content.media_type, "application/json"), text.encode()


class _Run:
    def __init__(
        self,
        path: Path,
        spec: Spec,
        folder: Path,
        recorder: Recorder,
        rng: random.Random,
    ) -> None:
        self._path = path
        self._spec = spec
        self._folder = folder
        self._recorder = recorder
        self._rng = rng
        self._validator = Validator(path)

    def attempt(self, entries: list[OperationEntry]) -> Iterator[Outcome]:
        """Try these as one package. If that fails, find the operations to blame."""
        named = {f"tool_{index}": entry for index, entry in enumerate(entries)}
        try:
            built = self._build(named)
            package = self._import(built)
        except UnusableInput as error:
            errors = [each for each in error.diagnostics if each.severity == "error"]
            blamed = {
                each.tool or "": Outcome(
                    "refused", named[each.tool].route, each.message
                )
                for each in reversed(errors)
                if each.tool in named
            }
            failure = Outcome("refused", entries[0].route, errors[0].message)
        except Exception:
            blamed, failure = {}, _traceback(entries[0].route)
        else:
            for tool in built.contracts["tools"]:
                entry = named[tool["name"]]
                yield Outcome("generated", entry.route)
                yield from self._calls(package, built, tool, entry)
            return
        if blamed:
            yield from blamed.values()
            if rest := [entry for name, entry in named.items() if name not in blamed]:
                yield from self.attempt(rest)
        elif half := len(entries) // 2:
            yield from self.attempt(entries[:half])
            yield from self.attempt(entries[half:])
        else:
            yield failure

    def _build(self, named: dict[str, OperationEntry]) -> Build:
        overlay = {
            "toolcharter": 3,
            "package": _PACKAGE,
            "spec": str(self._path.resolve()),
            "integrations": [],
            "max_tools": _TOOLS_PER_PACKAGE,
            "tools": {name: _tool(entry) for name, entry in named.items()},
        }
        path = self._folder / "overlay.json"
        path.write_text(json.dumps(overlay, indent=1), "utf-8")
        return build(path)

    def _import(self, built: Build) -> ModuleType:
        out = tempfile.mkdtemp(dir=self._folder)
        for name, text in built.files.items():
            Path(out, name).parent.mkdir(parents=True, exist_ok=True)
            Path(out, name).write_text(text, "utf-8")
        for name in [each for each in sys.modules if each.split(".")[0] == _PACKAGE]:
            del sys.modules[name]
        with mock.patch.object(sys, "path", [out, *sys.path]):
            importlib.import_module(f"{_PACKAGE}.models")
            return importlib.import_module(_PACKAGE)

    def _calls(
        self,
        package: ModuleType,
        built: Build,
        tool: ToolContract,
        entry: OperationEntry,
    ) -> Iterator[Outcome]:
        """One plain call with what is required, and one awkward call with all."""
        for optional, words in ((False, PLAIN_WORDS), (True, _AWKWARD_WORDS)):
            try:
                self._recorder.reply = _reply(self._spec, entry)
                arguments = valid_call(tool, self._rng, optional=optional, words=words)
                with mock.patch.dict(os.environ, secrets(built.contracts["auth"])):
                    result = self._call(package, tool["name"], arguments)
                yield self._judge(tool, entry, arguments, result)
            except NoSample as reason:
                yield Outcome("no sample", entry.route, str(reason))
            except CannotCheck as reason:
                yield Outcome("unchecked", entry.route, str(reason))
            except Exception:
                yield _traceback(entry.route)

    def _call(self, package: ModuleType, name: str, arguments: object) -> Any:
        with package.Tools(
            base_url=self._recorder.url,
            http_client=self._recorder.client,
            ledger=self._folder / "ledger.sqlite3",
            approver=lambda request: True,
            scope=str(self._rng.random()),  # so that no call is a replay
        ) as tools:
            return tools.call(name, arguments)

    def _judge(
        self, tool: ToolContract, entry: OperationEntry, arguments: object, result: Any
    ) -> Outcome:
        given = f"arguments: {json.dumps(arguments)}"
        if not result["ok"]:
            return Outcome("failed call", entry.route, f"{result['error']}\n{given}")
        received = self._recorder.last
        servers = [self._recorder.url, tool["request"].get("base_url", "")]
        if errors := self._validator.errors(entry, received, servers):
            detail = "\n".join([*errors, given, f"received: {received}"])
            return Outcome("disagreement", entry.route, detail)
        return Outcome("valid", entry.route)
