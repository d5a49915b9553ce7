"""The overlay as a standard OpenAPI Overlay document, lowered to the native form.

Its actions are applied to the spec like any patch, and its tools are read back from
the operations. Meanwhile its `x-agent-tool` keys go by a name that nobody can guess,
so that one which the spec itself carries is neither read nor merged into them.

With several APIs, an action is applied to the spec of its tools' `api`. One that adds
no tool is applied to the spec that the document `extends`, or else to the first.
"""

import difflib
import secrets
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from toolcharter.diagnostics import Place, Report, UnusableInput, unusable
from toolcharter.documents import Document, Keys
from toolcharter.spec import Spec

ROOT = "x-agent-tools"
TOOL = "x-agent-tool"
_ON_AN_OPERATION = (
    "Put it in the `update` of an action whose target is an operation, such as "
    "$.paths['/orders'].get."
)


def is_standard(data: object) -> bool:
    return (
        isinstance(data, dict)
        and "toolcharter" not in data
        and ("overlay" in data or ROOT in data)
        and "paths" not in data
    )


class StandardForm:
    def __init__(self, document: Document, report: Report) -> None:
        self._document = document
        self._report = report
        self._private_key = f"{TOOL}-{secrets.token_hex(8)}"
        self._roots: list[tuple[Keys, Any]] = []
        self._names: dict[str, Keys] = {}  # These are in the order written.
        self._locators: dict[str, Callable[..., Place]] = {}
        self._patch = replace(
            document,
            data=self._with_private_key(document.data, ()),
            _line=lambda keys: document.place(*map(self._plain, keys)).line or 1,
        )
        self.data = self._root()  # This is the native form. `load` adds the tools.

    def locate(self, *keys: str | int) -> Place:
        """Returns where a key of `data` was written."""
        if len(keys) > 1 and keys[0] == "tools":
            return self._locators[str(keys[1])](*keys[2:])
        at, written = self._roots[0]
        if keys == ("spec",) and "spec" not in written:
            return self._document.place("extends")
        return self._document.place(*at, *keys)

    def load(
        self, load_specs: Callable[[Mapping[str, Document]], dict[str, Spec]]
    ) -> dict[str, Spec]:
        """Loads the specs with this document as a patch, and collects the tools."""
        try:
            specs = load_specs(self._patches())
        except UnusableInput as error:
            raise UnusableInput(
                *(
                    replace(
                        d, message=self._plain(d.message), remedy=self._plain(d.remedy)
                    )
                    for d in error.diagnostics
                )
            ) from None
        self.data["tools"] = self._tools(specs)
        return specs

    def _patches(self) -> dict[str, Document]:
        """Returns the share of this document's actions that is for each API."""
        apis, actions = self.data.get("apis"), self._patch.data.get("actions")
        if not isinstance(apis, dict):
            return {"": self._patch}
        extended = _extended(apis, self._document.data.get("extends"))
        extended = extended or next(iter(apis))
        if not isinstance(actions, list) or not actions:
            return {extended: self._patch}  # Reading it reports the fault.
        defaults = self.data.get("defaults")
        usual = defaults.get("api") if isinstance(defaults, dict) else None
        shares: dict[str, list[int]] = {}
        for index, action in enumerate(actions):
            holders = _holders([action], self._private_key, ())
            tools = [t for _, h in holders for _, t in _each(h[self._private_key])]
            named = [t.get("api", usual) for t in tools if isinstance(t, dict)]
            api = str(named[0]) if named and named[0] else extended
            if named and (
                api not in apis or (len(apis) > 1 and named != [api] * len(named))
            ):
                raise unusable(
                    self._document.place("actions", index),
                    "This action's tools must all name one API as their 'api'.",
                    f"Name one of: {', '.join(apis)}.",
                )
            shares.setdefault(api, []).append(index)
        return {api: _with_actions(self._patch, share) for api, share in shares.items()}

    def _plain(self, text: Any) -> Any:
        return text.replace(self._private_key, TOOL) if isinstance(text, str) else text

    def _with_private_key(self, node: Any, at: Keys) -> Any:
        """Returns a copy with our tool key renamed, and checks both extensions."""
        if isinstance(node, list):
            return [
                self._with_private_key(item, (*at, i)) for i, item in enumerate(node)
            ]
        if not isinstance(node, dict):
            return node
        copy, in_update = {}, "update" in at
        for key, value in node.items():
            here = (*at, key)
            if key == TOOL and in_update:
                copy[self._private_key] = value
                for index, tool in _each(value):
                    if isinstance(tool, dict) and isinstance(tool.get("name"), str):
                        self._names.setdefault(tool["name"], (*here, *index, "name"))
            elif key == ROOT and self._is_root(at):
                self._roots.append((here, value))
            elif key in ("target", "copy") and isinstance(value, str) and not in_update:
                copy[key] = value.replace(TOOL, self._private_key)
            elif _is_like_ours(key):
                self._report.error(
                    self._document.place(*here),
                    f"'{key}' has no effect here.",
                    f"'{ROOT}' goes at the root of this document, and '{TOOL}' in the "
                    "`update` of an action whose target is an operation.",
                )
            else:
                copy[key] = self._with_private_key(value, here)
        return copy

    def _is_root(self, at: Keys) -> bool:
        """Returns whether `at` is this document's root, or an update of the spec's."""
        match at:
            case ("actions", int(index), "update"):
                return bool(self._document.data["actions"][index].get("target") == "$")
        return not at

    def _root(self) -> dict[str, Any]:
        place = self._document.place
        at, root = self._roots[0] if self._roots else ((ROOT,), None)
        if not isinstance(root, dict):
            raise unusable(
                place(*at),
                f"This OpenAPI Overlay document has no map '{ROOT}'.",
                f"Add '{ROOT}: {{toolcharter: 3, package: shop_tools}}'. If it only "
                "repairs the spec, list it under an overlay's 'patches'.",
            )
        for again, _ in self._roots[1:]:
            self._report.error(place(*again), f"'{ROOT}' is given twice.", "Keep one.")
        if "tools" in root:
            message = f"In this form, each tool is an '{TOOL}'."
            self._report.error(place(*at, "tools"), message, _ON_AN_OPERATION)
        extends = self._document.data.get("extends")
        own = {key: value for key, value in root.items() if key != "tools"}
        if extends is None:
            return own
        if not isinstance(apis := own.get("apis"), dict):
            return {"spec": extends} | own
        if not (name := _extended(apis, extends)):
            raise unusable(
                place("extends"),
                "'extends' is the spec of none of the 'apis'.",
                "Remove it, or leave 'spec' out of the API that it is for.",
            )
        return own | {"apis": apis | {name: {"spec": extends} | apis[name]}}

    def _tools(self, specs: Mapping[str, Spec]) -> dict[str, Any]:
        tools: dict[str, Any] = {}
        applied = set()
        found = [(s, *each) for s in specs.values() for each in self._applied_tools(s)]
        for spec, route, keys, value in found:
            for index, tool in _each(value):
                locate = partial(spec.place_at, *keys, *index)
                name = tool.get("name") if isinstance(tool, dict) else None
                applied.add(str(name))
                if not route:
                    message = f"'{TOOL}' lands on {_path(keys[:-1])}, not an operation."
                    self._report.error(locate(), message, _ON_AN_OPERATION)
                elif not isinstance(name, str):
                    message = f"The '{TOOL}' on {route} has no 'name'."
                    remedy = (
                        "Make it a map of the tool's name and keys, or a list of such."
                    )
                    self._report.error(locate(), message, remedy)
                elif name in tools:
                    message = (
                        f"Both {tools[name]['operation']} and {route} have this name."
                    )
                    remedy = "Narrow the target, or rename one."
                    self._report.error(locate("name"), message, remedy, tool=name)
                else:
                    if "operation" in tool:
                        message = "In this form, the target says which operation it is."
                        remedy = "Remove 'operation'."
                        self._report.error(
                            locate("operation"), message, remedy, tool=name
                        )
                    own = {key: item for key, item in tool.items() if key != "name"}
                    tools[name] = own | {"operation": route}
                    self._locators[name] = locate
        self._check_applied(applied)
        order = [name for name in self._names if name in tools]
        return dict.fromkeys(order) | tools

    def _applied_tools(self, spec: Spec) -> Iterator[tuple[str | None, Keys, Any]]:
        """Yields each of our tools in the patched spec, with its operation's route."""
        routes: dict[int, list[str | None]] = {}
        for entry in spec.entries:
            # An operation with no other key comes from a slip in the action's `update`.
            if len(operation := spec.raw_operation(entry)) > 1:
                routes.setdefault(id(operation), []).append(entry.route)
        for keys, holder in _holders(spec.data, self._private_key, ()):
            for route in routes.get(id(holder), [None]):
                yield route, (*keys, self._private_key), holder[self._private_key]

    def _check_applied(self, applied: set[str]) -> None:
        for name, keys in self._names.items():
            if name not in applied:
                self._report.error(
                    self._document.place(*keys),
                    "No action applies this tool, or a later one replaces it.",
                    f"To give an operation several tools, make its '{TOOL}' a list.",
                    tool=name,
                )
        if not applied:
            place = self._document.place("actions")
            self._report.error(place, f"No action adds an '{TOOL}'.", _ON_AN_OPERATION)


