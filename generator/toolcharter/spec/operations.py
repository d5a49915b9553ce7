"""One selected operation, read in full."""

from collections.abc import Mapping

from toolcharter.spec.bodies import read_body, read_responses
from toolcharter.spec.index import Listed
from toolcharter.spec.model import Operation
from toolcharter.spec.nodes import Node
from toolcharter.spec.parameters import read_parameters
from toolcharter.spec.paths import sendable_path
from toolcharter.spec.references import References
from toolcharter.spec.security import read_security
from toolcharter.spec.servers import server_url
from toolcharter.spec.structure import Reading


def read_operation(
    listed: Listed, root: Node, references: References, variables: Mapping[str, str]
) -> Operation:
    reading = Reading(references, root)
    node = reading.mapping(listed.node, "operation")
    shared = next(
        (item for item in listed.path_items if "parameters" in item),
        listed.path_items[0],
    )
    declared = read_parameters(reading, shared["parameters"], node["parameters"])
    path, parameters = sendable_path(
        listed.entry.path, declared.parameters, node, reading.repairs
    )
    return Operation(
        entry=listed.entry,
        path=path,
        parameters=tuple(parameters),
        body=read_body(reading, node, declared),
        responses=read_responses(reading, node),
        server=server_url([node, *listed.path_items, root], variables, reading.repairs),
        security=read_security(reading, node),
        description=node["description"].text,
        repairs=tuple(dict.fromkeys(reading.repairs)),
    )
