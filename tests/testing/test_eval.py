"""`toolcharter eval` against a scripted server."""

import json
import socket
import sys

import pytest

from tests.support.api import Api, Reply
from tests.support.packages import (
    obj,
    one_operation,
    parameter,
    read_tool,
    toolcharter,
    write_overlay,
    write_tool,
)

PROMPTS = [
    {"say": "Show 7", "tool": "show", "arguments": {"id": 7, "full": False}},
    {"say": "Show any", "tool": "show"},
    {"say": "Pay 5", "tool": "pay", "arguments": {"id": 1, "price": {"cents": 5}}},
    {"say": "Hello", "tool": "none"},
]
RIGHT = {
    "Show 7": [("show", '{"id": 7}')],
    "Show any": [("show", '{"id": 1}')],
    "Pay 5": [("pay", '{"id": 1, "price": {"cents": 5, "currency": "usd"}}')],
    "Hello": [],
}


def completion(calls, text=None, reason="stop"):
    message = {"role": "assistant", "content": text}
    if calls:
        message["tool_calls"] = [
            {"id": "c", "type": "function", "function": {"name": n, "arguments": a}}
            for n, a in calls
        ]
    usage = {"prompt_tokens": 100, "completion_tokens": 7}
    choice = {"index": 0, "message": message, "finish_reason": reason}
    return Reply({"choices": [choice], "usage": usage})


def answering(changes=()):
    answers = RIGHT | dict(changes)
    return lambda request: completion(answers[request.json["messages"][-1]["content"]])


def refusal(status, body=None):
    return Reply(body or {}, status, {"x-should-retry": "false"})


@pytest.fixture
def model(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with Api() as server:
        server.default = answering()
        yield server


@pytest.fixture
def run(tmp_path, api, model):
    def run(*options, prompts=PROMPTS, url=f"{model.url}/v1", **settings):
        inputs = [
            parameter("id", "path", {"type": "integer"}),
            parameter("full", schema={"type": "boolean", "default": False}),
        ]
        body = obj(price=obj(cents="integer", currency="string"))
        spec = one_operation("POST /things/{id}", body=body, parameters=inputs)
        tools = {"show": read_tool(inputs=["id", "full"]), "pay": write_tool()}
        settings |= {"base_url": api.url} | ({"prompts": prompts} if prompts else {})
        overlay = write_overlay(tmp_path, spec, tools, **settings)
        done = toolcharter("eval", overlay, "--base-url", url, "--model", "m", *options)
        assert api.requests == []
        assert not (tmp_path / "out").exists()
        return done

    return run


def report(run, *options, **settings):
    done = run("--format", "json", *options, **settings)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def counts(found):
    return {
        name: (share["count"], share["of"])
        for name, share in found.items()
        if isinstance(share, dict) and "of" in share
    }


def test_a_model_that_is_always_right_needs_no_key(run, model):
    done = run("--fail-under", 1, "--system", "Be brief.", "--temperature", 0)
    assert done.exit_code == 0, done.output
    assert "4 of 4, 100% (51% to 100%)" in done.stdout
    assert "Tokens: 400 input, 28 output" in done.stdout
    assert "Answers: 4 of 4" in done.stderr
    sent = model.requests[0]
    assert sent.path == "/v1/chat/completions"
    assert [tool["function"]["name"] for tool in sent.json["tools"]] == ["show", "pay"]
    assert sent.json["messages"][0] == {"role": "system", "content": "Be brief."}
    assert (sent.json["model"], sent.json["temperature"]) == ("m", 0)


def test_the_reasoning_effort_is_sent_only_if_given(run, model):
    run()
    run("--reasoning-effort", "none")
    first, *_, last = (request.json for request in model.requests)
    assert "reasoning_effort" not in first
    assert last["reasoning_effort"] == "none"


def test_each_kind_of_mistake_is_counted_apart(run, model):
    model.default = answering(
        {
            "Show 7": [("show", '{"id": 8}')],
            "Show any": [("show", '{"id": ')],
            "Pay 5": [],
            "Hello": [("pay", '{"id": 1}')],
        }
    )
    found = report(run)
    assert found["score"] == 0
    assert counts(found) == {
        "right": (0, 4),
        "right_tool": (2, 3),
        "valid_arguments": (1, 2),
        "right_arguments": (0, 2),
        "declined": (0, 1),
        "wrong_writes": (1, 4),
    }
    assert found["confusions"] == [
        {"expected": "pay", "chosen": "none", "count": 1},
        {"expected": "none", "chosen": "pay", "count": 1},
    ]
    assert "id should be 7." in found["prompts"][0]["faults"][0]


def test_a_write_beside_the_right_call_is_wrong_and_an_invented_tool_is_text(
    run, model
):
    beside = [*RIGHT["Show 7"], ("pay", "{}")]
    model.default = answering({"Show 7": beside, "Hello": [("\x1b[2Jwipe", "{}")]})
    done = run("--fail-under", 0.51)
    assert done.exit_code == 1
    assert "The score, 0.5, is under 0.51." in done.stderr
    assert "Confused: pay instead of show (1)" in done.stdout
    assert "Confused: \\x1b[2Jwipe instead of none (1)" in done.stdout
    assert run("--fail-under", 0.5).exit_code == 0


@pytest.mark.parametrize(("repair", "score"), [(False, 0.75), (True, 1)])
def test_arguments_are_judged_as_the_package_would(run, model, repair, score):
    model.default = answering({"Show 7": [("show", '{"id": "7"}')]})
    assert report(run, repair=repair)["score"] == score


def test_repeats_are_counted_but_do_not_narrow_the_interval(run, model):
    once, thrice = report(run), report(run, "--repeats", 3)
    assert len(model.requests) == 4 + 12
    assert counts(thrice)["right"] == (12, 12)
    assert thrice["right"]["interval"] == once["right"]["interval"]


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        (refusal(500, {"error": "overloaded"}), "overloaded"),
        (refusal(404), "Check --model"),
        (Reply(b"<html>Sign in</html>"), "no chat completion"),
        (Reply({"choices": []}), "no chat completion"),
        (Reply({"error": {"message": "no credit"}}), "no chat completion"),
        (completion([], reason="error"), "no chat completion"),
        (completion([], reason="length"), "Raise --max-tokens"),
    ],
)
def test_a_failing_endpoint_is_an_error_and_never_a_score(run, model, reply, told):
    model.queue(answering(), reply)
    done = run("--format", "json", "--concurrency", 1)
    assert (done.exit_code, done.stdout) == (2, "")
    assert told in done.stderr
    assert len(model.requests) == 2


