"""The words in an error body, in whichever common shape the API wrote them.

Other members may be data that the overlay did not choose, so they are left alone.
"""

import re
from collections.abc import Collection, Iterator
from typing import Any

_DEEPEST = 8
# Members of an error object, spelt as `_folded` does, most telling first.
_MESSAGES = (
    *("message", "errordescription", "errormessage", "errormsg", "errmsg", "msg"),
    "defaultmessage",
)
_SENTENCES = (
    *("detail", *_MESSAGES, "description", "reason", "title", "error", "err"),
    *("errors", "details", "errorsummary", "issue", "errorcode", "code"),
)
# These hold several faults: as a list, or as a map by field.
_BY_FIELD = (
    *("errors", "invalidparams", "invalidparameters", "violations", "fieldviolations"),
    *("fielderrors", "validationerrors", "fields", "modelstate", "issues"),
)
_DETAILS = (
    *("error", "err", "detail", "details", "message", "messages", "errormessages"),
    *("fault", "formerrors", "errorcauses", "causes", "innererror", "responsemetadata"),
    *_BY_FIELD,
)
_PLACES = (
    *("field", "fieldname", "param", "parameter", "pointer", "loc", "propertypath"),
    *("property", "instancepath", "path", "source", "target", "fields", "name"),
)
_ABOUT_THE_ERROR = frozenset(
    {*_SENTENCES, *_DETAILS, "status", "statuscode", "type", "instance", "timestamp"}
    | {"traceid", "requestid", "path", "url", "documentationurl", "ok", "success"}
)
_OF_ONE_FAULT = _ABOUT_THE_ERROR.union(_PLACES)
_TELLING = re.compile(
    "err(or|no|code).*|.*error"
    "|(fail|status|result|response|ret).*(message|msg|reason|desc|text)"
)
# Where a 2xx that reports a failure may say why, if it has none of the usual members.
_VERDICTS = ("info", "cause", "why", "note", "status", "state", "result", "data")


def explanations(body: Any, fields: Collection[str] | None) -> Iterator[str]:
    """`fields` are the request's own, if the status says that they are at fault."""
    if isinstance(body, dict) and body.get("status") == "fail" and "data" in body:
        body = {"errors": body["data"]} | body  # JSend
    return _Reader(fields).sentences(body, "", 0)


def verdicts(body: Any) -> Iterator[str]:
    """The last resort for a body that is known to be a refusal, and so no record."""
    if isinstance(body, dict):
        for holder in (body, *(m for m in body.values() if isinstance(m, dict))):
            members = _by_folded_name(holder)
            texts = map(members.get, (*_SENTENCES, *_VERDICTS))
            yield from [t for t in texts if isinstance(t, str) and t.strip()][:1]


class _Reader:
    def __init__(self, fields: Collection[str] | None) -> None:
        self._fields = fields

    def sentences(self, value: Any, place: str, depth: int) -> Iterator[str]:
        if depth > _DEEPEST:
            return
        if isinstance(value, str) and value.strip():
            yield f"{place}: {value.strip()}" if place else value.strip()
        elif isinstance(value, list):
            for i, item in enumerate(value):
                is_row = place and isinstance(item, dict) and not _sentence(item)
                inner = f"{place}[{i}]" if is_row else place
                yield from self.sentences(item, inner, depth + 1)
        elif isinstance(value, dict):
            yield from self._object(value, place, depth)

    def _object(self, value: dict[str, Any], place: str, depth: int) -> Iterator[str]:
        sentence = _sentence(value)
        named = _place(value, sentence) if sentence and depth else ""
        yield from self.sentences(sentence, _joined(place, named), depth)

        details = {
            name: member
            for name, member in value.items()
            if _folded(name) in _DETAILS and isinstance(member, dict | list)
        }
        if sentence and _is_texts(details.get("fields")) and depth:
            del details["fields"]  # the names of the fields, as Salesforce gives them
        others = {name: value[name] for name in value if name not in details}
        if depth and not sentence and (place or not details):
            fields = others
        elif not depth and (self._fields is not None or not (sentence or details)):
            fields = _faulty_fields(others, self._fields or ())
        else:
            fields = {}
        if self._fields is not None and not (fields or place or named):
            fields = _certain_faults(others, self._fields)

        for name, member in details.items():
            # Beside other fields, `message` is the name of one more.
            is_field = fields and _is_texts(member) and _folded(name) not in _BY_FIELD
            if isinstance(member, dict) and self._is_by_field(name, member):
                yield from self._by_field(member, place, depth + 1)
            else:
                inner = _joined(place, name) if is_field else place
                yield from self.sentences(member, inner, depth + 1)
        yield from self._by_field(fields, place, depth)
        if not (sentence or details or fields):
            yield from _under_other_names(value)
            yield from () if _is_record(value) else _in_envelope(value)

    def _is_by_field(self, name: str, members: dict[str, Any]) -> bool:
        """Whether this is {"title": "is blank", …} and not one error with a title."""
        own = set(self._fields or ()).intersection(members)
        names_own = any(_folded(each) not in _OF_ONE_FAULT for each in own)
        if _folded(name) not in (*_BY_FIELD, *(("detail", "details") * names_own)):
            return False
        folded = _by_folded_name(members)
        has_message = any(
            isinstance(folded.get(key), str) for key in ("detail", *_MESSAGES)
        )
        return not has_message or not folded.keys() <= _OF_ONE_FAULT

    def _by_field(
        self, faults: dict[str, Any], place: str, depth: int
    ) -> Iterator[str]:
        for name, member in faults.items():
            yield from self.sentences(member, _joined(place, name), depth + 1)


