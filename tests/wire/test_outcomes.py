"""What a write's result says when the reply is a web page, a batch or a stream."""

import json
import socket
import threading

import pytest

from tests.support.api import Reply
from tests.support.packages import obj, read_tool, write_tool
from tests.wire.building import package_of, tool

THING = obj(id="string", error="string")
LINES = "application/x-ndjson"
EVENTS = "text/event-stream"
PAGE = b"\n<!-- proxy --><!DOCTYPE html><title>Sign in</title>"
NO_ERROR = "response.all(line, !has(line.error))"


def answering(media_type, schema):
    content = {media_type: {"schema": schema}}
    return {"responses": {"200": {"description": "Done", "content": content}}}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    stream = answering(LINES, THING)
    batch = write_tool(success="!has(response.error)", limit={"calls": 1, "per": "1h"})
    tools = {
        "get": tool(returns=THING),
        "page": tool(**answering("text/html", {"type": "string"})),
        "make": tool("POST /", write_tool(), returns=THING),
        "remove": tool(
            "DELETE /", write_tool(), responses={"204": {"description": "Gone"}}
        ),
        "batch": tool("POST /", batch, returns=THING),
        "pull": tool("POST /", write_tool(max_items=2), **stream),
        "judged": tool("POST /", write_tool(max_items=2, success=NO_ERROR), **stream),
        "watch": tool(overlay=read_tool(max_items=2, success=NO_ERROR), **stream),
        "loose": tool("POST /", write_tool()),
        "events": tool("POST /", write_tool(), **answering("text/event-stream", THING)),
        "chat": tool(
            "POST /",
            write_tool(success="response.all(e, !has(e.data.error))"),
            **answering(EVENTS, THING),
        ),
        "untyped": tool(
            "POST /", write_tool(success=NO_ERROR), **answering("application/json", {})
        ),
        "all": tool(
            "POST /",
            write_tool(success=NO_ERROR),
            returns={"type": "array", "items": THING},
        ),
        "last": tool(
            "POST /",
            write_tool(success="response[size(response) - 1].id == 'end'"),
            **stream,
        ),
        "many": tool("POST /", write_tool(), returns={"type": "array", "items": THING}),
        "tail": tool(**stream),
        "job": tool("POST /", write_tool(success="response.id != ''"), returns=THING),
        "build": tool("POST /", write_tool(max_items=2, output=["id"]), returns=THING),
    }
    return package_of(tmp_path_factory, tools)


def lines(*items):
    return "".join(f"{json.dumps(item)}\n" for item in items).encode()


STEPS = [{"id": str(n)} for n in range(9)]


@pytest.mark.parametrize(
    ("body", "label"),
    [
        (PAGE, "text/html"),
        (PAGE, "application/json"),
        (PAGE, None),
        (b"<h1>Sign in</h1>", "text/html"),
        (b'{"id": {"a": 1}', "application/json"),
    ],
)
def test_a_body_that_was_not_promised_proves_nothing(ask, api, body, label):
    assert ask("get", body, label)["error"]["code"] == "upstream_error"
    for _ in range(2):
        assert ask("make", body, label)["error"]["code"] == "outcome_unknown"
    assert [request.method for request in api.requests] == ["GET", "POST"]


@pytest.mark.parametrize("body", [b"", b"null", b"[7]"])
def test_a_reply_without_its_record_fails_a_read_but_not_a_write(ask, body):
    assert ask("get", body, "application/json")["error"]["code"] == "upstream_error"
    assert ask("make", body, "application/json")["ok"]


@pytest.mark.parametrize("name", ["remove", "batch", "pull"])
def test_a_web_page_leaves_any_write_unknown(ask, name):
    assert ask(name, PAGE, "text/html")["error"]["effect"] == "unknown"


@pytest.mark.parametrize(
    ("name", "body", "label", "status"),
    [
        ("page", PAGE, "text/html", 200),
        ("make", b"", None, 201),
        ("make", b"OK", "text/plain", 200),
        ("make", b'{"id": "<html>"}', "text/html", 200),
        ("make", [{"id": "1"}], "application/json", 200),
        ("remove", b"", None, 200),
    ],
)
def test_what_can_only_be_the_apis_answer_is_a_success(ask, name, body, label, status):
    assert ask(name, body, label, status)["ok"]


def test_a_batch_that_was_done_in_part_is_not_sent_again(ask, api):
    first, again = (ask("batch", {"error": "b is retired"}, status=207) for _ in "12")
    assert first["data"] == again["data"] == {"error": "b is retired"}
    assert "only part" in first["note"]
    assert "only part" in again["note"]
    assert (again["replayed"], len(api.requests)) == (True, 1)


