"""Each tool as reviewers see it, what is used of its limits, and its pause switch."""

from functools import cache

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup
from starlette.responses import Response

from ....contract import ToolContract
from ..browser import Refusal
from ..markup import reveal
from ..packages import Package
from ..page_request import Visit

_MARKDOWN = (
    MarkdownIt("commonmark", {"html": False})
    .enable("table")
    .disable(["link", "image", "autolink"])
)


def overview(visit: Visit) -> Response:
    def with_usage(package: Package) -> list[tuple[ToolContract, object]]:
        return [(tool, _usage(package, tool)) for tool in package.contracts.values()]

    return visit.page("contracts", tools=visit.gather(with_usage))


def tool(visit: Visit) -> Response:
    package = visit.package
    if (contract := package.contracts.get(visit.id)) is None:
        raise Refusal(404, "No such tool", f"{package.name} has no tool {visit.id}.")
    return visit.page(
        "tool",
        package=package,
        tool=contract,
        usage=_usage(package, contract),
        reviewed=_reviewed(package.contracts_markdown, contract["name"]),
    )


def pause(visit: Visit) -> Response:
    name = visit.given("tool") or None
    visit.package.operator.pause(name, by=visit.person, reason=visit.reason)
    return visit.go("contracts", done="paused")


def resume(visit: Visit) -> Response:
    name = visit.given("tool") or None
    visit.package.operator.resume(name, by=visit.person, reason=visit.reason)
    return visit.go("contracts", done="resumed")


def _usage(package: Package, tool: ToolContract) -> object:
    return package.operator.usage(tool["name"]) if "limit" in tool else []


def _reviewed(markdown: str, name: str) -> Markup | None:
    """Returns a tool's section of CONTRACTS.md, then what it says of every tool."""
    sections = _sections(markdown)
    if name in sections and "Every tool" in sections:
        return sections[name] + Markup("<h3>Every tool</h3>") + sections["Every tool"]
    return sections.get(name)


@cache
def _sections(markdown: str) -> dict[str, Markup]:
    """Returns the sections of CONTRACTS.md as HTML, by their headings."""
    tokens = iter(_MARKDOWN.parse(markdown))
    sections: dict[str, list[Token]] = {}
    section: list[Token] = []
    for token in tokens:
        if token.type == "heading_open" and token.tag == "h2":
            title, _ = next(tokens), next(tokens)
            section = sections.setdefault(title.content.strip("`"), [])
        else:
            token.attrs.pop("style", None)  # which the security policy forbids
            section.append(token)
    render = _MARKDOWN.renderer.render
    return {
        name: reveal(render(section, _MARKDOWN.options, {}))
        for name, section in sections.items()
    }
