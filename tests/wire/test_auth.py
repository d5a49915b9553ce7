import asyncio
import base64
import logging
import re
import runpy
from urllib.parse import quote

import httpx2
import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.session import Session

from tests.support.api import Api, Reply
from tests.support.packages import (
    ROOT,
    obj,
    one_operation,
    parameter,
    read_tool,
    write_tool,
)
from tests.wire.building import faults, package_of, tool

KEY = "k3y/0123456789+abcdefghijklmnopq"
SECRETS = {"W_TOKEN": "t0ken-0123456789", "W_QUERY": KEY, "W_COOKIE": "c00kie-value"}
TOOLS = {
    "read": tool(parameters=[parameter("filter", schema={"type": "object"})]),
    "write": tool("POST /", write_tool()),
}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    auth = [
        {"type": "header", "name": "X-Key", "prefix": "token ", "env": "W_TOKEN"},
        {"type": "query", "name": "key", "env": "W_QUERY"},
        {"type": "cookie", "name": "sid", "env": "W_COOKIE"},
        {"type": "basic", "env": "W_BASIC", "optional": True},
    ]
    return package_of(tmp_path_factory, TOOLS, auth=auth)


@pytest.fixture(scope="module")
def oauth(tmp_path_factory):
    auth = {"type": "oauth2", "env": "W_CLIENT", "token_url": "/token", "scopes": ["a"]}
    return package_of(tmp_path_factory, TOOLS, auth=auth)


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    for name, secret in (SECRETS | {"W_CLIENT": "app:client-secret"}).items():
        monkeypatch.setenv(name, secret + "\n")


def tokens(lifetime=3600):
    issued = (f"access-token-{n}" for n in range(99))
    return lambda request: Reply(
        {"access_token": next(issued), "expires_in": lifetime}
        if request.path == "/token"
        else {"seen": request.headers["authorization"]}
    )


def test_all_credentials_are_sent_together(tools, api):
    tools.view(principal="ann", auth={"W_BASIC": lambda: ("ann", "pass:word")}).call(
        "read"
    )
    (request,) = api.requests
    assert request.headers["x-key"] == "token t0ken-0123456789"
    assert request.headers["cookie"] == "sid=c00kie-value"
    assert request.headers["authorization"] == "Basic YW5uOnBhc3M6d29yZA=="
    assert request.query == [("key", KEY)]


@pytest.mark.parametrize(
    "auth", ["hunter2", {"W_TOKEN": None}, {"W_TOKEN": "hunter2\nx"}, {"OTHER": "a"}]
)
def test_a_faulty_credential_raises_without_showing_it(package, api, auth):
    with pytest.raises(package.ConfigurationError, match="W_TOKEN") as raised:
        package.Tools(base_url=api.url, auth=auth)
    assert "hunter2" not in str(raised.value)


def test_a_callable_that_raises_is_a_failure(tools, api):
    view = tools.view(principal="ann", auth={"W_TOKEN": lambda: int("hunter2")})
    result = view.call("read")
    assert result["error"]["code"] == "unauthorized"
    assert "hunter2" not in str(result)
    assert not api.requests


def test_an_argument_cannot_supply_a_credential(tools, api):
    assert "key" in faults(tools.call("read", {"filter": {"key": "another"}}))
    assert not api.requests


@pytest.mark.parametrize("status", [200, 400])
@pytest.mark.parametrize(
    "echo",
    [
        *(KEY, quote(KEY, safe=""), KEY[:20], KEY[-20:], "x" * 285 + KEY),
        base64.b64encode(f"u:{KEY}".encode()).decode(),
    ],
    ids=range(6),
)
def test_an_echoed_secret_is_redacted(package, api, caplog, status, echo):
    caplog.set_level(logging.DEBUG)
    api.queue(Reply({"message": f"Bad {echo}", echo: 1}, status, {"x-echo": echo}))
    with httpx2.Client() as client:  # one that logs each URL
        result = str(package.Tools(base_url=api.url, http_client=client).call("read"))
    assert "Bad" in result
    assert "HTTP Request" in caplog.text
    for fragment in ("k3y/01", "k3y%2F", "abcdefghij", echo[-20:-8]):
        assert fragment not in result + caplog.text


def test_a_sensitive_value_in_the_url_stays_out_of_the_log(generate, api, caplog):
    caplog.set_level(logging.INFO)
    spec = one_operation(parameters=[parameter("pin")])
    tool = read_tool(inputs={"pin": {"sensitive": True}})
    with httpx2.Client() as client:
        tools = generate(spec, {"t": tool}).Tools(base_url=api.url, http_client=client)
        assert tools.t(pin="x91")["ok"]
    assert api.requests[0].query == [("pin", "x91")]
    assert "HTTP Request" in caplog.text
    assert "x91" not in caplog.text


