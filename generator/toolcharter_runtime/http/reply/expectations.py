"""Whether the body of a 2xx reply is what the spec promised.

A sign-in proxy or a catch-all route also answers 200, so the status alone does not
show that the API took a call.
"""

import re
from collections.abc import Iterable
from typing import Any

from ...contract import Expression, ToolContract, media
from ...contract.page_names import folded
from .receiving import RawReply
from .streams import Lines, Unparsed, parsed

_WEB_PAGE = re.compile(
    rb"(?:\xef\xbb\xbf|\s|<\?xml[^>]*>|<!--(?>.*?-->))*+"
    rb"<(?:!doctype\s+html|html|head|body|meta|script|title|form)[\s>]",
    re.IGNORECASE | re.DOTALL,
)
# A part of a page has no fixed start, so its label or the spec must also speak for it.
_TAG = re.compile(
    r"<(?:/[a-z]\w*>|(?:br|hr|img|link|meta|input)\b|!doctype)", re.IGNORECASE
)
# Frameworks send these words for a handler that returns nothing.
_ACKNOWLEDGEMENT = re.compile(r"(?i)\W*(ok|true|created|accepted|success|done)\W*")
ONLY_AN_ERROR = "The reply holds only an error."
_ERRORS = ("error", "errors", "errorcode", "errormessage", "errormessages", "fault")
_VERDICTS = ("ok", "success", "succeeded", "status", "stat", "result")
_FAILURES = ("error", "fail", "failed", "failure")
_ABOUT_A_FAILURE = re.compile("error.*|message.*|code|detail|reason|title|type|meta")
_TYPES = {
    dict: "object",
    list: "array",
    str: "string",
    bool: "boolean",
    int: "number",
    float: "number",
    type(None): "null",
}


def fault_for_tool(tool: ToolContract, reply: RawReply) -> str | None:
    """Returns the key of the phrase that says what is wrong, or None.

    Specs often describe replies loosely, so what can only be the API's is let through.
    """
    is_write = tool["level"] == "write"
    output, accept = tool["output"], tool["request"].get("accept", "")
    schema = None if "computed" in output else output["schema"]
    promised = tool.get("returns", media.usual_types(accept, schema))
    if _is_web_page(tool, reply, promised, matters=is_write or bool(promised)):
        return "reply.web_page"
    if is_write and _is_unended_stream(reply):
        return "reply.unended"
    if _is_no_stream(tool, reply):
        return "reply.unexpected"
    promised = promised or ["any"]
    # With `success`, the author says what a good reply is.
    if "any" in promised or "success" in tool or reply.stream or not reply.is_complete:
        return None
    body = reply.body
    if _TYPES.get(type(body)) in promised or isinstance(body, Lines):
        return None
    if is_write and (body is None or isinstance(body, list)):
        is_fine = True  # Many handlers return nothing, whatever their spec says.
    elif body is None:
        is_fine = reply.status != 200 or tool["request"]["method"] == "HEAD"
    elif isinstance(body, str | bool):
        # What stands in for an API answers 200, so a 201 or a 202 is the API's own.
        is_own = reply.status != 200 and isinstance(body, str)
        is_fine = is_own or _ACKNOWLEDGEMENT.fullmatch(str(body)) is not None
    else:
        is_fine = _is_misdescribed(tool, body)
    return None if is_fine else "reply.unexpected"


def fault_for_guard(read: ToolContract, reply: RawReply) -> str | None:
    """Says why a guard cannot judge this reply to a lookup or a confirmation."""
    promised = read.get("returns", media.usual_types(read["request"].get("accept", "")))
    if _is_web_page(read, reply, promised, matters=True):
        return "The reply is a web page."
    if not reply.is_complete or reply.status == 206 or _is_unended_stream(reply):
        return "The reply is incomplete."
    body, request = reply.body, read["request"]
    if reply.status == 202 and request["method"] == "GET":
        return "The API is still working out its answer."
    if request["method"] == "HEAD" or (body is None and reply.status == 204):
        return None
    if not promised:
        is_unparsed = isinstance(body, Unparsed) and media.is_json(reply.media_type)
        return "The reply is not valid JSON." if is_unparsed else None
    found = "array" if isinstance(body, list) else _TYPES.get(type(body))
    if found not in promised:
        return f"The reply is not the JSON {' or '.join(promised)} in the spec."
    return None


