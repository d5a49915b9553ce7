"""The check that every call passes before anything is sent."""

from collections import defaultdict
from collections.abc import Iterator

from ..contract import JsonObject, ToolContract
from ..http.request import sendable
from ..http.request.wire_values import wire_values
from ..results import Failure, FieldFault, failure
from ..schemas.validation import MAX_FAULTS, SchemaChecker, satisfies
from ..snapshot import Fault, Path, Unusable, parse, snapshot
from ..text import printable, shorten
from . import members

__all__ = ["ArgumentChecker", "satisfies"]


class ArgumentChecker:
    def __init__(self, tool: ToolContract) -> None:
        self._tool = tool
        self._schema = SchemaChecker(tool["input_schema"])
        self._nested = [i for i in tool["request"]["inputs"] if "members" in i]

    def check(self, raw: object) -> tuple[JsonObject, Failure | None]:
        """A private copy of a mapping or of JSON text, and what is wrong with it."""
        try:
            arguments, found = _read(raw)
        except Unusable as error:
            return {}, _refusal([Fault((), f"The arguments {error}.")])
        if misfits := self._schema.faults(arguments):
            # The copy holds a stand-in at these places, which is not the caller's.
            mended = {fault.path for fault in found}
            found += [fault for fault in misfits if fault.path not in mended]
        found += self._missing_group(arguments)
        found += members.clashes(self._nested, arguments)
        found += self._unsendable(arguments, {f.path[0] for f in found if f.path})
        return arguments, _refusal(found) if found else None

    def _missing_group(self, arguments: JsonObject) -> Iterator[Fault]:
        groups = self._tool.get("requires_any")
        if not groups:
            return
        gaps = [[name for name in group if name not in arguments] for group in groups]
        options = "; ".join(" and ".join(group) for group in groups)
        for name in min(gaps, key=len):
            yield Fault((name,), f"Give at least one of: {shorten(options, 600)}.")

    def _unsendable(self, arguments: JsonObject, faulty: set[str | int]) -> list[Fault]:
        sound = {name: v for name, v in arguments.items() if name not in faulty}
        # The host's values have a check of their own, so any harmless one will do.
        values = wire_values(self._tool, sound, defaultdict(lambda: "x"))
        return [
            Fault((source["argument"],), problem)
            for source, problem in sendable.problems(self._tool, values)
            if source.get("argument") in sound
        ]


def _refusal(found: list[Fault]) -> Failure:
    fields: dict[tuple[Path, str], FieldFault] = {}
    for fault in found[:MAX_FAULTS]:
        field: FieldFault = {"field": _name(fault.path), "message": fault.message}
        if fault.allowed:
            field["allowed"] = snapshot(fault.allowed)[0]  # not the contract's own
        if fault.did_you_mean:
            field["did_you_mean"] = fault.did_you_mean
        fields[fault.path, fault.message] = field
    summary = " ".join(
        f"{field['field']}: {message}" if path else message
        for (path, message), field in fields.items()
    )
    hint = "Nothing was sent. Correct every listed field and call again."
    if len(found) > MAX_FAULTS:
        hint += f" Only the first {MAX_FAULTS} faults are listed."
    result = failure("invalid_arguments", shorten(summary, 400), hint)
    result["error"]["fields"] = list(fields.values())
    return result


def _read(raw: object) -> tuple[JsonObject, list[Fault]]:
    if isinstance(raw, str | bytes):
        raw = parse(raw) if raw.strip() else None
    if raw is None:
        return {}, []
    arguments, found = snapshot(raw)
    if not isinstance(arguments, dict):
        raise Unusable("must be one JSON object, with a member for each argument")
    return arguments, found


def _name(path: Path) -> str:
    steps = (f"[{s}]" if isinstance(s, int) else f".{shorten(s, 80)}" for s in path)
    return shorten(printable("".join(steps)[1:]), 240) if path else "(arguments)"
