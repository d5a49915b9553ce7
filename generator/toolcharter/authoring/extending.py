"""Adds an API and its tools to the text of an overlay, and keeps all its comments."""

import re
import textwrap
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from toolcharter.authoring.starter import value_of
from toolcharter.diagnostics import Place, UnusableInput, unusable
from toolcharter.documents import read_document
from toolcharter.overlay.names import package_name_problem
from toolcharter.overlay.settings import API_NAME, ApiSettings

# Blank lines and comments at the margin belong to the key that follows them.
_PREAMBLE = re.compile(r"(?:^(?:#.*| *)\n)*\Z", re.MULTILINE)


@dataclass(frozen=True)
class ExistingOverlay:
    path: Path
    data: dict[str, Any]

    @classmethod
    def read(cls, path: Path) -> "ExistingOverlay":
        data = read_document(path, strict_keys=True).data
        if not (
            isinstance(data, dict)
            and all(isinstance(data.get(k, {}), dict) for k in ("apis", "defaults"))
            and isinstance(data.get("tools"), dict)
            and isinstance(data.get("package"), str)
            and not package_name_problem(data["package"])
        ):
            raise _cannot_add(path)
        return cls(path, data)

    def first_api(self, new: str) -> str | None:
        """Returns a name for its only API, if that has none yet."""
        if "apis" in self.data:
            return None
        name = self.data["package"].lower().removesuffix("_tools")
        is_usable = re.fullmatch(API_NAME, name) and name not in (new, "mcp")
        return name if is_usable else "first" if new == "main" else "main"

    def with_api(self, api: str, starter: str) -> bytes:
        """Returns the file with the API and the tools of a starter overlay added."""
        with suppress(yaml.YAMLError, UnicodeError, LookupError):
            original = self.path.read_bytes().decode("utf-8-sig")
            text = before = original.replace("\r\n", "\n").removesuffix("\n") + "\n"
            if first := self.first_api(api):
                text = _moved_into_apis(text, first)
            if api not in (apis := self.data.get("apis", {})):
                text = _appended(text, "apis", _entries(starter, "apis"))
            if len(apis) == 1 or first:
                text = _with_api_named(text, first or next(iter(apis)))
            text = _appended(text, "tools", "\n" + _entries(starter, "tools"))
            if _keeps_its_tools(yaml.safe_load(before), yaml.safe_load(text)):
                return text.replace(
                    "\n", "\r\n" if "\r\n" in original else "\n"
                ).encode()
        raise _cannot_add(self.path)


def _cannot_add(path: Path) -> UnusableInput:
    return unusable(
        Place(str(path)),
        "Tools can be added only to an overlay that has `package`, and `tools` on "
        "indented lines.",
        "Print them with --output -, and copy them in.",
    )


def _root(text: str) -> dict[str, tuple[slice, yaml.Node]]:
    """Returns the lines and the value of each key at the root."""
    root = yaml.compose(text, yaml.SafeLoader)
    pairs = root.value if root else []
    starts = [key.start_mark.index for key, _ in pairs]
    found = {}
    for (key, value), start, end in zip(
        pairs, starts, [*starts[1:], len(text)], strict=True
    ):
        preamble = _PREAMBLE.search(text, start, end)
        found[key.value] = slice(start, preamble.start() if preamble else end), value
    return found


def _entries(text: str, key: str) -> str:
    return textwrap.dedent(text[_root(text)[key][0]].partition("\n")[2])


def _appended(text: str, key: str, entries: str) -> str:
    lines, value = _root(text)[key]
    indented = textwrap.indent(entries, " " * value.value[0][0].start_mark.column)
    return text[: lines.stop] + indented + text[lines.stop :]


def _moved_into_apis(text: str, name: str) -> str:
    root = _root(text)
    moving = [root[key][0] for key in root if key in ApiSettings.model_fields]
    keys = textwrap.indent("".join(text[lines] for lines in moving), "    ")
    at = moving[0].start if moving else root["package"][0].stop
    for lines in reversed(moving):
        text = text[: lines.start] + text[lines.stop :]
    entry = f"  {value_of(name)}:\n{keys}" if keys else f"  {value_of(name)}: {{}}\n"
    return f"{text[:at]}apis:\n{entry}{text[at:]}"


def _with_api_named(text: str, name: str) -> str:
    """Gives each tool its `api`, which it could leave out while there was only one."""
    tools = {tool.start_mark.index: tool for _, tool in _root(text)["tools"][1].value}
    for _, tool in sorted(tools.items(), reverse=True):
        if isinstance(tool, yaml.MappingNode) and tool.value:
            keys = [key for key, _ in tool.value]
            if all(key.value != "api" for key in keys):
                at = keys[0].start_mark
                gap = ", " if tool.flow_style else "\n" + " " * at.column
                text = f"{text[: at.index]}api: {value_of(name)}{gap}{text[at.index :]}"
    return text


def _keeps_its_tools(old: Any, new: Any) -> bool:
    """Text was edited, so an unusual layout could have changed what it means."""

    def meaning(overlay: Any) -> list[Any]:
        api = next(iter(overlay.get("apis", {"": overlay}).values()))
        tools = (overlay["tools"][name] for name in old["tools"])
        return [
            overlay.get("defaults"),
            {key: api.get(key) for key in ApiSettings.model_fields},
            [
                tool | {"api": None} if isinstance(tool, dict) else tool
                for tool in tools
            ],
        ]

    return len(new["tools"]) > len(old["tools"]) and meaning(old) == meaning(new)
