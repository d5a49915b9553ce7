"""Each tool as reviewers see it, what is used of its limits, and its pause switch."""

from functools import cache
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup
from starlette.responses import Response

from ....contract import ToolContract
from ....ledger.tables.pauses import Pause
from ..browser import PageError
from ..markup import reveal
from ..packages import Package
from ..page_request import PageRequest

_MARKDOWN = (
    MarkdownIt("commonmark", {"html": False})
    .enable("table")
    .disable(["link", "image", "autolink"])
)


def overview(request: PageRequest) -> Response:
    def with_usage(package: Package) -> list[tuple[ToolContract, object]]:
        return [(tool, _usage(package, tool)) for tool in package.contracts.values()]

    return request.render("contracts", tools=request.gather(with_usage))


def tool(request: PageRequest) -> Response:
    package = request.package
    if (contract := package.contracts.get(request.id)) is None:
        raise PageError(
            404, "No such tool", f"{package.name} has no tool {request.id}."
        )
    return request.render(
        "tool",
        package=package,
        tool=contract,
        usage=_usage(package, contract),
        reviewed=_reviewed(package.contracts_markdown, contract["name"]),
    )


def pause(request: PageRequest) -> Response:
    """Leaves a colleague's pause as it is, since a new one would hide its reason."""
    package, name = request.package, request.given("tool") or None
    for each in package.operator.pauses():
        if each["tool"] == name:
            advice = f"{_since_then(each)} Your own pause was not saved."
            raise PageError(409, "That is paused already", advice)
    package.operator.pause(name, by=request.name, reason=request.reason)
    return _done(request, "paused", name)


def resume(request: PageRequest) -> Response:
    """Ends only pauses that the page showed, which the form lists by their times."""
    package, name = request.package, request.given("tool") or None
    pauses, seen = package.operator.pauses(), request.form.getlist("seen")
    ending = [each for each in pauses if name in (None, each["tool"])]
    for each in ending:
        if each["time"] not in seen:
            advice = f"{_since_then(each)} Look at Contracts again."
            raise PageError(409, "Nothing was resumed", advice)
    if not ending:
        raise PageError(
            409, "Nothing was resumed", "That pause has been ended already."
        )
    checked = {} if package.is_older else {"if_unchanged": pauses}
    package.operator.resume(name, by=request.name, reason=request.reason, **checked)
    return _done(request, "resumed", name)


def _since_then(pause: Pause) -> str:
    why = f": “{pause['reason']}”" if pause["reason"] else ""
    what = pause["tool"] or "every write"
    return f"Since you opened the page, {pause['by']} has paused {what}{why}."


def _done(request: PageRequest, done: str, tool: str | None) -> Response:
    package = request.package.name
    return request.redirect_back("contracts", done=done, package=package, tool=tool)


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
            _label_cell(token, section)
            section.append(token)
    render = _MARKDOWN.renderer.render
    return {
        name: reveal(render(section, _MARKDOWN.options, {}))
        for name, section in sections.items()
    }


def _label_cell(token: Token, before: list[Token]) -> None:
    """Gives a table's cell its column's heading, which a phone shows beside it."""
    if token.type == "td_open":
        start = max(n for n, each in enumerate(before) if each.type == "table_open")
        table = before[start:]
        headings = [b.content for a, b in pairwise(table) if a.type == "th_open"]
        column = sum(each.type == "td_open" for each in table) % len(headings)
        token.attrs["data-label"] = headings[column]
