"""Standard OpenAPI Overlay documents, applied to a spec."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from toolcharter.diagnostics import Place, Report, UnusableInput, suggest, unusable
from toolcharter.documents import Document, Key, Keys, limits
from toolcharter.spec.actions import Action, read_actions
from toolcharter.spec.nodes import File, kind_of

MAX_WRITTEN_VALUES = 5_000_000


def patched(document: Document, patches: Sequence[Document]) -> File:
    """Returns the patched spec, or raises with the faults of every action."""
    report = Report()
    patcher = _Patcher(document)
    for patch in patches:
        for action in read_actions(patch, report):
            try:
                patcher.apply(action)
            except UnusableInput as error:
                report.add(*error.diagnostics)
    report.raise_on_errors()
    return File(document.name, document.uri, patcher.data, patcher.place)


@dataclass(frozen=True)
class _Origin:
    """Where a patch wrote a value: an action, and the keys within its `update`."""

    action: Action
    keys: Keys

    def __truediv__(self, key: Key) -> "_Origin":
        return _Origin(self.action, (*self.keys, key))

    @property
    def place(self) -> Place:
        if "update" in self.action.fields:
            return self.action.place("update", *self.keys)
        return self.action.place("copy")


class _Patcher:
    """Applies actions. It copies before it changes, since YAML aliases share values."""

    def __init__(self, document: Document) -> None:
        self._document = document
        # This maps each copy's id to the copy, and to the origin or former index of
        # each member that a patch wrote or moved.
        self._copies: dict[int, tuple[Any, dict[Key, _Origin | int]]] = {}
        self._written = 0
        self.data = self._owned(document.data)

    def place(self, *keys: Key) -> Place:
        value, origin = self.data, None
        in_document: Keys = ()
        for key in keys:
            mark = self._copies.get(id(value), (None, {}))[1].get(key, key)
            if isinstance(mark, _Origin):
                origin = mark
            elif origin:
                origin /= mark
            else:
                in_document += (mark,)
            try:
                value = value[key]
            except (LookupError, TypeError):
                value = None
        return origin.place if origin else self._document.place(*in_document)

    def apply(self, action: Action) -> None:
        targets = self._select(action, "target")
        if action.removes:
            self._remove(action, list(targets))
            return
        if "copy" in action.fields:
            sources = list(self._select(action, "copy").values())
            if len(sources) > 1:
                raise unusable(
                    action.place("copy"),
                    f"`copy` matches {len(sources)} values, but must match one.",
                    "Narrow it.",
                )
            update = self._fresh(sources[0], _Origin(action, ()), 0)
        elif "update" in action.fields:
            update = action.fields["update"]
        else:
            return
        if len({_shape(value) for value in targets.values()}) > 1:
            raise unusable(
                action.place("target"),
                "The target matches a mix of mappings, lists and single values.",
                "Narrow it to one kind.",
            )
        for keys in targets:
            self._update(keys, update, _Origin(action, ()))

    def _select(self, action: Action, field: str) -> dict[Keys, Any]:
        import jsonpath_rfc9535 as jsonpath

        environment = jsonpath.JSONPathEnvironment()
        environment.max_recursion_depth = limits.MAX_DEPTH + 1
        expression = action.fields[field].strip()
        try:
            query = environment.compile(expression)
            found = {node.location: node.value for node in query.finditer(self.data)}
        except (
            jsonpath.JSONPathError,
            RecursionError,
            ValueError,
            OverflowError,
        ) as error:
            raise unusable(
                action.place(field),
                f"`{expression}` is not valid JSONPath (RFC 9535): {error}.",
                "Start with `$`, and put names that hold `/`, `-` or digits in "
                "brackets: `$.paths['/orders'].get.responses['200']`.",
            ) from None
        if not found:
            raise unusable(
                action.place(field),
                f"The {field} `{expression}` matches nothing in {self._document.name}.",
                self._missing_step(query),
            )
        return found

    def _missing_step(self, query: Any) -> str:
        """Returns a remedy that names the first step of `query` to find nothing."""
        parents = [self.data]
        for count, segment in enumerate(query.segments, 1):
            start = type(query)(env=query.env, segments=query.segments[:count])
            if not (reached := start.find(self.data).values()):
                name = getattr(segment.selectors[0], "name", "")
                break
            parents = reached
        names = {key for one in parents if isinstance(one, dict) for key in one}
        if "$ref" in names:
            return "A target does not follow $ref; aim it at the definition."
        return suggest(name, sorted(names), "Correct it, or remove the action.")

    def _remove(self, action: Action, targets: list[Keys]) -> None:
        if () in targets:
            raise unusable(
                action.place("target"),
                "The action removes the whole spec.",
                "Aim it at a part.",
            )
        by_parent: dict[Keys, set[Key]] = {}
        for *parent, key in targets:
            by_parent.setdefault(tuple(parent), set()).add(key)
        # The deepest go first, so that no removal moves another's target.
        for keys in sorted(by_parent, key=len, reverse=True):
            parent, gone = self._writable(keys), by_parent[keys]
            marks = self._copies[id(parent)][1]
            if isinstance(parent, dict):
                for key in gone:
                    del parent[key]
                    marks.pop(key, None)
            else:
                kept = [index for index in range(len(parent)) if index not in gone]
                parent[:] = [parent[index] for index in kept]
                marks.update({new: marks.get(old, old) for new, old in enumerate(kept)})

    def _update(self, keys: Keys, update: Any, origin: _Origin) -> None:
        parent = self._writable(keys[:-1])
        target = parent[keys[-1]] if keys else parent
        if isinstance(target, list) and not isinstance(update, list):
            self._put(self._writable(keys), len(target), update, origin, len(keys) + 1)
        elif keys:
            self._merge(parent, keys[-1], update, origin, len(keys))
        else:
            self._merge(self._owned([parent]), 0, update, origin, 0)

    def _merge(
        self, parent: Any, key: Key, update: Any, origin: _Origin, depth: int
    ) -> None:
        """Mappings merge, lists grow, and single values are replaced."""
        target = parent.get(key) if isinstance(parent, dict) else parent[key]
        if target is None or _shape(target) is _shape(update) is None:
            self._put(parent, key, update, origin, depth)
            return
        if _shape(target) is not _shape(update):
            raise unusable(
                origin.place,
                f"The patch gives {kind_of(update)} where the spec has "
                f"{kind_of(target)}.",
                "To replace the value, remove it in one action and add it in the next.",
            )
        target = parent[key] = self._owned(target)
        if isinstance(update, dict):
            for name, value in update.items():
                self._merge(target, name, value, origin / name, depth + 1)
        else:
            for index, item in enumerate(update):
                self._put(target, len(target), item, origin / index, depth + 1)

    def _put(
        self, parent: Any, key: Key, value: Any, origin: _Origin, depth: int
    ) -> None:
        value = self._fresh(value, origin, depth)
        if isinstance(parent, list) and key == len(parent):
            parent.append(value)
        else:
            parent[key] = value
        self._copies[id(parent)][1][key] = origin

    def _fresh(self, value: Any, origin: _Origin, depth: int) -> Any:
        """Copies `value` for use `depth` levels down, within the size limits."""
        self._written += 1
        if self._written > MAX_WRITTEN_VALUES:
            raise unusable(
                origin.place,
                f"The patches write more than {MAX_WRITTEN_VALUES:,} values, which is "
                "the limit.",
                "Narrow their targets.",
            )
        if not isinstance(value, dict | list):
            return value
        if depth >= limits.MAX_DEPTH:
            raise limits.too_deep(origin.place)
        copy = value.copy()
        for key in value if isinstance(value, dict) else range(len(value)):
            copy[key] = self._fresh(value[key], origin, depth + 1)
        return copy

    def _writable(self, keys: Keys) -> Any:
        collection = self.data
        for key in keys:
            collection[key] = self._owned(collection[key])
            collection = collection[key]
        return collection

    def _owned(self, collection: Any) -> Any:
        if id(collection) not in self._copies:
            collection = collection.copy()
            self._copies[id(collection)] = collection, {}
        return collection


def _shape(value: object) -> type | None:
    return type(value) if isinstance(value, dict | list) else None
