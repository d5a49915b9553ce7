"""Evaluates a contract's CEL. The library is imported on first use, not before."""

from .bindings import Bindings
from .library import Unevaluable, prepare
from .reading import names_in
from .templates import expressions_in

__all__ = ["Bindings", "Unevaluable", "expressions_in", "names_in", "prepare"]
