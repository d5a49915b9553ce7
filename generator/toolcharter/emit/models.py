"""TypedDicts for each tool's arguments and result, by datamodel-code-generator."""

import ast
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import datamodel_code_generator as codegen

from toolcharter.emit.docstrings import docstring
from toolcharter_runtime.contract import Output, Schema, ToolContract
from toolcharter_runtime.contract.schema_paths import (
    forms,
    properties,
    without_brackets,
)
from toolcharter_runtime.text import compact_json

_PLAIN_KEY = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
_STAND_IN = re.compile(r"^    'key-(\d+)':", re.MULTILINE)
_NOTE = re.compile(
    r"""(,?)\n    ["']+(?:\s|\\n)*note-(\d+)(?:\s|\\n)*["']+$""", re.MULTILINE
)
_OLD_SPELLINGS = ("Optional", "Union")
_MAX_NAME_LENGTH = 60
_MAX_LITERALS = 500
_ALIKE_BY_DESIGN = 8  # Objects with fewer fields may be equal by chance.


@dataclass(frozen=True)
class Signature:
    tool: ToolContract
    input: str
    output: str


def typed_models(tools: Sequence[ToolContract]) -> tuple[str, list[Signature]]:
    """Returns the source of `models.py`, and the names in it that each method uses."""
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
        output = signature.tool["output"]
        catalogue.define(signature.output, output["schema"], _meanings(output))

    with warnings.catch_warnings(action="ignore"):
        # Validating the options would take as long as generating the models.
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
            use_field_description=True,
            use_type_alias=True,
        )
        source = codegen.generate({"$defs": catalogue.definitions}, config=config)
    assert isinstance(source, str)
    source = re.sub(r"\A(#.*\n)+", "", source)
    keys = catalogue.odd_keys
    source = _STAND_IN.sub(lambda m: f"    {keys[int(m[1])]!a}:", source)
    # A TypedDict that is written as a call has no place for a field's docstring.
    source = _with_quoted_unions(_NOTE.sub(lambda m: m[1] or m[0], source))
    notes = catalogue.notes
    source = _NOTE.sub(lambda m: f"\n    {docstring(notes[int(m[2])], 4)}", source)
    return source, signatures


def _meanings(output: Output) -> dict[int, str]:
    """Returns the overlay's words for output fields, by the `id` of their schemas."""
    root = output["schema"]
    wanted = {without_brackets(path): text for path, text in output["meanings"].items()}
    found, queue = {}, [("", root)]
    for prefix, schema in queue:
        for form, _ in forms([schema], root):
            others: Any = form.get("additionalProperties")
            members = properties(form) | {"*": others}
            for name, member in members.items():
                if (path := prefix + name) in wanted:
                    found[id(member)] = wanted[path]
                if any(each.startswith(f"{path}.") for each in wanted):
                    queue.append((f"{path}.", member))
    return found


def _pascal(name: str) -> str:
    words = re.findall(r"[A-Za-z0-9]+", name)
    return "".join(word[0].upper() + word[1:] for word in words)


class _Catalogue:
    """Names every object, and passes on only the keywords that make a type."""

    def __init__(self) -> None:
        self.definitions: dict[str, Schema] = {}
        # The library renames keys such as `_id`, so it sees stand-ins for them.
        self.odd_keys: list[str] = []
        # Descriptions get stand-ins too, so that only our own code quotes them.
        self.notes: list[str] = []
        self._meanings: dict[int, str] = {}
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

    def define(
        self, name: str, schema: Schema, meanings: dict[int, str] | None = None
    ) -> None:
        self._meanings = meanings or {}
        # Tools share no records, so that a change to one never renames another's.
        self._records = {}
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
            notes = [self._meanings.get(id(m)) for m in schema["properties"].values()]
            content = compact_json([schema, notes])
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
                keys[key]: self._type(member, name, _pascal(key)) | self._note(member)
                for key, member in schema["properties"].items()
            },
            "required": [
                keys[key] for key in schema.get("required", ()) if key in keys
            ],
            "additionalProperties": False,
        }

    def _note(self, member: Schema) -> Schema:
        if not (text := self._meanings.get(id(member)) or member.get("description")):
            return {}
        self.notes.append(text)
        return {"description": f"note-{len(self.notes) - 1}"}

    def _key(self, key: str) -> str:
        if _PLAIN_KEY.fullmatch(key):
            return key
        self.odd_keys.append(key)
        return f"key-{len(self.odd_keys) - 1}"


def _is_literal(value: object) -> bool:
    if isinstance(value, str):
        return value.isprintable()
    return value is None or isinstance(value, int)


def _with_quoted_unions(source: str) -> str:
    """Rewrites `Optional[Union["Node", str]]` as `"Node | str | None"`.

    The library uses the old spelling for a type that is defined further down. Linters
    object to it, and their own fix can fail at import.
    """
    if not any(f"{name}[" in source for name in _OLD_SPELLINGS):
        return source
    return ast.unparse(_Quoter().visit(ast.parse(source)))


class _Quoter(ast.NodeTransformer):
    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        if ast.unparse(node.value) in _OLD_SPELLINGS:
            return ast.Constant(_spelt(node))
        return self.generic_visit(node)


def _spelt(node: ast.expr) -> str:
    if isinstance(node, ast.Constant):
        return str(node.value)
    if isinstance(node, ast.BinOp):
        return f"{_spelt(node.left)} | {_spelt(node.right)}"
    if not isinstance(node, ast.Subscript) or ast.unparse(node.value) == "Literal":
        return ast.unparse(node)
    name = ast.unparse(node.value)
    members = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    parts = [*map(_spelt, members), *(["None"] if name == "Optional" else [])]
    if name in _OLD_SPELLINGS:
        return " | ".join(parts)
    return f"{name}[{', '.join(parts)}]"
