from . import Operator, OperatorError

__all__ = ["Operator", "OperatorError"]