def test_credentials_follow_a_redirect_only_within_the_origin(tools, api):
    with Api() as other:
        api.queue(
            lambda r: Reply({}, 301, {"location": r.target.replace("read", "moved")}),
            lambda r: Reply({}, 302, {"location": other.url + r.target + "&sig=1"}),
        )
        other.queue(Reply({}, 302, {"location": "/again"}), Reply({"n": 1}))
        assert tools.call("read")["data"] == {"n": 1}
    assert api.requests[1].query == [("key", KEY)]
    assert api.requests[1].headers["x-key"]
    assert [r.target for r in other.requests] == ["/moved/things?sig=1", "/again"]
    assert not any(r.headers["x-key"] or r.headers["cookie"] for r in other.requests)


def test_a_cookie_from_the_api_is_never_sent_back(tools, api):
    api.queue(Reply(headers={"set-cookie": "user=ann; Path=/"}))
    tools.call("read")
    tools.call("read")
    assert api.requests[1].headers["cookie"] == "sid=c00kie-value"


def test_concurrent_calls_share_one_oauth2_token(oauth, api):
    async def run():
        async with oauth.AsyncTools(base_url=api.url) as tools:
            return await asyncio.gather(*(tools.call("read") for _ in range(10)))

    api.default = tokens()
    assert all(r["data"] == {"seen": "Bearer [redacted]"} for r in asyncio.run(run()))
    first, *calls = api.requests
    assert first.form == [("grant_type", "client_credentials"), ("scope", "a")]
    assert [r.headers["authorization"] for r in calls] == ["Bearer access-token-0"] * 10


def test_a_refused_or_expired_token_is_renewed(oauth, api):
    api.default = tokens()
    api.queue(api.default, Reply({}, 401))
    with oauth.Tools(base_url=api.url, approver=lambda _: True) as tools:
        assert tools.call("write")["ok"]
    assert [r.path for r in api.requests] == ["/token", "/write/"] * 2

    api.default = tokens(lifetime=0)
    with oauth.Tools(base_url=api.url) as tools:
        tools.call("read")
        tools.call("read")
    assert (
        len({r.headers["authorization"] for r in api.requests[4:] if not r.body}) == 2
    )


def test_a_refused_oauth2_client_tries_the_form_then_fails(oauth, api):
    api.default = Reply({"error_description": "client-secret is wrong"}, 400)
    with oauth.Tools(base_url=api.url) as tools:
        error = tools.call("read")["error"]
    assert error["code"] == "unauthorized"
    assert error["message"].endswith("[redacted] is wrong")
    assert ("client_id", "app") in api.requests[1].form


@pytest.mark.parametrize("auth", [None, {}, {"W_TOKEN": None}, dict, lambda: None])
def test_a_user_with_no_secret_does_not_get_the_services(package, api, auth):
    with package.Tools(base_url=api.url, per_user=True) as tools:
        try:
            result = tools.view(auth=auth, principal="ann").call("read")
            message = result["error"]["message"]
        except package.ConfigurationError as error:
            message = str(error)
    assert "W_TOKEN" in message
    assert not api.requests


def test_the_manuals_aws_recipe_signs_what_is_sent(
    generate, api, monkeypatch, tmp_path
):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "AKIDEXAMPLE")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "an-example-secret")
    monkeypatch.setenv("AWS_SESSION_TOKEN", "an-example-session")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    manual = (ROOT / "docs" / "credentials.md").read_text("utf-8")
    code = manual.partition("## AWS")[2].split("```")[1].removeprefix("python")
    (tmp_path / "recipe.py").write_text(code)
    recipe = runpy.run_path(tmp_path / "recipe.py")
    parameters = [parameter("name", "path"), parameter("q")]
    spec = one_operation("POST /{name}", parameters=parameters, body=obj(text="string"))
    package = generate(spec, {"send": write_tool()}, auth={"type": "none"})
    with httpx2.Client(auth=recipe["SigV4"]("execute-api", "eu-west-1")) as client:
        options = {"http_client": client, "approver": lambda _: True}
        tools = package.Tools(base_url=api.url, **options)
        assert tools.send(name="a b", q="x y/é", text="é")["ok"]

    (sent,) = api.requests
    names, signature = re.search(
        r"SignedHeaders=(\S+), Signature=(\w+)", sent.headers["authorization"]
    ).groups()
    assert {"host", "x-amz-security-token", "idempotency-key"} <= set(names.split(";"))
    headers = {name: sent.headers[name] for name in names.split(";")}
    arrived = AWSRequest(
        sent.method, api.url + sent.path, headers, sent.body, dict(sent.query)
    )
    arrived.context["timestamp"] = headers["x-amz-date"]
    server = SigV4Auth(Session().get_credentials(), "execute-api", "eu-west-1")
    to_sign = server.string_to_sign(arrived, server.canonical_request(arrived))
    assert server.signature(to_sign, arrived) == signature
