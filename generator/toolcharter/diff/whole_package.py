"""Changes to what all the tools of a package share."""

from toolcharter.diff.difference import Difference
from toolcharter.diff.findings import Notes, differing_keys, note, reordered
from toolcharter.diff.rewording import reworded
from toolcharter.wording.contracts import credential_text
from toolcharter_runtime.contract import Credential


def edition(found: Difference) -> Notes:
    """The defaults that an edition sets are in each tool, and are judged there."""
    was, now = (str(side.get(found.key, 1)) for side in (found.old, found.new))
    yield note("setting-changed", "The edition was {}, now {}.", was, now)


def credentials(found: Difference) -> Notes:
    def text(listed: list[Credential]) -> str:
        return "; ".join(map(credential_text, listed)) or "none"

    reads_alike = text(found.before) == text(found.after)
    yield found.said("credential-changed", None if reads_alike else text)


def phrases(found: Difference) -> Notes:
    old, new = found.before or {}, found.after or {}
    for key in differing_keys(old, new):
        texts = old.get(key, ""), new.get(key, "")
        yield from reworded("phrases-changed", f"phrase {key}", *texts)
    if old == new:
        yield found.said("rewritten")


def tool_order(found: Difference) -> Notes:
    was, now = ([tool["name"] for tool in s] for s in (found.before, found.after))
    if reordered(was, now):
        yield note("rewritten", "The tools are listed in another order.")
