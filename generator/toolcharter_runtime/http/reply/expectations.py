"""Whether the body of a 2xx reply is what the spec promised.

A sign-in proxy or a catch-all route also answers 200, so the status alone does not
show that the API took a call.
"""

import re
from collections.abc import Iterable
from typing import Any

from ...contract import Expression, JsonObject, ToolContract, media
from ...contract.members import all_members
from ...contract.page_names import folded
from ...expressions.uses import of_tool
from .receiving import RawReply
from .streams import Lines, Unparsed, starts_with_a_line

_WEB_PAGE = re.compile(
    rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff|\s|<\?xml[^>]*>|<!--(?>.*?-->))*+"
    rb"<(?:!doctype\s+html|html|head|body|meta|script|title|form)[\s>]",
    re.IGNORECASE | re.DOTALL,
)
# A part of a page has no fixed start, so its label or the spec must also speak for it.
_TAG = re.compile(
    r"<(?:/[a-z]\w*>|(?:br|hr|img|link|meta|input)\b|!doctype)", re.IGNORECASE
)
# Flask, Django and http.server give these pages when a handler finds no record.
_STOCK_PAGE = re.compile(
    rb"(?i)<!doctype[^>]*>\s*(<html lang=en>\s*)?<title>404 Not Found</title>\s*<h1>"
    rb"|<p>The requested resource was not found on this server|<title>Error response<"
)
# Frameworks send these words for a handler that returns nothing.
_ACKNOWLEDGEMENT = re.compile(
    r"(?i)\W*(ok|true|accepted|success|done|no content|(successfully )?"
    r"(created|updated|saved|deleted|removed)( successfully)?)\W*"
)
ONLY_AN_ERROR = "The reply holds only an error."
_ERRORS = re.compile("errors?|err(or)?(code|messages?|msg)|fault|exception")
_VERDICTS = ("ok", "success", "succeeded", "issuccess", "status", "stat", "result")
_FAILURES = ("error", "fail", "failed", "failure", "false")
_SUCCESSES = ("ok", "success", "succeeded", "true")
_GOOD_CODE = re.compile("0+|20[0-4]|false")
_NO_ERRORS = ("0", "none", "no error", "no_error", "ok", "success")
# A check that answers no often gives its reason as an error.
_CHECKS = re.compile("(is)?(valid|eligible|available|allowed)")
_MESSAGES = re.compile("messages?|msg|details?|reason|title|description")
_STATUSES = re.compile("(http|response)?(status|code|statuscode)")
_BAD_NEWS = re.compile(
    r"(?i)unauthori[sz]ed|unauthenticated|not authenticated|forbidden|access denied"
    r"|unavailable|(internal|server) error|bad gateway|timed out|timeout|too many req"
    r"|rate limit|try again|(session|token) (has )?expired|invalid (api.key|token)"
    r"|authentication (credentials|required|failed)|please (sign|log) ?in"
)
# These come with any reply or with any error, and so are no data.
_INCIDENTAL = re.compile(
    f"{_MESSAGES.pattern}|{_STATUSES.pattern}|error.*|message.*|type|meta|warnings?"
    "|(request|trace|correlation|log)id|time(stamp)?|took|path|instance|retry.*|hint"
    "|(api)?version|jsonrpc|extensions|(docs?|documentation|help)(url)?|moreinfo"
)
_EMPTY: tuple[object, ...] = (None, [], {}, "", 0)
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
    body, is_text = reply.body, isinstance(reply.body, str)
    if _TYPES.get(type(body)) in promised or isinstance(body, Lines):
        return None
    if is_write and (body is None or isinstance(body, list) or _is_receipt(body)):
        is_fine = True  # Many handlers return nothing, whatever their spec says.
    elif body is None:
        is_fine = reply.status != 200 or tool["request"]["method"] == "HEAD"
    elif reply.status != 200 and body is not False and (is_write or is_text):
        # What stands in for an API answers 200, so a 201 or a 202 is the API's own.
        is_fine = True
    elif is_text or isinstance(body, bool):
        is_fine = _ACKNOWLEDGEMENT.fullmatch(str(body)) is not None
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


def fault_for_absence(reply: RawReply | None) -> str | None:
    """Says why this 404 proves no absence, as a proxy's or a site's page does not."""
    if reply is None or _STOCK_PAGE.search(start := reply.content[:4096]):
        return None
    # An API's own error may be XML under any label, but it has no heading.
    is_page = _WEB_PAGE.match(start) or (b"<h1" in start.lower() and _is_markup(reply))
    return "The 404 is a web page. Check the API's address." if is_page else None


def is_unread_error(body: Any, sources: Iterable[Expression]) -> bool:
    """Returns whether a body only reports an error that no expression looks for.

    A record that tells of its own error, as a failed job does, has other fields too.
    """
    if isinstance(body, list) and len(body) == 1 and isinstance(body[0], dict):
        body = body[0] if any(map(_ERRORS.fullmatch, map(folded, body[0]))) else None
    if not isinstance(body, dict) or not (signs := _signs_of_error(body)):
        return False
    if any(_is_data(name, value) for name, value in body.items() if name not in signs):
        return False
    words = {word for source in sources for word in re.findall(r"\w+", source)}
    if any(_is_looked_for(name, body[name], words) for name in signs):
        return False
    read = {name: body[name] for name in (body.keys() - signs) & words}
    others = [v for name, v in read.items() if not _is_answer(name, v, words)]
    # An empty field beside an error may be empty because of it.
    return len(others) == len(read) or any(each in _EMPTY for each in others)


