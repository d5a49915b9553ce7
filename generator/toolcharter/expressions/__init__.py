"""Checks an overlay's CEL against the spec. The library loads with the first check."""

from toolcharter.expressions.checker import (
    ALWAYS,
    Checked,
    Checker,
    names_in,
    syntax_faults,
    template_faults,
)
from toolcharter.expressions.faults import Fault
from toolcharter.expressions.kinds import (
    ANY,
    BOOLEAN,
    HEADERS,
    INTEGER,
    LIST,
    NUMBER,
    TEXT,
    TIMESTAMP,
    Type,
    from_schema,
    from_shapes,
    items_of,
    list_of,
    nullable,
    record,
)
from toolcharter.expressions.results import schema_of
from toolcharter_runtime.expressions.syntax import RESERVED

__all__ = [
    "ALWAYS",
    "ANY",
    "BOOLEAN",
    "HEADERS",
    "INTEGER",
    "LIST",
    "NUMBER",
    "RESERVED",
    "TEXT",
    "TIMESTAMP",
    "Checked",
    "Checker",
    "Fault",
    "Type",
    "from_schema",
    "from_shapes",
    "items_of",
    "list_of",
    "names_in",
    "nullable",
    "record",
    "schema_of",
    "syntax_faults",
    "template_faults",
]