def is_unread_error(body: Any, sources: Iterable[Expression]) -> bool:
    """Whether a body only reports an error, in fields that no expression looks at.

    A record that tells of its own error, as a failed job does, has other fields too.
    """
    members = body if isinstance(body, dict) else {}
    signs = {name for name, value in members.items() if says_failure(name, value)}
    if not signs:
        return False
    has_data = any(
        value not in (None, [], {}, "", 0)
        and folded(name) not in _VERDICTS
        and not _ABOUT_A_FAILURE.fullmatch(folded(name))
        for name, value in members.items()
        if name not in signs
    )
    words = {word for source in sources for word in re.findall(r"\w+", source)}
    return not has_data and signs.isdisjoint(words)


def says_failure(name: str, value: Any) -> bool:
    if folded(name) in _VERDICTS:
        return value is False or (isinstance(value, str) and value.lower() in _FAILURES)
    is_count = type(value) is int and folded(name) == "errors"
    return folded(name) in _ERRORS and bool(value) and value != "0" and not is_count


def _is_web_page(
    tool: ToolContract, reply: RawReply, promised: list[str], *, matters: bool
) -> bool:
    """Where it does not surely matter, the page may be a file that was asked for."""
    accept, output = tool["request"].get("accept", ""), tool["output"]
    is_labelled = "html" in reply.media_type.lower()
    if "html" in accept or not (
        _WEB_PAGE.match(reply.content, 0, 4096)
        or (reply.status == 200 and (is_labelled or promised) and _is_markup(reply))
    ):
        return False
    if not promised and accept and not media.is_json(accept):
        return media.is_stream(accept) or (matters and is_labelled)
    return matters or output["keep"] is not True or (is_labelled and bool(accept))


def _is_markup(reply: RawReply) -> bool:
    """XML has tags too, but its label or its declaration says what it is."""
    if reply.stream or "xml" in reply.media_type.lower().replace("xhtml+xml", ""):
        return False
    if not isinstance(body := reply.body, Unparsed):
        return False
    return not body.lstrip().startswith(("{", "[", "<?xml")) and bool(_TAG.search(body))


def _is_no_stream(tool: ToolContract, reply: RawReply) -> bool:
    """Whether the spec promises a stream, and words or nothing came in its place."""
    accept, is_write = tool["request"].get("accept", ""), tool["level"] == "write"
    if reply.status != 200 or "," in accept or not media.is_stream(accept):
        return False
    if not reply.stream and not is_write:
        return False  # A read gives the model the text, such as a log, as it came.
    items = reply.body if reply.stream else list(filter(None, [reply.body]))
    return bool(items or is_write) and all(
        isinstance(item, Unparsed) and not _ACKNOWLEDGEMENT.fullmatch(item)
        for item in items
    )


def _is_unended_stream(reply: RawReply) -> bool:
    if reply.stream:
        _ = reply.body  # Decoding takes in a last item that has no line ending.
        return not reply.is_complete or reply.stream.ends_within_an_item
    if reply.is_complete and not isinstance(reply.body, Unparsed):
        return False
    first, newline, _ = reply.content.partition(b"\n")
    is_lines = newline and isinstance(parsed(first.decode(errors="replace")), dict)
    return bool(is_lines)


def _is_misdescribed(tool: ToolContract, body: Any) -> bool:
    """Specs often say one record for a list of them, or the other way round."""
    if isinstance(body, list):
        return all(isinstance(record, dict) for record in body)
    items = tool["output"]["schema"].get("items")
    described = items.get("properties", ()) if isinstance(items, dict) else ()
    return isinstance(body, dict) and not body.keys().isdisjoint(described)