def _extended(apis: dict[str, Any], extends: object) -> str | None:
    """Returns the first API whose spec is `extends`, or that names no spec."""
    maps = {name: api for name, api in apis.items() if isinstance(api, dict)}
    return next((n for n in maps if maps[n].get("spec", extends) == extends), None)


def _with_actions(patch: Document, indexes: list[int]) -> Document:
    """Returns the patch with only these actions, each still on its own line."""

    def line(keys: Keys) -> int:
        match keys:
            case ("actions", int(index), *rest):
                keys = ("actions", indexes[index], *rest)
        return patch.place(*keys).line or 1

    actions = [patch.data["actions"][index] for index in indexes]
    return replace(patch, data=patch.data | {"actions": actions}, _line=line)


def _each(tools: Any) -> list[tuple[Keys, Any]]:
    if isinstance(tools, list) and tools:
        return [((index,), tool) for index, tool in enumerate(tools)]
    return [((), tools)]


def _is_like_ours(key: str) -> bool:
    """Returns whether a key misspells ours, which would silently drop a tool."""
    is_extension = key.lower().startswith(("x-", "x_"))
    return is_extension and bool(
        difflib.get_close_matches(key.lower(), [TOOL], 1, 0.82)
    )


def _holders(node: Any, key: str, at: Keys) -> Iterator[tuple[Keys, dict[str, Any]]]:
    if isinstance(node, dict) and key in node:
        yield at, node
    for name, item in node.items() if isinstance(node, dict) else enumerate(node):
        if isinstance(item, dict | list) and name != key:
            yield from _holders(item, key, (*at, name))


def _path(keys: Keys) -> str:
    return "$" + "".join(f"[{key!r}]" for key in keys)