@pytest.mark.parametrize("label", [LINES, "application/json", "text/plain"])
@pytest.mark.parametrize("name", ["pull", "build"])
def test_a_writes_stream_keeps_its_end(ask, name, label):
    result = ask(name, lines(*STEPS), label)
    assert result["data"] == STEPS[-2:]
    assert result["truncated"]["message"] == "Showing the last 2 of 9 items."


@pytest.mark.parametrize("name", ["judged", "watch"])
def test_success_is_judged_on_the_whole_stream(ask, name):
    body = lines(*STEPS, {"error": "No room"}, {"message": "Bye", "error_count": 0})
    assert ask(name, body, LINES)["error"]["message"] == "No room"


def test_one_line_of_a_stream_is_still_a_list(ask):
    assert ask("judged", STEPS[0])["data"] == STEPS[:1]


@pytest.mark.parametrize("name", ["pull", "judged", "build"])
@pytest.mark.parametrize("cut", ["connection", "item"])
def test_a_stream_that_does_not_end_leaves_the_write_unknown(tools, api, name, cut):
    headers = {"connection": "close"}
    if cut == "connection":
        api.queue(Reply(lines(*STEPS), headers=headers | {"content-length": 999}))
    else:
        api.queue(Reply(lines(*STEPS)[:-4], headers=headers))
    assert tools.call(name)["error"]["effect"] == "unknown"


def test_not_modified_had_no_effect(ask, api):
    for _ in range(2):
        error = ask("make", b"", status=304)["error"]
        assert (error["code"], error["effect"]) == ("rejected", "none")
    assert len(api.requests) == 2


@pytest.mark.parametrize("zeros", [0, 3, 6, 9])
def test_a_reset_may_be_in_any_unit(ask, zeros):
    headers = {
        "date": "Wed, 01 Jan 2025 00:00:00 GMT",
        "x-ratelimit-remaining": "0",
        "x-ratelimit-reset": "1735689630" + "0" * zeros,
    }
    assert ask("make", {}, status=429, headers=headers)["error"]["retry_after"] == 30


@pytest.mark.parametrize("name", ["loose", "remove", "pull", "events", "tail"])
@pytest.mark.parametrize(
    ("body", "label"),
    [
        (PAGE, "text/html"),
        (b'Please <a href="/login">sign in</a>', "text/html"),
        (b"<br />\n<b>Fatal error</b>: in /api.php", "text/html"),
        ("<html>Sign in</html>".encode("utf-16"), "text/html; charset=utf-16"),
    ],
)
def test_a_part_of_a_page_is_no_success(ask, name, body, label):
    effect = "none" if name == "tail" else "unknown"
    assert ask(name, body, label)["error"]["effect"] == effect


@pytest.mark.parametrize("name", ["pull", "judged", "events"])
@pytest.mark.parametrize("body", [b"", b"Please sign in first"])
def test_a_write_with_no_stream_is_unknown(ask, name, body):
    assert ask(name, body, "text/plain")["error"]["code"] == "outcome_unknown"


@pytest.mark.parametrize(
    ("name", "body", "label", "data"),
    [
        ("events", b'data: {"id": "1"}\n\n', "text/plain", [{"data": {"id": "1"}}]),
        ("pull", b'{\n  "id": "1"\n}', "application/json", [{"id": "1"}]),
        ("pull", b'[{"id": "1"}]', "application/json", [{"id": "1"}]),
        ("tail", b"", LINES, []),
        ("loose", b'{"id": "<b>1</b>"}', "text/html", {"id": "<b>1</b>"}),
        ("loose", b"<id>1</id>", "application/xml", "<id>1</id>"),
    ],
)
def test_an_untidy_reply_of_the_apis_own_is_read(ask, name, body, label, data):
    assert ask(name, body, label)["data"] == data


def test_a_job_may_be_accepted_in_words(ask):
    assert "not finished" in ask("make", b"Job 17 is queued", "text/plain", 202)["note"]


@pytest.mark.parametrize(
    ("body", "effect"), [({"id": ""}, "unknown"), ({"id": "", "error": "No"}, "none")]
)
def test_accepted_work_that_is_no_success_yet_may_have_an_effect(ask, body, effect):
    assert ask("job", body, status=202)["error"]["effect"] == effect


def events(*items):
    return b"".join(b"data: " + lines(item) + b"\n" for item in items)


@pytest.mark.parametrize("label", [EVENTS, "text/plain", "application/json", LINES])
def test_success_need_not_allow_for_the_closing_event(ask, label):
    done = b"data: [DONE]\n\n"
    failed = ask("chat", events(*STEPS, {"error": "no room"}) + done, label)["error"]
    assert (failed["code"], failed["message"]) == ("rejected", "no room")
    assert ask("chat", events(*STEPS) + done, label)["data"][-1] == {"data": "[DONE]"}


