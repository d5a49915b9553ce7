"""Path values that span segments, such as projects/p1/topics/t2."""

import re
from typing import NamedTuple

from toolcharter.schemas.pattern_samples import always_holds
from toolcharter.schemas.shape import Shape
from toolcharter.spec.paths import PLACEHOLDER, folded_name

# {+name} is RFC 6570's; the others are those of gateways and routers.
_GREEDY = re.compile(r"\+.*|\*.*|.*\+|.*:(path|\.[*+])")
_WILDCARDS = {"*": "[^/]+", "**": ".+"}
# These hold slashes, yet are sent as one segment.
_WHOLE_IDENTIFIER = re.compile(r"\W*arn\W|.*:\\?/\\?/")


class GreedyParameter(NamedTuple):
    pattern: str | None = None  # The spec's template allows only these values.


def greedy_parameter(written_path: str, name: str) -> GreedyParameter | None:
    """Returns how a path parameter spans segments, or None if it does not."""
    for placeholder in PLACEHOLDER.findall(written_path):
        head, _, template = placeholder.partition("=")
        if placeholder != name and folded_name(head.partition(":")[0]) != folded_name(
            name
        ):
            continue
        if "/" in template or template == "**":
            parts = (_WILDCARDS.get(p, _literal(p)) for p in template.split("/"))
            return GreedyParameter(f"^{'/'.join(parts)}$")
        if _GREEDY.fullmatch(placeholder):
            return GreedyParameter()
    return None


def requires_slash(shape: Shape) -> bool:
    return any(
        always_holds(pattern, "/") and not _WHOLE_IDENTIFIER.match(pattern)
        for pattern in shape.keywords.get("pattern", ())
    )


def anchored(shape: Shape) -> Shape:
    """Anchors grpc-gateway's patterns, or a longer name could reach another route."""
    patterns = tuple(
        f"^(?:{pattern})$"
        if "[^/]" in pattern and pattern[-1] != "/" and pattern[0] + pattern[-1] != "^$"
        else pattern
        for pattern in shape.keywords.get("pattern", ())
    )
    return shape.having(pattern=patterns) if patterns else shape


def _literal(segment: str) -> str:
    return re.sub(r"[\\.^$*+?()\[\]{}|]", r"\\\g<0>", segment)
