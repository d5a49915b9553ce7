"""One selected operation, read in full."""

from collections.abc import Mapping
from typing import cast

import openapi_pydantic as openapi

from toolcharter.spec.bodies import (
    outline_body,
    outline_responses,
    read_body,
    read_responses,
)
from toolcharter.spec.index import Listed
from toolcharter.spec.model import Operation
from toolcharter.spec.nodes import Node
from toolcharter.spec.parameters import outline_parameters, read_parameters
from toolcharter.spec.paths import sendable_path
from toolcharter.spec.references import References
from toolcharter.spec.security import read_security
from toolcharter.spec.servers import server_url
from toolcharter.spec.structure import OutlineObject, ReadContext, checked


def read_operation(
    listed: Listed, root: Node, references: References, variables: Mapping[str, str]
) -> Operation:
    context = ReadContext(references, root)
    node = context.mapping(listed.node, "operation")
    shared = next(
        (item for item in listed.path_items if "parameters" in item),
        listed.path_items[0],
    )
    inherited = outline_parameters(context, shared["parameters"])
    parts = inherited + outline_parameters(context, node["parameters"])
    outline = OutlineObject(
        node,
        "operation",
        description=node["description"].text,
        parameters=parts,
        requestBody=outline_body(context, node["requestBody"]),
        responses=outline_responses(context, node),
    )
    model = checked(openapi.Operation, outline)
    pairs = list(
        zip(parts, cast(list[openapi.Parameter], model.parameters), strict=True)
    )
    declared = read_parameters(
        context, pairs[: len(inherited)], pairs[len(inherited) :], node["parameters"]
    )
    path, parameters = sendable_path(
        listed.entry.path, declared.parameters, node, context.repairs
    )
    return Operation(
        entry=listed.entry,
        path=path,
        parameters=tuple(parameters),
        body=read_body(context, node, model, declared),
        responses=read_responses(context, model),
        server=server_url([node, *listed.path_items, root], variables, context.repairs),
        security=read_security(context, node),
        description=model.description or "",
        repairs=tuple(dict.fromkeys(context.repairs)),
    )
