"""The question that an MCP client puts to its user, and the answer."""

from ...contract import JsonObject
from ...phrases import say
from ...text import compact_json, printable
from ...trail.abridging import excerpt
from ...trail.record import ApprovalRequest
from ..bridge import Decision, requires

with requires("mcp"):
    import mcp_types as types

_LONGEST_VALUE = 2000


def message(request: ApprovalRequest) -> str:
    whole = [request.get("summary", ""), request["request"]]
    summary, wire = shown = excerpt(whole, _LONGEST_VALUE)
    does = " ".join(request["does"].split())
    question = say("prompt.approve", name=request["tool"], does=does)
    undo = say("prompt.reversible" if request["reversible"] else "prompt.irreversible")
    lines = [
        *filter(None, [summary, request.get("why")]),
        f"{question} {undo}",
        f"{wire['method']} {wire['url']}",
        *(f"{name}: {value}" for name, value in wire.get("headers", {}).items()),
    ]
    if wire.get("body") is not None:
        lines.append(compact_json(wire["body"]))
    if shown != whole:
        command = f"python -m {request['package']} show {request['id']}"
        lines.append(say("prompt.shortened", command=command))
    # The model chose some of this text, and must not be able to add or hide a line.
    return "\n".join(map(printable, lines))


def form() -> JsonObject:
    # Some clients accept a form with no fields without showing it.
    return {
        "type": "object",
        "properties": {
            "approve": {"type": "boolean", "title": say("prompt.send")},
            "reason": {"type": "string", "title": say("prompt.reason")},
        },
        "required": ["approve"],
    }


def answer_in(reply: object) -> Decision | None:
    """Returns None for neither yes nor no, which leaves the answer to an operator."""
    if not isinstance(reply, types.ElicitResult) or reply.action == "cancel":
        return None
    content = reply.content or {}
    choice = reply.action == "accept" and content.get("approve")
    return Decision.of(choice, content.get("reason"))
