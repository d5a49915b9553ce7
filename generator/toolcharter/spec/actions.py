"""The actions of a standard OpenAPI Overlay document, checked for their shape."""

import re
from dataclasses import dataclass
from typing import Any

from toolcharter.diagnostics import Place, Report, suggest
from toolcharter.documents import Document, Keys
from toolcharter.documents.yaml_scalars import FLAGS
from toolcharter.spec.nodes import kind_of
from toolcharter.spec.pointers import key_of
from toolcharter_runtime.contract.paths import value_at

_KEYS = ("target", "update", "copy", "remove", "description")
_REUSABLE = "#/components/actions/"


@dataclass(frozen=True)
class Action:
    patch: Document
    fields: dict[str, Any]
    written_at: dict[str, Keys]  # by field

    @property
    def removes(self) -> bool:
        return FLAGS[str(self.fields.get("remove", False)).lower()]

    def place(self, field: str, *keys: str | int) -> Place:
        return self.patch.place(*self.written_at[field], *keys)


def read_actions(patch: Document, report: Report) -> list[Action]:
    """Returns the valid actions of `patch`, and reports the faults of the others."""
    data = patch.data if isinstance(patch.data, dict) else {}
    if not re.fullmatch(r"1(\.[0-2](\.\S+)?)?", str(data.get("overlay"))):
        report.error(
            patch.place("overlay"),
            "A patch must be an OpenAPI Overlay document of version 1.0, 1.1 or 1.2.",
            "Start it with `overlay: 1.1.0`.",
        )
        return []
    if not isinstance(data.get("actions"), list):
        report.error(
            patch.place("actions"),
            "The patch has no list of `actions`.",
            "List them, each with a `target` and an `update`, `copy` or `remove`.",
        )
        return []
    actions = (_action(patch, index, report) for index in range(len(data["actions"])))
    return [action for action in actions if action and _is_sound(action, report)]


def _action(patch: Document, index: int, report: Report) -> Action | None:
    at: Keys = ("actions", index)
    own = patch.data["actions"][index]
    if not isinstance(own, dict) or "target" not in own:
        report.error(
            patch.place(*at),
            "The action has no `target`.",
            "Give it a JSONPath, such as `$.paths['/orders'].get`.",
        )
        return None
    layers = [(at, {key: own[key] for key in own if key != "$ref"})]
    if "$ref" in own:
        if not (reusable := _reusable(patch, str(own["$ref"]))):
            report.error(
                patch.place(*at, "$ref"),
                f"The reference '{own['$ref']}' is not to an action of this patch.",
                f"Write it as '{_REUSABLE}<name>', and give that action `fields`.",
            )
            return None
        layers.insert(0, reusable)
    return Action(
        patch,
        {key: value for _, fields in layers for key, value in fields.items()},
        {key: (*keys, key) for keys, fields in layers for key in fields},
    )


def _reusable(patch: Document, ref: str) -> tuple[Keys, dict[str, Any]] | None:
    keys: Keys = (
        "components",
        "actions",
        key_of(ref.removeprefix(_REUSABLE)),
        "fields",
    )
    value = value_at(patch.data, keys)
    is_found = ref.startswith(_REUSABLE) and isinstance(value, dict)
    return (keys, value) if is_found else None


def _is_sound(action: Action, report: Report) -> bool:
    fields = action.fields
    faults = [
        (key, f"An action has no key '{key}'.", suggest(key, _KEYS))
        for key in fields
        if key not in _KEYS and not key.startswith("x-")
    ]
    faults += [
        (key, f"`{key}` is {kind_of(fields[key])}.", "Give it a JSONPath, as text.")
        for key in ("target", "copy")
        if not isinstance(fields.get(key, ""), str)
    ]
    if str(fields.get("remove", False)).lower() not in FLAGS:
        faults.append(("remove", "`remove` is not a boolean.", "Write true or false."))
    elif not faults and not action.removes:
        if "update" in fields and "copy" in fields:
            both = "An action with both `update` and `copy` does nothing."
            faults.append(("copy", both, "Make them two actions."))
        elif not fields.keys() & {"update", "copy", "remove"}:
            remedy = "Give it an `update`, a `copy` or `remove: true`."
            faults.append(("target", "The action does nothing.", remedy))
    for key, message, remedy in faults:
        report.error(action.place(key), message, remedy)
    return not faults