def is_surprise_error(tool: ToolContract, body: Any) -> bool:
    """Returns whether a body only reports an error, in fields unknown to the tool."""
    if not says_no(body) or _says_success(body):
        return False
    # {"errcode": 0, "errmsg": "created"} and {"error": {"code": 0}} are successes.
    for part in (body, *(each for each in body.values() if isinstance(each, dict))):
        for name, value in part.items():
            word = folded(name)
            is_code = _ERRORS.fullmatch(word) or _STATUSES.fullmatch(word)
            if is_code and _GOOD_CODE.fullmatch(str(value).lower()):
                return False
    shown = tool["output"]["schema"].get("properties", ())
    sent = (each.get("name", "") for each in all_members(tool["request"]["inputs"]))
    return is_unread_error(body, [*shown, *sent, *of_tool(tool)])


def holds_error(body: JsonObject) -> bool:
    return bool(_signs_of_error(body))


def says_no(body: Any) -> bool:
    return isinstance(body, dict) and any(says_failure(*each) for each in body.items())


def says_failure(name: str, value: Any) -> bool:
    if folded(name) in _VERDICTS:
        return value is False or (isinstance(value, str) and value.lower() in _FAILURES)
    is_count = type(value) is int and folded(name) == "errors"
    is_set = bool(value) and str(value).lower() not in _NO_ERRORS and not is_count
    return is_set and _ERRORS.fullmatch(folded(name)) is not None


def _says_success(body: JsonObject) -> bool:
    return any(
        folded(name) in _VERDICTS and str(value).lower() in _SUCCESSES
        for name, value in body.items()
    )


def _is_receipt(body: Any) -> bool:
    """Returns whether a body is blank, or is an object that says all went well."""
    if isinstance(body, dict):
        return not body or (_says_success(body) and not says_no(body))
    return isinstance(body, str) and not body.strip()


def _signs_of_error(body: JsonObject) -> set[str]:
    """Returns the fields that report an error, if only by a status or a message."""
    # The message of a success may speak of a timeout or a rate limit that was set.
    says_success = _says_success(body)
    return {
        name
        for name, value in body.items()
        if says_failure(name, value)
        or (_STATUSES.fullmatch(folded(name)) and _is_error_status(value))
        or (
            isinstance(value, str)
            and not says_success
            and _MESSAGES.fullmatch(folded(name))
            and _BAD_NEWS.search(value)
        )
    }


def _is_looked_for(name: str, value: Any, words: set[str]) -> bool:
    """`order.status != 'shipped'` reads a status of "error" or 500 only by accident."""
    if name not in words or _ERRORS.fullmatch(folded(name)):
        return name in words
    if _is_error_status(value):
        return any(re.fullmatch("[1-5][0-9][0-9]", word) for word in words)
    return str(value).lower() not in ("error", "fail") or value in words


def _is_answer(name: str, value: Any, words: set[str]) -> bool:
    """Returns whether a field is a verdict, with a value that an expression expects."""
    name = folded(name)
    if _CHECKS.fullmatch(name):
        return value is False
    if name in _VERDICTS or _STATUSES.fullmatch(name) or _ERRORS.fullmatch(name):
        spelt = re.findall(r"\w+", str(value))
        return value is True or (bool(spelt) and words.issuperset(spelt))
    return False


def _is_error_status(value: Any) -> bool:
    is_plain = isinstance(value, str | int)
    return is_plain and re.fullmatch("[45][0-2][0-9]", str(value)) is not None


def _is_data(name: str, value: Any) -> bool:
    if folded(name) in _VERDICTS and not isinstance(value, dict | list):
        return False
    if _INCIDENTAL.fullmatch(folded(name)):
        return False
    if isinstance(value, dict):  # GraphQL gives {"data": {"order": null}}.
        return any(each not in _EMPTY for each in value.values())
    return value not in _EMPTY


def _is_web_page(
    tool: ToolContract, reply: RawReply, promised: list[str], *, matters: bool
) -> bool:
    """Returns whether a page stands in for the reply.

    Unless it surely `matters`, the page may be a file that was asked for.
    """
    accept, output = tool["request"].get("accept", ""), tool["output"]
    if reply.status == 201 and not (promised or accept):
        return False  # WebDAV servers and object stores say "Created" with a page.
    is_labelled = "html" in reply.media_type.lower()
    if "html" in accept or not (
        _WEB_PAGE.match(reply.content[:4096].replace(b"\0", b""))  # UTF-16 has zeros.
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
    """Returns whether words or nothing came in place of a promised stream."""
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
    is_broken = not reply.is_complete or isinstance(reply.body, Unparsed)
    return is_broken and starts_with_a_line(reply.content)


def _is_misdescribed(tool: ToolContract, body: Any) -> bool:
    """Specs often say one record for a list of them, or the other way round."""
    if isinstance(body, list):
        return all(isinstance(record, dict) for record in body)
    items = tool["output"]["schema"].get("items")
    described = items.get("properties", ()) if isinstance(items, dict) else ()
    return isinstance(body, dict) and not body.keys().isdisjoint(described)
