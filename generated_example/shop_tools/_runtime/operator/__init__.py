"""What people do. Never give this to a model."""

from .acts import OperatorError
from .controls import Operator

__all__ = ["Operator", "OperatorError"]
