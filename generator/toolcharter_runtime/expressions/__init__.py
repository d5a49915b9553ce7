"""Evaluates a contract's CEL. The library is imported on first use, not before."""

from .bindings import REPLY_NAMES, Bindings
from .library import Unevaluable, prepare
from .reading import names_in
from .templates import expressions_in, names_in_template

__all__ = [
    "REPLY_NAMES",
    "Bindings",
    "Unevaluable",
    "expressions_in",
    "names_in",
    "names_in_template",
    "prepare",
]