def test_a_server_that_is_down_is_an_error(run):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        done = run(url=f"http://127.0.0.1:{closed.getsockname()[1]}/v1")
    assert (done.exit_code, done.stdout) == (2, "")
    assert "cannot be reached" in done.stderr


def test_the_key_is_sent_and_never_shown(run, model, monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-very-secret")
    model.default = refusal(401, {"error": "Bad key sk-very-secret"})
    done = run("--api-key-env", "MY_KEY")
    assert model.requests[0].headers["authorization"] == "Bearer sk-very-secret"
    assert "Bad key ***" in done.stderr


def test_the_cache_resumes_a_failed_run_and_notices_a_change(run, model, tmp_path):
    cache = tmp_path / "kept" / "answers.jsonl"
    model.queue(answering(), answering(), refusal(500))
    assert run("--cache", cache, "--concurrency", 1).exit_code == 2
    with cache.open("a") as killed:
        killed.write('{"key": "ab')
    first = report(run, "--cache", cache)
    assert report(run, "--cache", cache) == first
    assert len(model.requests) == 3 + 2
    report(run, "--cache", cache, "--repeats", 2)
    report(run, "--cache", cache, language="pt")
    assert len(model.requests) == 5 + 4 + 4


def test_a_run_fails_when_it_is_worse_than_its_baseline(run, model, tmp_path):
    path = tmp_path / "baseline.json"
    model.default = answering({"Show any": []})
    run("--save-baseline", path, prompts=PROMPTS[1:])
    saved = path.read_text()
    model.default = answering({"Show any": [], "Show 7": []})  # which is a new prompt
    assert run("--baseline", path).exit_code == 0

    model.default = answering({"Hello": [("pay", "{}")]})  # the score is the same
    done = run("--baseline", path, "--save-baseline", path)
    assert done.exit_code == 1
    assert "Worse: Hello\n  Better: Show any" in done.stdout
    assert path.read_text() == saved
    assert run("--baseline", path, "--tolerance", 0.34).exit_code == 0

    model.default = answering({"Show any": [], "Pay 5": []})
    assert run("--baseline", path).exit_code == 1


@pytest.mark.parametrize("option", ["--cache", "--baseline", "--save-baseline"])
def test_another_file_is_refused_and_kept(run, model, tmp_path, option):
    notes = tmp_path / "notes.txt"
    notes.write_text("mine")
    done = run(option, notes)
    assert (done.exit_code, notes.read_text(), model.requests) == (2, "mine", [])
    assert str(notes) in done.stderr


def test_mistakes_in_the_command_are_named(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    for done, told in [
        (run(), "`eval` extra"),
        (run(prompts=None), "has no prompts"),
        (run(url="localhost:8080"), "Give an address"),
        (run("--fail-under", "nan"), "is not a number"),
        (run("--api-key-env", "NO_SUCH_KEY"), "NO_SUCH_KEY is not set"),
    ]:
        assert done.exit_code == 2
        assert told in done.stderr