def _sentence(value: dict[str, Any]) -> str:
    members = _by_folded_name(value)
    texts = map(members.get, _SENTENCES)
    return next((t.strip() for t in texts if isinstance(t, str) and t.strip()), "")


def _place(value: dict[str, Any], sentence: str) -> str:
    for place in map(_by_folded_name(value).get, _PLACES):
        if isinstance(place, dict):  # JSON:API's `source`
            place = place.get("pointer") or place.get("parameter")
        if isinstance(place, list):
            place = ".".join(str(step) for step in place if isinstance(step, str | int))
        if isinstance(place, str) and place and place not in sentence.split():
            return place
    return ""


def _faulty_fields(members: dict[str, Any], sent: Collection[str]) -> dict[str, Any]:
    """Those that look like {"email": ["is taken"]}, unless this is a record."""
    sent = [name for name in sent if _folded(name) not in _ABOUT_THE_ERROR]
    if _is_record({name: members[name] for name in members if name not in sent}):
        return {}
    return {
        name: member
        for name, member in members.items()
        if _is_faults(member, 0) or (name in sent and isinstance(member, str))
    }


def _certain_faults(members: dict[str, Any], sent: Collection[str]) -> dict[str, Any]:
    """Those that no record would hold, whatever stands beside them."""
    return {
        name: member
        for name, member in members.items()
        if isinstance(member, list)
        and member
        and (all(map(_is_placed_fault, member)) or (name in sent and _is_texts(member)))
    }


def _is_placed_fault(item: Any) -> bool:
    folded = _by_folded_name(item) if isinstance(item, dict) else {}
    names_field = not folded.keys().isdisjoint(_PLACES)
    has_message = not folded.keys().isdisjoint(_MESSAGES)
    return names_field and has_message and folded.keys() <= _OF_ONE_FAULT


def _is_record(members: dict[str, Any]) -> bool:
    """An API may answer a conflict with the record itself, lists and all."""
    return any(
        isinstance(member, str) and _folded(name) not in _ABOUT_THE_ERROR
        for name, member in members.items()
    )


def _is_faults(value: Any, depth: int) -> bool:
    if not value or not isinstance(value, dict | list) or depth > _DEEPEST:
        return False
    if isinstance(value, list):
        return _is_texts(value) or all(
            not item or _is_faults(item, depth + 1) for item in value
        )
    if depth and any(isinstance(value.get(key), str) for key in _MESSAGES):
        return not _is_record({k: v for k, v in value.items() if k not in _PLACES})
    return all(not each or _is_faults(each, depth + 1) for each in value.values())


def _under_other_names(value: dict[str, Any]) -> Iterator[str]:
    for name, member in value.items():
        if member and type(member) in (str, int) and _TELLING.fullmatch(_folded(name)):
            yield f"{name}: {member}"


def _in_envelope(value: dict[str, Any]) -> Iterator[str]:
    for member in value.values():
        if isinstance(member, dict):
            texts = map(_by_folded_name(member).get, _MESSAGES)
            yield from (t.strip() for t in texts if isinstance(t, str) and t.strip())


def _is_texts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _joined(place: str, name: str) -> str:
    return f"{place}.{name}" if place and name and name != place else place or name


def _by_folded_name(members: dict[str, Any]) -> dict[str, Any]:
    return {_folded(name): member for name, member in members.items()}


def _folded(name: str) -> str:
    return re.sub("[_-]", "", name.lower())
