"""What an operation takes and what it answers."""

import re
from contextlib import suppress
from typing import Any, cast

import openapi_pydantic as openapi

from toolcharter.diagnostics import UnusableInput
from toolcharter.spec.contents import (
    media_part,
    outline_contents,
    outline_encodings,
    read_contents,
    swagger_media_types,
)
from toolcharter.spec.model import Content, Encoding, Parameter, RequestBody, Response
from toolcharter.spec.nodes import Node
from toolcharter.spec.parameters import Declared
from toolcharter.spec.structure import OutlineObject, ReadContext
from toolcharter_runtime.contract.media import BYTES, FORM

_JSON = "application/json"
_MULTIPART = "multipart/form-data"


def outline_body(context: ReadContext, mention: Node) -> OutlineObject | None:
    if mention.value in (None, {}, []):
        return None
    node = context.mapping(mention, "request body")
    content = outline_contents(context, node["content"])
    for media in content.values():
        media["encoding"] = outline_encodings(media.node)
    if not content and "schema" in node:
        context.repairs.append(
            "The request body has no media type; it is sent as JSON."
        )
        schema = context.references.schema(node["schema"])
        content = {_JSON: media_part(context, node, schema)}
    description = context.description(mention)
    return OutlineObject(
        node, "request body", "required", content=content, description=description
    )


def read_body(
    context: ReadContext, operation: Node, model: openapi.Operation, declared: Declared
) -> RequestBody | None:
    consumes = swagger_media_types(context, operation, "consumes")
    takes_only_forms = consumes and all(map(_is_form, consumes))
    if isinstance(model.requestBody, openapi.RequestBody):
        body, used = _request_body(context, model.requestBody), []
    elif declared.form_fields and (takes_only_forms or not declared.bodies):
        body, used = _form(declared.form_fields, consumes), declared.form_fields
    elif used := declared.bodies[-1:]:
        contents = tuple(Content(kind, used[0].schema) for kind in consumes or [_JSON])
        body = RequestBody(contents, used[0].required, used[0].description)
    else:
        return None
    kept = set(map(id, used))
    context.repairs.extend(
        f"The operation describes its body twice, so '{parameter.name}' is left out."
        for parameter in (*declared.bodies, *declared.form_fields)
        if id(parameter) not in kept
    )
    return body


def outline_responses(
    context: ReadContext, operation: Node
) -> dict[str, OutlineObject]:
    listed = {}
    for key, node in context.references.follow(operation["responses"]).members():
        if re.fullmatch("[1-5]([0-9]{2}|xx)|default", status := key.strip().lower()):
            listed[status.replace("x", "X")] = node
    has_success = any(status.startswith("2") for status in listed)
    responses = {}
    for status, node in listed.items():
        try:
            responses[status] = _response(context, operation, node)
        except UnusableInput:
            # A tool uses no more of a failure than its status.
            if status.startswith("2") or (status == "default" and not has_success):
                raise
            responses[status] = OutlineObject(node, "response", description="")
    return responses


def read_responses(
    context: ReadContext, model: openapi.Operation
) -> tuple[Response, ...]:
    responses = cast(dict[str, openapi.Response], model.responses)
    return tuple(
        Response(
            status,
            read_contents(context, each.content),
            each.description,
            tuple(map(str.lower, each.headers or ())),
        )
        for status, each in responses.items()
    )


def _request_body(
    context: ReadContext, model: openapi.RequestBody
) -> RequestBody | None:
    contents = read_contents(context, model.content)
    if not contents:
        if model.required:
            context.repairs.append(
                "The request body is required but has no content, so none is sent."
            )
        return None
    return RequestBody(contents, model.required, model.description or "")


def _form(fields: list[Parameter], consumes: list[str]) -> RequestBody:
    schema = {
        "type": "object",
        "properties": {field.name: _described(field) for field in fields},
    }
    if required := [field.name for field in fields if field.required]:
        schema["required"] = required
    # Files cannot be joined with commas, whatever their collectionFormat.
    encodings = {
        field.name: field.encoding
        for field in fields
        if field.encoding != Encoding() and not _is_file(field)
    }
    usable = (_MULTIPART,) if any(map(_is_file, fields)) else (FORM, _MULTIPART)
    media_types = [kind for kind in consumes if kind.lower().startswith(usable)]
    contents = (Content(kind, schema, encodings) for kind in media_types or usable[:1])
    return RequestBody(tuple(contents), bool(required))


def _is_form(media_type: str) -> bool:
    return media_type.lower().startswith((FORM, _MULTIPART))


def _described(field: Parameter) -> object:
    if field.description and isinstance(field.schema, dict):
        return field.schema | {"description": field.description}
    return field.schema


def _is_file(field: Parameter) -> bool:
    schema = field.schema
    while isinstance(schema, dict):
        if schema.get("type") == "file" or schema.get("format") == "binary":
            return True
        schema = schema.get("items")
    return False


def _response(context: ReadContext, operation: Node, mention: Node) -> OutlineObject:
    node = context.references.follow(mention)
    content = outline_contents(context, node["content"])
    for media in content.values():
        media["example"] = _example(context, media.node)
    if not content and "schema" in node:
        schema = context.references.schema(node["schema"])
        produces = swagger_media_types(context, operation, "produces")
        is_file = isinstance(schema, dict) and schema.get("type") == "file"
        for kind in produces or [BYTES if is_file else _JSON]:
            content[kind] = media_part(context, node, schema)
            content[kind]["example"] = node["examples"][kind].value
    description = context.description(mention) or node.text
    names = node["headers"].value
    headers: dict[str, Any] = (
        {str(name): {} for name in names} if isinstance(names, dict) else {}
    )
    return OutlineObject(
        node, "response", content=content, description=description, headers=headers
    )


def _example(context: ReadContext, media: Node) -> Any:
    if "example" in media:
        return media["example"].value
    for _, mention in media["examples"].members():
        with suppress(UnusableInput):  # A broken example must not fail a build.
            example = context.references.follow(mention)
            for key in ("value", "dataValue"):
                if key in example:
                    return example[key].value
    return None