@pytest.mark.parametrize(
    ("body", "label"),
    [(events(*STEPS), EVENTS), (events(*STEPS), "text/plain"), (lines(*STEPS), EVENTS)],
)
def test_events_in_place_of_json_keep_the_chosen_fields(ask, body, label):
    body = body.replace(b"}", b', "hidden": 1}')
    assert ask("build", body, label)["data"] == [{"data": each} for each in STEPS[-2:]]


def test_a_file_that_looks_like_events_is_still_text(ask):
    assert ask("page", events({"id": "1"}), "text/plain")["data"].startswith("data: ")


def test_success_judges_a_stream_of_one_line_that_is_labelled_as_json(ask):
    assert ask("untyped", lines({"error": "no room"}))["error"]["code"] == "rejected"
    assert ask("untyped", lines({"id": "1"}))["ok"]
    assert ask("all", lines({"other": 1}))["error"]["effect"] == "unknown"


def test_an_unknown_outcome_gives_the_streams_reason(ask):
    body = lines(*STEPS, {"error": "no room"})
    for name, rest in (("last", b""), ("pull", b'{"id')):
        error = ask(name, body + rest, LINES)["error"]
        assert error["effect"] == "unknown"
        assert error["message"].endswith(" no room")


@pytest.mark.parametrize(
    ("body", "is_noted"),
    [
        (lines(*STEPS, {"error": "no room"}), True),
        ({"error": "no room", "owner": "ana"}, False),
        ({"message": "Timeout changed, no room"}, False),
    ],
)
def test_an_error_that_the_output_leaves_out_is_noted(ask, body, is_noted):
    assert ("no room" in ask("build", body).get("note", "")) == is_noted


@pytest.mark.parametrize(
    "body",
    [
        {"error": "no room"},
        {"ok": False, "error": "no room"},
        {"status": "error", "message": "no room"},
        {"data": None, "errors": [{"message": "no room"}]},
    ],
)
@pytest.mark.parametrize("name", ["build", "loose", "remove"])
def test_an_error_that_was_not_promised_is_no_success(ask, api, name, body):
    error = ask(name, body)["error"]
    assert (error["code"], error["effect"]) == ("outcome_unknown", "unknown")
    assert "no room" in error["message"]
    assert ask(name, body)["error"]["code"] == "outcome_unknown"
    assert len(api.requests) == 1


@pytest.mark.parametrize(
    ("name", "body", "status"),
    [
        ("make", {"error": "The model reads this field."}, 200),
        ("loose", {"id": "1", "error": "The job's own."}, 200),
        ("loose", {"errors": ["The second failed."]}, 207),
        ("loose", {"error": None}, 200),
        ("loose", {"errcode": 0, "errmsg": "created"}, 200),
        ("loose", {"error": {"code": "0", "message": "Fine"}}, 200),
        ("loose", {"success": True, "errors": ["One was skipped."]}, 200),
        ("make", b"Deleted", 200),
        ("make", "Updated successfully.", 200),
        ("make", "", 200),
        ("many", {}, 200),
        ("many", {"status": "ok"}, 200),
    ],
)
def test_an_untidy_success_of_a_write_is_one(ask, name, body, status):
    assert ask(name, body, status=status)["ok"]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be"])
def test_a_page_is_known_in_any_encoding(ask, encoding):
    page = PAGE.decode().encode(encoding)
    assert ask("remove", page, None)["error"]["code"] == "outcome_unknown"


@pytest.mark.parametrize(
    ("name", "body", "status", "is_ok"),
    [
        ("remove", PAGE, 201, True),
        ("remove", PAGE, 202, False),
        ("make", PAGE, 201, False),
        ("make", b"42", 201, True),
        ("make", b"42", 200, False),
        ("make", b"false", 201, False),
    ],
)
def test_only_the_api_says_created(ask, name, body, status, is_ok):
    assert ask(name, body, status=status)["ok"] == is_ok


def test_a_read_says_that_its_stream_ended_within_an_item(ask):
    assert "truncated" in ask("tail", lines(*STEPS) + b'{"id', LINES)


@pytest.mark.parametrize(
    ("name", "count", "code"),
    [("get", 2, None), ("get", 1, "timeout"), ("make", 2, "outcome_unknown")],
)
def test_an_endless_stream_may_be_labelled_as_json(call, clock, name, count, code):
    def serve():
        with server.accept()[0] as peer:
            peer.recv(4096)
            head = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\n\r\n"
            peer.sendall(head + b"\n" + lines(*STEPS[:count]))
            while peer.recv(4096):
                pass

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        result = call(url, name, timeout=clock.timeout_once("answered"))
    if code:
        assert result["error"]["code"] == code
    else:
        assert result["data"] == STEPS[:count]
        assert "had not ended" in result["truncated"]["message"]
