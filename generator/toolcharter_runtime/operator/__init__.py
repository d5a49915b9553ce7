"""What people do. Never give this to a model."""

from ..results import OperatorError
from .controls import Operator

__all__ = ["Operator", "OperatorError"]
