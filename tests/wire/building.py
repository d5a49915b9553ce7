"""Packages with many small tools, so that a test module generates only once."""

import email
import email.policy
from collections import namedtuple

from tests.support.packages import generate_package, one_operation, read_tool

Part = namedtuple("Part", "field name media_type content")


def tool(route="GET /things", overlay=None, **operation):
    return route, operation, overlay or read_tool()


def content(media_type, schema, **encoding):
    described = {"schema": schema, "encoding": encoding}
    return {"required": True, "content": {media_type: described}}


def package_of(folders, tools, schemas=None, **settings):
    """Each tool's path starts with its name."""
    spec = one_operation(openapi="3.2.0", schemas=schemas) | {"paths": {}}
    overlay = {}
    for name, (route, operation, keys) in tools.items():
        route = route.replace(" ", f" /{name}")
        spec["paths"] |= one_operation(route, operationId=name, **operation)["paths"]
        overlay[name] = keys | {"operation": name}
    folder = folders.mktemp("wire")
    return generate_package(folder, spec, overlay, max_tools=99, **settings)


def parts_of(request):
    head = f"Content-Type: {request.headers['content-type']}\r\n\r\n".encode()
    message = email.message_from_bytes(head + request.body, policy=email.policy.HTTP)
    return [
        Part(
            part.get_param("name", header="content-disposition"),
            part.get_filename(),
            part.get_content_type(),
            part.get_payload(decode=True),
        )
        for part in message.iter_parts()
    ]


def faults(result):
    assert result["error"]["code"] == "invalid_arguments", result
    return {fault["field"]: fault for fault in result["error"]["fields"]}
