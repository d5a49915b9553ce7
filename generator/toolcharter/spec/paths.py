"""A path as the spec writes it, made to agree with the declared parameters."""

import re
from urllib.parse import unquote_plus

from toolcharter.documents import is_url
from toolcharter.spec.model import Parameter
from toolcharter.spec.nodes import Node

PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_QUERY_TEMPLATE = re.compile(r"\{[?&]([^{}]*)\}")
_QUERY_START = re.compile(r"\?(?![^{}]*\})")


def sendable_path(
    written: str, parameters: list[Parameter], operation: Node, repairs: list[str]
) -> tuple[str, list[Parameter]]:
    """Returns the path, with exactly one path parameter for each placeholder."""
    # A fragment is never sent. Specs use one to give a route two operations.
    path = written.strip().partition("#")[0]
    if is_url(path):
        raise operation.error(f"The path '{written}' is a whole URL, not a path.")
    parameters = list(parameters)
    path = _without_query_parameters(path, parameters, repairs)
    declared = [one.name for one in parameters if one.location == "path"]
    for name in declared:
        if f"{{{name}}}" not in path:
            colon_form = rf"(?<=/):{re.escape(name)}(?![\w-])"
            path = f"{{{name}}}".join(re.split(colon_form, path))
    unplaced = [name for name in declared if f"{{{name}}}" not in path]
    path = PLACEHOLDER.sub(
        lambda found: (
            found[0] if found[1] in declared else _renamed(found[1], unplaced)
        ),
        path,
    )
    used = PLACEHOLDER.findall(path)
    if "" in used or re.search("[{}]", PLACEHOLDER.sub("", path)):
        raise operation.error(
            f"The braces in the path '{written}' do not enclose a name."
        )
    path = path if path.startswith("/") else f"/{path}"
    return path, _matched(parameters, list(dict.fromkeys(used)), repairs)


def _renamed(placeholder: str, unplaced: list[str]) -> str:
    """Renames a placeholder to the one parameter that it plainly means, if any."""
    bare = re.split("[:=]", placeholder)[0].strip("+*? ")  # {+id}, {id:[0-9]+}
    alike = [name for name in unplaced if folded_name(name) == folded_name(bare)]
    return f"{{{alike[0] if len(alike) == 1 else bare}}}"


def folded_name(name: str) -> str:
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
                f"The path has {{{name}}} but no such parameter; it is taken as text."
            )
    return kept


def _without_query_parameters(
    path: str, parameters: list[Parameter], repairs: list[str]
) -> str:
    """Moves the varying parts of a query written in the path into `parameters`."""
    for names in _QUERY_TEMPLATE.findall(path):
        for name in filter(None, (name.strip(" *") for name in names.split(","))):
            _move_to_query(parameters, name, name, required=False)
    route, *query = _QUERY_START.split(_QUERY_TEMPLATE.sub("", path), maxsplit=1)
    kept = []
    for pair in filter(None, "".join(query).split("&")):
        written, _, value = pair.partition("=")
        name = unquote_plus(written)
        index = _index(parameters, "query", name)
        template = PLACEHOLDER.fullmatch(pair if "{" in written else value)
        if template and template[0] not in route:
            name = name if value else template[1]
            _move_to_query(parameters, template[1], name, required=True)
        elif index is None:
            kept.append(pair)
        elif value:
            # The value may be what tells this operation from another: `?action=list`.
            kept.append(pair)
            del parameters[index]
            repairs.append(f"The path sets '{pair}', so that parameter is left out.")
    return f"{route}?{'&'.join(kept)}" if kept else route


def _move_to_query(
    parameters: list[Parameter], source: str, name: str, *, required: bool
) -> None:
    """Adds the query parameter `name` if it is missing, made from `source`."""
    if _index(parameters, "query", name) is not None:
        return
    moved = Parameter(name, "query", required, {"type": "string"})
    index = _index(parameters, "path", source)
    if index is None:
        index = _index(parameters, "query", source)
    if index is not None:
        old = parameters.pop(index)
        required = old.required if old.location == "query" else required
        moved = Parameter(name, "query", required, old.schema, old.description)
    parameters.append(moved)


def _index(parameters: list[Parameter], location: str, name: str) -> int | None:
    for index, parameter in enumerate(parameters):
        if (parameter.location, parameter.name) == (location, name):
            return index
    return None
