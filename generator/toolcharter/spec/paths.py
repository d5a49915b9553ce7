"""A path as the spec writes it, made to agree with the declared parameters."""

import re
from dataclasses import replace
from urllib.parse import parse_qsl

from toolcharter.spec.model import Parameter
from toolcharter.spec.nodes import Node

_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_QUERY_TEMPLATE = re.compile(r"\{[?&]([^{}]*)\}")
# What routers add to a name: {+name}, {name*}, {name:[0-9]+}, {name=shelves/*}.
_DECORATED = re.compile(r"\s*[+*]*([^:=]*?)[+*?]*\s*(?:[:=].*)?")
_OUTSIDE_BRACES = r"(?![^{}]*\})"


def sendable_path(
    written: str, parameters: list[Parameter], operation: Node, repairs: list[str]
) -> tuple[str, list[Parameter]]:
    """The path alone, with exactly one path parameter for each placeholder."""
    # A fragment is never sent. Specs use one to give a route two operations.
    path = written.strip().partition("#")[0]
    parameters = list(parameters)
    optional = [
        name.strip(" *")
        for names in _QUERY_TEMPLATE.findall(path)
        for name in names.split(",")
    ]
    path, *query = re.split(
        rf"\?{_OUTSIDE_BRACES}", _QUERY_TEMPLATE.sub("", path), maxsplit=1
    )
    for name in filter(None, optional):
        if _index(parameters, "query", name) is None:
            _move_to_query(parameters, name, name, required=False)
    for name, value in parse_qsl("".join(query), keep_blank_values=True):
        _add_query_pair(parameters, name, value, path, repairs)

    declared = [one.name for one in parameters if one.location == "path"]
    for name in declared:
        if f"{{{name}}}" not in path:
            colon_form = rf"(?<=/):{re.escape(name)}(?![\w-])"
            path = f"{{{name}}}".join(re.split(colon_form, path))
    path = _PLACEHOLDER.sub(lambda found: f"{{{_name(found[1], declared)}}}", path)
    used = _PLACEHOLDER.findall(path)
    if "" in used or re.search("[{}]", _PLACEHOLDER.sub("", path)):
        raise operation.error(
            f"The braces in the path '{written}' do not enclose a name."
        )
    path = path if path.startswith("/") else f"/{path}"
    return path, _matched(parameters, list(dict.fromkeys(used)), repairs)


def _name(placeholder: str, declared: list[str]) -> str:
    if placeholder in declared:
        return placeholder
    found = _DECORATED.fullmatch(placeholder)
    bare = found[1] if found else placeholder
    alike = [name for name in declared if _folded(name) == _folded(bare)]
    return alike[0] if len(alike) == 1 and bare not in declared else bare


def _folded(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _matched(
    parameters: list[Parameter], used: list[str], repairs: list[str]
) -> list[Parameter]:
    kept = []
    for parameter in parameters:
        if parameter.location != "path" or parameter.name in used:
            kept.append(parameter)
        else:
            repairs.append(
                f"The path parameter '{parameter.name}' has no place in the path, so "
                "it is left out."
            )
    for name in used:
        if _index(kept, "path", name) is None:
            kept.append(Parameter(name, "path", True, {"type": "string"}))
            repairs.append(
                f"The path has {{{name}}} but no such parameter, so it is taken as text."
            )
    return kept


def _add_query_pair(
    parameters: list[Parameter], name: str, value: str, path: str, repairs: list[str]
) -> None:
    """One `name=value` of a query that was written into the path."""
    if template := _PLACEHOLDER.fullmatch(value or name):
        name = name if value else template[1]
        if _index(parameters, "query", name) is None:
            source = None if template[0] in path else template[1]
            _move_to_query(parameters, source, name, required=True)
        return
    index = _index(parameters, "query", name)
    if index is not None and not value:
        return
    only = Parameter(name, "query", True, {"type": "string", "enum": [value]})
    if index is None:
        parameters.append(only)
    else:
        parameters[index] = replace(only, description=parameters[index].description)
    repairs.append(
        f"The path holds the query '{name}={value}', so '{name}' is a required "
        "parameter with that one value."
    )


def _move_to_query(
    parameters: list[Parameter], source: str | None, name: str, *, required: bool
) -> None:
    """Add a query parameter, from the path parameter `source` if there is one."""
    moved = Parameter(name, "query", required, {"type": "string"})
    for location in ("path", "query"):
        if (index := _index(parameters, location, source)) is not None:
            old = parameters.pop(index)
            moved = replace(moved, schema=old.schema, description=old.description)
    parameters.append(moved)


def _index(parameters: list[Parameter], location: str, name: str | None) -> int | None:
    for index, parameter in enumerate(parameters):
        if (parameter.location, parameter.name) == (location, name):
            return index
    return None
