"""The CEL library, set up with its extensions and our own functions.

Programs are compiled without the library's type check, which `generate` has made
against the spec. That check knows no nullable field, and refuses `price <= 50`.
"""

# The library has no py.typed, and is absent where no tool has an expression.
# mypy: disable-error-code="import-not-found,import-untyped"

from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, TypeAlias

from ..contract import ToolContract
from ..results import ConfigurationError

if TYPE_CHECKING:
    from cel_expr_python import cel

HOW_TO_INSTALL = (
    "Run: pip install cel-expr-python. It exists for Python 3.11 to 3.14 on macOS, on "
    "Windows x64 and on Linux with glibc, and not for Alpine or Windows on Arm."
)
MAX_CACHED = 4096  # expressions
TIMESTAMPS = ("now", "sent_at")  # the library takes a datetime only where it is told

MOST_MEMBERS = 2000  # of an object that `map` or `filter` runs over

Program: TypeAlias = "cel.Expression"


class Unevaluable(Exception):
    """An expression has no value. The text is for the host's log, not for the model."""


class TooManySteps(Unevaluable):
    """The loops of one run took 10,000 steps."""


def prepare(tool: ToolContract) -> None:
    """Load the library if the tool needs it, so that its absence shows at once."""
    if "variables" not in tool:
        return
    try:
        _environment()
    except ImportError as error:
        raise ConfigurationError(
            f"The tool '{tool['name']}' has expressions, which need the CEL library. "
            + HOW_TO_INSTALL
        ) from error


def new_environment(
    variables: Mapping[str, "cel.Type"], more: Sequence["cel.CelExtensionBase"] = ()
) -> "cel.Env":
    from cel_expr_python import cel
    from cel_expr_python.ext import (
        ext_bindings,
        ext_encoders,
        ext_lists,
        ext_math,
        ext_optional,
        ext_strings,
    )

    standard = [
        ext_bindings.ExtBindings(),
        ext_encoders.ExtEncoders(),
        ext_lists.ExtLists(),
        ext_math.ExtMath(),
        ext_optional.ExtOptional(),
        ext_strings.ExtStrings(),
    ]
    return cel.NewEnv(variables=variables, extensions=[*standard, *more])


@lru_cache(MAX_CACHED)
def parsed(source: str) -> bytes:
    """Returns the syntax tree as protobuf bytes."""
    try:
        return bytes(_environment().compile(source, disable_check=True).serialize())
    except Exception as error:
        raise Unevaluable(str(error)) from error


def load(tree: bytes) -> Program:
    try:
        return _environment().deserialize(tree)
    except Exception as error:
        raise Unevaluable("recursion limit exceeded") from error


def run(program: Program, data: Mapping[str, Any]) -> Any:
    try:
        result = program.eval(data=data)
        value = result.plain_value()
    except Exception as error:
        if "Iteration budget exceeded" in str(error):
            raise TooManySteps("its loops take 10,000 steps or more") from error
        raise Unevaluable(str(error)) from error
    if isinstance(value, str) and result.type().name() != "STRING":
        raise Unevaluable(value)  # Most failures come as a value.
    return value


@cache
def _environment() -> "cel.Env":
    from cel_expr_python import cel

    from . import numbers, ordering
    from .money import money

    # No parameter is of any type, since the library crashes on passing an optional.
    types = cel.Type
    whole, double, text, flag = types.INT, types.DOUBLE, types.STRING, types.BOOL
    # An int can stand where `generate` saw a double: the sum of an empty list is 0,
    # and a number that the spec does not describe is an int whenever it is whole.
    pairs = [(double, double), (whole, double), (double, whole)]
    amounts = [[n, text, *digits] for n in (whole, double) for digits in ([], [whole])]
    table: dict[str, tuple[Any, list[list[cel.Type]]]] = {
        "@calculate": (numbers.calculate, [[text, *pair, flag] for pair in pairs]),
        "@check_members": (_check_members, [[whole]]),
        "@check_order": (ordering.check_order, [[text, text]]),
        "@check_sort": (ordering.check_sort, [[types.LIST]]),
        "@check_unlike": (ordering.check_unlike, [[types.LIST, types.LIST]]),
        "@double": (numbers.to_double, [[text], [whole]]),
        "@scale": (numbers.scale, [[types.LIST]]),
        "@string": (numbers.plain_text, [[double]]),
        "@sum": (numbers.total, [[types.LIST, flag]]),
        "money": (money, amounts),
    }
    for name in ("math.ceil", "math.floor", "math.round", "math.trunc"):
        table[name] = numbers.to_double, [[whole]]
    functions = [
        cel.FunctionDecl(
            name,
            [
                cel.Overload(f"{name}_ours_{at}", types.DYN, parameters, impl=impl)
                for at, parameters in enumerate(signatures)
            ],
        )
        for name, (impl, signatures) in table.items()
    ]
    variables = dict.fromkeys(TIMESTAMPS, types.TIMESTAMP)
    environment = new_environment(variables, [cel.CelExtension("ours", functions)])
    environment.compile("0", disable_check=True).eval()  # built before it is shared
    return environment


def _check_members(count: int) -> bool:
    if count > MOST_MEMBERS:
        raise ValueError(f"a list is built from over {MOST_MEMBERS:,} members")
    return True
