"""TypedDicts for each tool's arguments and result, by datamodel-code-generator."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import datamodel_code_generator as codegen

from toolcharter.emit.forward_unions import with_quoted_unions
from toolcharter_runtime.contract import Schema, ToolContract
from toolcharter_runtime.text import compact_json

_PLAIN_KEY = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
_STAND_IN = re.compile(r"^    'key-(\d+)':", re.MULTILINE)
_MAX_NAME_LENGTH = 60
_MAX_LITERALS = 500
_ALIKE_BY_DESIGN = 8  # equal objects with fewer fields may be equal by chance


@dataclass(frozen=True)
class Signature:
    tool: ToolContract
    input: str
    output: str


def typed_models(tools: Sequence[ToolContract]) -> tuple[str, list[Signature]]:
    """The source of `models.py`, and the names in it that each method uses."""
    catalogue = _Catalogue()
    signatures = [
        Signature(
            tool,
            catalogue.reserve(f"{_pascal(tool['name'])}Input"),
            catalogue.reserve(f"{_pascal(tool['name'])}Output"),
        )
        for tool in tools
    ]
    for signature in signatures:
        catalogue.define(signature.input, signature.tool["input_schema"])
        catalogue.define(signature.output, signature.tool["output"]["schema"])

    with warnings.catch_warnings(action="ignore"):
        # Not validated: building the validator costs as much as the work itself.
        config = codegen.GenerateConfig.model_construct(
            input_file_type=codegen.InputFileType.JsonSchema,
            output_model_type=codegen.DataModelType.TypingTypedDict,
            target_python_version=codegen.PythonVersion.PY_311,
            enum_field_as_literal=codegen.LiteralType.All,
            allow_remote_refs=False,
            disable_future_imports=True,
            disable_timestamp=True,
            formatters=[],
            skip_root_model=True,
            strict_nullable=True,
            use_closed_typed_dict=False,
            use_type_alias=True,
        )
        source = codegen.generate({"$defs": catalogue.definitions}, config=config)
    assert isinstance(source, str)
    source = re.sub(r"\A(#.*\n)+", "", source)
    keys = catalogue.odd_keys
    source = _STAND_IN.sub(lambda m: f"    {keys[int(m[1])]!a}:", source)
    return with_quoted_unions(source), signatures


def _pascal(name: str) -> str:
    words = re.findall(r"[A-Za-z0-9]+", name)
    return "".join(word[0].upper() + word[1:] for word in words)


class _Catalogue:
    """Names every object, and passes on only the keywords that make a type."""

    def __init__(self) -> None:
        self.definitions: dict[str, Schema] = {}
        # The library renames keys such as `_id`, so it sees stand-ins for them.
        self.odd_keys: list[str] = []
        self._taken: set[str] = set()
        self._references: dict[str, str] = {}
        self._records: dict[str, str] = {}
        self._aliases: set[str] = set()

    def reserve(self, wanted: str) -> str:
        name = stem = wanted
        serial = 1
        while name.lower() in self._taken:
            serial += 1
            name = f"{stem}{serial}"
        self._taken.add(name.lower())
        return name

    def define(self, name: str, schema: Schema) -> None:
        self._records = {}  # not across tools, so that one tool never renames another's
        shared = schema.get("$defs", {})
        self._references = {
            f"#/$defs/{key}": self.reserve(name + _pascal(key)) for key in shared
        }
        named = dict(zip(self._references.values(), shared.values(), strict=True))
        named[name] = schema
        self._aliases = {
            own_name
            for own_name, each in named.items()
            if each.get("type") != "object" or "properties" not in each
        }
        for own_name, each in named.items():
            if own_name in self._aliases:
                self.definitions[own_name] = self._type(each, own_name, "Value")
            else:
                self.definitions[own_name] = self._record(each, own_name)

    def _type(self, schema: Schema, owner: str, role: str) -> Schema:
        if "$ref" in schema:
            target = self._references[schema["$ref"]]
            # The library writes a list that holds itself as a bare `list`.
            may_loop = {owner, target} <= self._aliases
            return {} if may_loop else {"$ref": f"#/$defs/{target}"}
        types = schema.get("type")
        values = schema.get("enum", ())
        if 0 < len(values) <= _MAX_LITERALS and all(map(_is_literal, values)):
            return {"enum": values}
        if "anyOf" in schema or isinstance(types, list):
            branches = schema.get("anyOf") or [
                schema | {"type": t} for t in types or ()
            ]
            typed = [self._type(branch, owner, role) for branch in branches]
            return {} if {} in typed else {"anyOf": typed}
        if types == "array":
            items = {} if "prefixItems" in schema else schema.get("items", {})
            item_role = "Item" if role == "Value" else f"{role}Item"
            return {"type": "array", "items": self._type(items, owner, item_role)}
        if types == "object":
            return self._object(schema, owner, role)
        return {"type": types} if types else {}

    def _object(self, schema: Schema, owner: str, role: str) -> Schema:
        others = schema.get("additionalProperties")
        if "patternProperties" in schema:
            return {"type": "object"}
        if "properties" in schema:
            content = compact_json(schema)
            if not (name := self._records.get(content)):
                name = self.reserve((owner + (role or "Field"))[:_MAX_NAME_LENGTH])
                self.definitions[name] = self._record(schema, name)
                if len(schema["properties"]) >= _ALIKE_BY_DESIGN:
                    self._records[content] = name
            return {"$ref": f"#/$defs/{name}"}
        values = self._type(others, owner, f"{role}Value") if others else {}
        return {"type": "object"} | ({"additionalProperties": values} if values else {})

    def _record(self, schema: Schema, name: str) -> Schema:
        keys = {key: self._key(key) for key in schema["properties"]}
        return {
            "type": "object",
            "properties": {
                keys[key]: self._type(member, name, _pascal(key))
                for key, member in schema["properties"].items()
            },
            "required": [
                keys[key] for key in schema.get("required", ()) if key in keys
            ],
            "additionalProperties": False,
        }

    def _key(self, key: str) -> str:
        if _PLAIN_KEY.fullmatch(key):
            return key
        self.odd_keys.append(key)
        return f"key-{len(self.odd_keys) - 1}"


def _is_literal(value: object) -> bool:
    if isinstance(value, str):
        return value.isprintable()
    return value is None or isinstance(value, int)
