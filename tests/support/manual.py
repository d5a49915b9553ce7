"""The pages of the manual, and the samples on them."""

import re

from tests.support.packages import ROOT


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text("utf-8")


def blocks(language, text):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def is_excerpt(part, whole):
    """Whether the keys of `part` stand together, with their values, in `whole`."""
    if isinstance(part, dict) and isinstance(whole, dict):
        return _holds(whole, part) or any(is_excerpt(part, v) for v in whole.values())
    return False


def _holds(whole, part):
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(key in whole and _holds(whole[key], part[key]) for key in part)
    return whole == part
