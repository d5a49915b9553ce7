"""Every fixed phrase that a model reads, in English."""

PHRASES = {
    # Tool descriptions and input schemas
    "describe.not_for": "Not for: {jobs}",
    "describe.use": "{text} (use {tool})",
    "describe.requires_any": "Give at least one of: {arguments}",
    "describe.output": "Output: {fields}",
    "describe.errors": "Errors: {codes}",
    "describe.prepare": "Prepare: finalizes nothing, so nothing to undo; no approval",
    "describe.reversible": "Write: reversible",
    "describe.reversible_by": "Write: reversible with {by}",
    "describe.irreversible": "Write: cannot be undone",
    "describe.approval": "needs human approval",
    "describe.approval_unless": "needs human approval unless {conditions}",
    "describe.approval_sometimes": "may need human approval",
    "describe.no_approval": "no approval",
    "describe.after": "First call {tool}, at most {within} before",
    "describe.after_same": (
        "First call {tool} with the same {arguments}, at most {within} before"
    ),
    "describe.limits": "Limit: {limits}",
    "describe.at_most": "at most {limit}",
    "describe.asks_past": "needs human approval past {limit}",
    "describe.shared": "{limit}, shared as {name}",
    "describe.calls": "{count} calls per {period}",
    "describe.calls.one": "1 call per {period}",
    "describe.total": "{maximum} in total per {period}",
    "describe.total_of": "{maximum} in total {argument} per {period}",
    "describe.by_everyone": "{limit} for all users together",
    "describe.by_each": "{limit} for each {argument}",
    "describe.thousands_separator": ",",
    "describe.and": "{first} and {second}",
    "describe.is": "{argument} is {value}",
    "describe.is_in": "{argument} is in {value}",
    "describe.matches": "{argument} matches {value}",
    "describe.has_length": "{argument} has length <= {value}",
    "describe.fits": "{argument} fits {value}",
    # Faults in arguments
    "arguments.all": "(arguments)",
    "arguments.hint": "Nothing was sent. Correct every listed field and call again.",
    "arguments.more_faults": "Only the first {count} faults are listed.",
    "arguments.no_object": (
        "The arguments must be one JSON object, with a member for each argument."
    ),
    "kind.array": "an array",
    "kind.boolean": "a boolean",
    "kind.integer": "an integer",
    "kind.null": "null",
    "kind.number": "a number",
    "kind.object": "an object",
    "kind.string": "a string",
    "kind.formatted": "a string in {format}",
    "kind.left_out": "left out",
    "kind.one_of": "one of {values}",
    "kind.or": " or ",
    "kind.and": " and ",
    "format.named": "the format {name}",
    "format.with_example": "the format {name} (such as {example})",
    "format.bounded": "the format {name} (such as {example}, the largest)",
    "fault.required": "Is required.",
    "fault.required_as": "Is required: {expected}.",
    "fault.empty": "Is required, and an empty value would send nothing.",
    "fault.one_group": "Give at least one of: {groups}.",
    "fault.unknown_argument": "Is not an argument.",
    "fault.unknown_field": "Is not a known field.",
    "fault.guess": "Did you mean {guess}?",
    "fault.known_names": "Known names: {names}.",
    "fault.no_names": "Known names: none.",
    "fault.needless_null": "For no value, leave it out.",
    "fault.not_allowed": "Is not allowed here; leave it out.",
    "fault.misfit": "Does not fit its schema.",
    "fault.other_value": "Must be {expected}.",
    "fault.other_type": "Must be {expected}, not {given}.",
    "fault.fraction": "Must be {expected}, with no fraction.",
    "fault.format": "Must be in {format}.",
    "fault.base64": "Must be in base64, not plain text.",
    "fault.minimum": "Must be at least {rule}.",
    "fault.maximum": "Must be at most {rule}.",
    "fault.exclusive_minimum": "Must be greater than {rule}.",
    "fault.exclusive_maximum": "Must be less than {rule}.",
    "fault.multiple_of": "Must be a multiple of {rule}.",
    "fault.min_length": "Must have at least {rule} character(s).",
    "fault.max_length": "Must have at most {rule} character(s).",
    "fault.min_items": "Must have at least {rule} item(s).",
    "fault.max_items": "Must have at most {rule} item(s).",
    "fault.min_properties": "Must have at least {rule} member(s).",
    "fault.max_properties": "Must have at most {rule} member(s).",
    "fault.unique_items": "Must not repeat an item.",
    "fault.pattern": "Must match the pattern {rule}",
    "fault.property_names": "Every key must fit {rule}.",
    "fault.contains": "Must hold an item that fits {rule}.",
    "fault.not": "Must not fit {rule}.",
    "fault.keyword": "Must satisfy {keyword} {rule}.",
    "fault.must_be_object": "Must be an object, since the tool adds members to it.",
    "fault.renamed": "Is called {name} in this tool.",
    "fault.set_by_tool": "Is set by the tool itself; leave it out.",
    "send.empty_path": "Must not be empty, since it is part of the path.",
    "send.empty_segment": "Must not start or end with a slash, or hold two in a row.",
    "send.dot_segment": 'Must not be or hold a "." or ".." path segment.',
    "send.long_url": "Makes the URL longer than {limit} characters.",
    "send.swollen": "Would be longer than {limit} characters. Use shorter keys.",
    "send.header": (
        "Is sent as a header, so it must be printable ASCII on one line, with no "
        "space at either end."
    ),
    "send.cookie": (
        "Is sent as a cookie, so it must be printable ASCII with no space, double "
        "quote, semicolon or backslash."
    ),
    "send.file": "Must be the content itself in base64, not a path or a URL.",
    "send.odd_key": "The key {key} must not be empty or hold a bracket.",
    "send.taken_key": "The key {key} is taken by another part of the request.",
    "input.file": "The file's content in base64, never a path.",
    "input.plain_text": "Give plain text; the tool encodes it.",
    "input.raw_body": "The body as {media_type}.",
    # Guards, approvals and repeats
    "tell_the_user": "Tell the user.",
    "check": "Use {check} to see what happened.",
    "reason": "The reason given: {reason}",
    "tool.unknown": "There is no tool named {name}.",
    "tool.guess": "Did you mean {guess}?",
    "tool.list": "The tools are: {tools}.",
    "tool.none": "The tools are: none.",
    "json.invalid": "The arguments are not valid JSON.",
    "json.invalid_at": (
        "The arguments are not valid JSON: {cause} (line {line}, column {column})."
    ),
    "json.too_large": (
        "The arguments are too large: the limits are {characters} characters and "
        "{values} values."
    ),
    "json.too_deep": "The arguments are nested more than {depth} levels deep.",
    "json.huge_number": "Is too large a number.",
    "json.too_many_digits": "Has more digits than can be kept. Give at most 15.",
    "json.not_finite": "Must be a finite number.",
    "json.python_value": "Must be a JSON value, not a Python {type}.",
    "json.key_not_text": "Every key must be a string.",
    "json.repeated_key": "Is given more than once.",
    "json.lone_surrogate": "Holds a lone surrogate, which is not valid Unicode.",
    "ledger.down": (
        "Nothing was sent, because the ledger that guards this tool cannot be used."
    ),
    "ledger.down.hint": "Try again later. If it persists, tell the user.",
    "ledger.newer": (
        "Nothing was sent. The ledger has schema version {found}, which is newer "
        "than this package's {known}. Upgrade toolcharter and regenerate the "
        "package."
    ),
    "ledger.broken.hint": "Tell the user that this tool is out of order.",
    "paused": "Nothing was sent: a person has paused this tool.",
    "paused.hint": "Tell the user, and do not look for a way around the pause.",
    "prepare.required": (
        "Nothing was sent: this needs a fresh, unused result of {tool}, at most "
        "{within} old."
    ),
    "prepare.hint": "Call {tool} first, then repeat this call.",
    "prepare.same.hint": (
        "Call {tool} with the same {arguments} first, then repeat this call."
    ),
    "held_up": "Nothing was sent: another change to the same record is under way.",
    "held_up.hint": "Wait a few seconds, then repeat the call.",
    "unsettled": (
        "Nothing was sent: nobody knows yet whether an earlier change to the same "
        "record took effect ({id})."
    ),
    "unsettled.hint": (
        "Do not reword the call or work around it. Tell the user that a person must "
        "check the earlier change first."
    ),
    "rule.hint": "A business rule refuses this call. Do not work around it.",
    "rule.unchecked": (
        "The call was stopped, because a business rule could not be checked."
    ),
    "rule.unchecked.hint": (
        "Check that no argument is missing. Otherwise tell the user."
    ),
    "rule.unchecked.retry.hint": "Try again later.",
    "lookup.not_found": (
        "Nothing was sent: a record that this call refers to was not found."
    ),
    "value.unknown": "(unknown)",
    "host.refused": "Nothing was sent: the host refused this call.",
    "host.refused.hint": "Do not work around it. Tell the user.",
    "success.unjudged": "The API's reply does not say whether the call succeeded.",
    "output.uncomputed": (
        "The call succeeded, but these fields could not be worked out and are left "
        "out: {fields}."
    ),
    "limit.calls": "Nothing was sent: this tool allows {count} calls per {per}.",
    "limit.calls.one": "Nothing was sent: this tool allows {count} call per {per}.",
    "limit.total": (
        "Nothing was sent: this would pass the tool's total of {maximum} per {per}."
    ),
    "limit.shared": "Other tools may count against this limit too ({name}).",
    "limit.negative": (
        "Nothing was sent: a negative amount cannot count against this tool's limit."
    ),
    "limit.hint": (
        "The next is possible in {wait}. Tell the user, and do not look for a way "
        "around the limit."
    ),
    "limit.never.hint": "Tell the user, and do not look for a way around the limit.",
    "approval.required": "Nothing was sent: a person must approve this call ({id}).",
    "approval.required.hint": (
        "Tell the user. Once they have approved, repeat the call with the same "
        "arguments."
    ),
    "approval.denied": "Nothing was sent: this call was not approved.",
    "approval.denied.hint": (
        "Do not retry it or work around it. Ask the user what they want instead."
    ),
    "approval.why.denied": (
        "A person recently denied a call of this tool for this user."
    ),
    "approval.why.limit": (
        "This call would pass what is allowed without approval: {limit}."
    ),
    "approval.outdated": (
        "Nothing was sent: the request changed each time that it was approved."
    ),
    "replay": "Nothing new happened: this was done at {time}.",
    "replay.result": "This is the result from then.",
    "replay.no_result": "The API's reply is not on record.",
    "replay.reversed": "A later write may have reversed it.",
    "confirmed": (
        "The API's reply was lost, but a check shows that this was done. Do not "
        "repeat it."
    ),
    "conflict": (
        "Nothing was sent: a call with the same {same} but other arguments was made "
        "at {time}."
    ),
    "conflict.key": "idempotency key",
    "conflict.identity": "identity",
    "conflict.hint": "Do not vary the arguments to force it through. Tell the user.",
    "running": "The same call is still running elsewhere. Nothing more was sent.",
    "running.approver": (
        "The same call is still waiting for approval elsewhere. Nothing more was sent."
    ),
    "running.hint": (
        "Wait a few seconds, then repeat it with the same arguments for its result."
    ),
    "unknown": "This write may or may not have taken effect.",
    "unknown.still": (
        "This was already tried at {time} and may have taken effect. It was not "
        "sent again."
    ),
    "unknown.hint": "Do not retry, even with other arguments.",
    "unknown.resolve.hint": "Tell the user that a person must resolve operation {id}.",
    "unknown.repeat.hint": (
        "Repeat the call with exactly the same arguments, which is safe for this "
        "tool. Do not change them."
    ),
    # Connections and credentials
    "credential.hint": "The host's credential is not working. Tell the user.",
    "credential.raised": "The host's auth callable raised {error}.",
    "credential.missing": "No credential: set {name} or pass auth=.",
    "credential.missing_for_user": (
        "No credential for {name}: this user's auth= has none, and the one in the "
        "environment is the service's."
    ),
    "credential.several": (
        "This package sends several credentials, so auth= must give a mapping with "
        "the keys {names}."
    ),
    "credential.keys": "The keys of auth= must be among {names}.",
    "credential.not_text": "The credential for {name} must be a string, not {type}.",
    "credential.not_pair": (
        "The credential for {name} must be a string or a pair of strings, not {type}."
    ),
    "credential.no_refresh": (
        "The credential for {name} takes no refresh token. Add `grant: refresh_token` "
        "to the overlay's `auth:` and regenerate."
    ),
    "credential.not_triple": (
        "The credential for {name} must be client_id:client_secret:refresh_token, "
        "or those three strings."
    ),
    "credential.unsendable": (
        "The credential for {name} holds a character that cannot be sent. Check how "
        "it was copied."
    ),
    "credential.of_another_api": "The request holds the credential of another API.",
    "credential.as_argument": "The key {name} is the API's credential; leave it out.",
    "credential.as_argument.hint": "Nothing was sent.",
    "oauth.failed": "Could not get an OAuth2 token. {reason}",
    "oauth.no_token": "The reply has no access_token.",
    "oauth.hint": "The OAuth2 client is not set up properly. Tell the user.",
    "oauth.sign_in_again": (
        "The sign-in has expired or was revoked. Tell the user to sign in again."
    ),
    "transport.redirected": (
        "The API redirected the call to {address}, which was not followed."
    ),
    "transport.redirected.hint": "The API's address may have changed. Tell the user.",
    "transport.client_closed": "The host's http_client is closed.",
    "transport.host_resent": (
        "The host's http_client tried to send the request a second time, and was "
        "stopped."
    ),
    "transport.proxy_unusable": (
        "The host's HTTP_PROXY, HTTPS_PROXY or ALL_PROXY is not usable. A SOCKS "
        "proxy needs httpx2[socks]."
    ),
    "transport.trust_unusable": (
        "The host's SSL_CERT_FILE or SSL_CERT_DIR holds no readable certificate."
    ),
    # The API's replies
    "reply.hint.unauthorized": (
        "The API refused the credential or its permissions. Tell the user."
    ),
    "reply.hint.not_found": "Check the identifiers in the arguments.",
    "reply.hint.rejected": (
        "Correct the call if the message shows how. Otherwise tell the user."
    ),
    "reply.hint.rate_limited": "Wait before calling again.",
    "reply.hint.timeout": "Try again later.",
    "reply.hint.unreachable": "Try again later.",
    "reply.hint.upstream_error": (
        "The fault is the API's, not in the arguments. Try again later."
    ),
    "reply.use": "Use {tool}.",
    "reply.timed_out": "The API did not answer in time.",
    "reply.broke_off": "The connection to the API broke off: {cause}",
    "reply.no_connection": "The connection to the API could not be made: {cause}",
    "reply.misconfigured": "The connection to the API could not be made: {cause}",
    "reply.status": "The API answered {status}.",
    "reply.refused": "The API's reply says that the call did not succeed.",
    "reply.accepted": (
        "The API has accepted the work, but it is not finished and may still fail."
    ),
    "reply.in_part": (
        "The API may have done only part of this. Check the result of each item, and "
        "call again only with those that failed."
    ),
    "reply.web_page": "A web page came back in place of the API's reply.",
    "reply.unexpected": "The reply is not the JSON that the API should send.",
    "reply.unended": "The API's stream of progress stopped before its end.",
    "reply.cut_stream_start": "Showing the last {count} of {total} items.",
    "replay.accepted": (
        "The API accepted this same call at {time}, so it was not sent again. The "
        "work may still be running, or may have failed. If it failed, an operator "
        "can reopen {id}."
    ),
    "reply.too_large": "The API's reply is larger than {megabytes} MB.",
    "reply.ask_for_less": "Ask for less at a time.",
    "reply.done_too_large": (
        "The API accepted the call, but its reply is larger than {megabytes} MB. Do "
        "not repeat it."
    ),
    "reply.done_unread": (
        "The API accepted the call, but its reply could not be read to its end. Do "
        "not repeat it."
    ),
    "reply.not_json": (
        "The API accepted the call, but its reply ({media_type}) is not valid JSON, "
        "so this tool's fields could not be read from it."
    ),
    "reply.undecoded": (
        "Left as the API sent it, since it is not text in base64: {fields}."
    ),
    "reply.too_deep": "[nested too deeply]",
    "reply.too_large_to_return": (
        "The content is too large to return, so only its type and size are."
    ),
    "reply.more_pages": "The API has more pages, which this tool cannot ask for.",
    "reply.cut_list": "Showing the first {count} of {total} items.",
    "reply.cut_list_in": "Showing the first {count} of {total} items in {field}.",
    "reply.cut_stream": (
        "Showing the first {count} items of a stream that had not ended."
    ),
    "reply.squeezed": "Long values were cut short.",
    "reply.use_next_page": "Call again with next_page for the rest.",
    "reply.smaller_pages": (
        "To miss none, page through from the start with {argument} at most {count}."
    ),
    "reply.narrow": "Narrow the request to see the rest.",
    # Providers, frameworks and MCP
    "keyword.minimum": "At least {value}.",
    "keyword.maximum": "At most {value}.",
    "keyword.exclusiveMinimum": "More than {value}.",
    "keyword.exclusiveMaximum": "Less than {value}.",
    "keyword.multipleOf": "A multiple of {value}.",
    "keyword.minLength": "Length at least {value}.",
    "keyword.maxLength": "Length at most {value}.",
    "keyword.minItems": "Item count at least {value}.",
    "keyword.maxItems": "Item count at most {value}.",
    "keyword.pattern": "Must match {value}.",
    "keyword.format": "Format: {value}.",
    "keyword.default": "Default: {value}.",
    "keyword.enum": "One of {value}.",
    "keyword.not": "Must not match the schema {value}.",
    "mcp.unknown_caller": "Nothing was done: this server does not know who is calling.",
    "prompt.approve": "Approve {name}? {does}",
    "prompt.reversible": "It can be undone.",
    "prompt.irreversible": "It cannot be undone.",
    "prompt.send": "Send this request",
    "prompt.reason": "If not, why? The model is told.",
    "prompt.shortened": "Long values are shortened. To read them all, run: {command}",
}
