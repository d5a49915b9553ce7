"""Warnings about lookups and confirmations that may see only a part of a list."""

from collections.abc import Iterator

from toolcharter.lint.finding import Finding
from toolcharter.lower.own_reads import LoweredRead
from toolcharter.lower.tool import LoweredTool
from toolcharter.overlay.section import Keys
from toolcharter_runtime.contract import confirmation_of


def page_findings(lowered: LoweredTool) -> Iterator[Finding]:
    confirm = confirmation_of(lowered.contract) or ()
    for keys, read in lowered.reads.items():
        if read.pages:
            yield from _unknown_paging(keys, read)
        elif not read.may_have_pages:
            continue
        elif keys[0] == "lookups" and not read.contract.get("first_page"):
            effect = (
                "cannot be judged once there is a second, and misses one that the "
                "reply does not announce"
                if "first_page" in read.contract
                else "is judged as if that were all"
            )
            yield Finding(
                "one-page",
                keys,
                f"The lookup '{keys[-1]}' reads one page of a list, and {effect}.",
                "Add 'all_pages: true', or 'first_page: true' if one page is meant.",
                since=3,
            )
        elif keys[0] != "lookups" and "absent_after" in confirm:
            yield Finding(
                "one-page",
                keys,
                "`confirm` reads one page of a list, which cannot show that a write "
                "is absent from the others.",
                "Add 'all_pages: true'.",
                since=3,
            )


def _unknown_paging(keys: Keys, read: LoweredRead) -> Iterator[Finding]:
    assert read.pages
    paging = read.pages.paging
    if paging and read.pages.has_unknown_start:
        yield Finding(
            "unknown-paging",
            (*keys, "all_pages"),
            f"The spec does not say whether '{paging['argument']}' starts at 0 or 1, "
            "so each call has to find that out.",
            f"Add 'paging: {{argument: {paging['argument']}, kind: page, first: 1}}', "
            "or first: 0.",
            since=3,
        )
    elif not paging and read.contract.get("paged"):
        yield Finding(
            "unknown-paging",
            (*keys, "all_pages"),
            "The spec does not show how to get the next page, so the list cannot be "
            "judged unless a reply proves its end.",
            "Add `paging`, as in {argument: after, source: next}. For a Link header, "
            "write {argument: after, kind: link}.",
            since=3,
        )
