"""Where tokens come from, and refresh tokens that change."""

import asyncio
import base64
import itertools
import logging
import threading
import uuid

import pytest

from tests.support.api import Api, Reply
from tests.support.packages import one_operation, read_tool, write_tool
from tests.wire.building import package_of, tool
from toolcharter_runtime.contract.token_urls import following

TOOLS = {
    "read": tool(),
    "write": tool("POST /", write_tool()),
    "careful": tool("POST /", write_tool(errors={"401": {"effect": "unknown"}})),
}
APPROVED = {"approver": lambda _: True}
AUDIENCE = "https://orders.example"
ANONYMOUS = pytest.mark.filterwarnings("ignore:.*principal")


@pytest.fixture(scope="module")
def production():
    with Api() as server:
        yield server


@pytest.fixture(scope="module")
def package(tmp_path_factory, production):
    auth = {
        "type": "oauth2",
        "token_url": f"{production.url}/oauth/token",
        "audience": AUDIENCE,
    }
    return package_of(
        tmp_path_factory, TOOLS, auth=auth, base_url=f"{production.url}/v1"
    )


@pytest.fixture(scope="module")
def refreshing(tmp_path_factory):
    auth = {"type": "oauth2", "token_url": "/token", "grant": "refresh_token"}
    return package_of(tmp_path_factory, TOOLS, auth=auth)


class Issuer:
    """Takes each refresh token once, and echoes its secrets in every other reply."""

    def __init__(self, lifetime=3600):
        self.first = self.valid = f"refresh-{uuid.uuid4()}"
        self.lifetime, self.serial = lifetime, itertools.count()

    def __call__(self, request):
        if not request.path.endswith("/token"):
            return Reply({"seen": [request.headers["authorization"], self.valid]})
        if dict(request.form).get("refresh_token", self.valid) != self.valid:
            return Reply({"error": "invalid_grant"}, 400)
        self.valid = f"{uuid.uuid4()}"
        token = f"access-token-{next(self.serial)}"
        return Reply(
            {
                "access_token": token,
                "refresh_token": self.valid,
                "expires_in": self.lifetime,
            }
        )


def paths(server):
    return [request.path for request in server.requests]


def test_a_sandboxs_secret_stays_out_of_production(package, production, api):
    api.default = Issuer()
    with package.Tools(base_url=f"{api.url}/v1", auth="app:s3cret") as tools:
        assert tools.call("read")["ok"]
    assert paths(api) == ["/oauth/token", "/v1/read/things"]
    assert ("audience", AUDIENCE) in api.requests[0].form
    assert not production.requests


@pytest.mark.parametrize("by", ["argument", "environment"])
def test_the_host_names_the_token_url(package, api, monkeypatch, by):
    with Api() as issuer:
        issuer.default, options = Issuer(), {}
        monkeypatch.setenv("DEMO_TOOLS_TOKEN_URL", f"{issuer.url}/environment/token")
        if by == "argument":
            options["token_url"] = f"{issuer.url}/argument/token"
        with package.Tools(base_url=api.url, auth="app:s3cret", **options) as tools:
            assert tools.call("read")["ok"]
    assert paths(issuer) == [f"/{by}/token"]
    with pytest.raises(package.ConfigurationError, match="token_url"):
        package.Tools(base_url=api.url, auth="app:s3cret", token_url="example.com")


def test_a_separate_auth_server_is_kept_and_named(generate, api, caplog):
    with Api() as issuer:
        issuer.default = Issuer()
        flows = {"authorizationCode": {"tokenUrl": f"{issuer.url}/token"}}
        spec = one_operation(security=[{"user": ["a"]}])
        spec["components"]["securitySchemes"] = {
            "user": {"type": "oauth2", "flows": flows}
        }
        auth = {"type": "oauth2", "grant": "refresh_token"}
        package = generate(spec, {"read": read_tool()}, auth=auth)
        secret = ("public-app", "", issuer.default.first)
        with package.Tools(base_url=api.url, auth=secret, principal="ann") as tools:
            assert tools.call("read")["ok"]
    (request,) = issuer.requests
    assert "authorization" not in request.headers
    assert dict(request.form) == {
        "grant_type": "refresh_token",
        "refresh_token": secret[2],
        "client_id": "public-app",
    }
    assert f"tokens still come from {issuer.url}" in caplog.text
    assert "Pass on_refresh=" in caplog.text


@pytest.mark.parametrize(
    ("token_url", "base_url", "expected"),
    [
        (
            "https://a.example/v1/token",
            "https://b.example/x",
            "https://b.example/x/token",
        ),
        (
            "https://A.example:443/token",
            "https://b.example/x/v1",
            "https://b.example/x/token",
        ),
        (
            "https://a.example/v10/token",
            "https://b.example/v2",
            "https://b.example/v10/token",
        ),
        (
            "https://a.example/v1/token",
            "https://a.example/v2",
            "https://a.example/v1/token",
        ),
        ("https://auth.example/token", "https://b.example", None),
        ("/token", "https://b.example", None),
    ],
)
def test_a_token_url_moves_with_the_api(token_url, base_url, expected):
    assert following(token_url, ["https://a.example/v1"], base_url) == expected


@pytest.mark.parametrize(
    ("basic", "form", "real"),
    [
        ("invalid_scope", "invalid_client", "invalid_scope"),
        ("access_denied", "invalid_request", "access_denied"),
        ("invalid_client", "invalid_scope", "invalid_scope"),
    ],
)
def test_the_real_error_is_reported(package, api, basic, form, real):
    api.queue(Reply({"error": basic}, 400), Reply({"error": form}, 401))
    with package.Tools(base_url=api.url, auth="app:s3cret") as tools:
        assert tools.call("read")["error"]["message"].endswith(real)


@pytest.mark.parametrize(("name", "sent"), [("write", 2), ("careful", 1)])
def test_a_401_is_retried_only_if_it_had_no_effect(package, api, name, sent):
    api.default = Issuer()
    api.queue(api.default, Reply({}, 401))
    with package.Tools(base_url=api.url, auth="app:s3cret", **APPROVED) as tools:
        assert tools.call(name)["ok"] == (sent == 2)
    assert paths(api).count(f"/{name}/") == sent


def test_a_401_after_a_writes_redirect_does_not_send_it_again(package, api):
    api.default = Issuer()
    api.queue(api.default, Reply({}, 303, {"location": "/done"}), Reply({}, 401))
    with package.Tools(base_url=api.url, auth="app:s3cret", **APPROVED) as tools:
        assert tools.call("write")["error"]["effect"] == "unknown"
    assert paths(api).count("/write/") == 1


@ANONYMOUS
@pytest.mark.parametrize("reads_back", [False, True])
def test_a_rotated_token_is_handed_back_and_is_the_same_caller(
    refreshing, api, caplog, reads_back
):
    caplog.set_level(logging.DEBUG)
    api.default = issuer = Issuer(lifetime=0)
    stored, records = [issuer.first], []
    auth = (
        (lambda: ("app", "s3cret", stored[-1]))
        if reads_back
        else f"app:s3cret:{issuer.first}"
    )
    options = {"on_refresh": stored.append, "on_record": records.append, **APPROVED}
    with refreshing.Tools(base_url=api.url, auth=auth, **options) as tools:
        results = [tools.call("write"), tools.call("write")]
    assert [result.get("replayed", False) for result in results] == [False, True]
    assert results[0]["data"] == {"seen": ["Bearer [redacted]", "[redacted]"]}
    assert stored[-1] == issuer.valid
    assert len(stored) - 1 == paths(api).count("/token") > 1
    assert not any(token in f"{results}{records}{caplog.text}" for token in stored)
    assert (
        api.requests[0].headers["authorization"]
        == f"Basic {base64.b64encode(b'app:s3cret').decode()}"
    )


@ANONYMOUS
def test_two_users_of_one_oauth2_client_are_two_callers(refreshing, api):
    api.default = lambda _: Reply({"access_token": "access-token"})
    with refreshing.Tools(base_url=api.url, per_user=True, **APPROVED) as tools:
        for user in ("ann", "bob"):
            assert "replayed" not in tools.view(auth=("app", "", user * 9)).call(
                "write"
            )
    assert paths(api).count("/write/") == 2


def test_many_threads_and_clients_refresh_once(refreshing, api):
    api.default = issuer = Issuer()
    stored, results = [], []
    options = {"auth": ("app", "s3cret", issuer.first), "principal": "ann"}

    def read():
        with refreshing.Tools(
            base_url=api.url, on_refresh=stored.append, **options
        ) as tools:
            results.append(tools.call("read")["ok"])

    threads = [threading.Thread(target=read) for _ in range(6)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert (results, stored) == ([True] * 6, [issuer.valid])
    assert paths(api).count("/token") == 1


def test_a_token_that_could_not_be_stored_is_offered_again(refreshing, api, caplog):
    api.default = issuer = Issuer()
    offered = []

    def store(token):
        offered.append(token)
        if len(offered) == 1:
            raise OSError(token)

    options = {"auth": ("app", "s3cret", issuer.first), "principal": "ann"}
    with refreshing.Tools(base_url=api.url, on_refresh=store, **options) as tools:
        assert all(tools.call("read")["ok"] for _ in range(3))
    assert offered == [issuer.valid] * 2
    assert "OSError" in caplog.text
    assert issuer.valid not in caplog.text


def test_a_cancelled_call_does_not_lose_the_new_token(refreshing, api):
    issuer, asked, answer = Issuer(), threading.Event(), threading.Event()
    api.default = lambda request: (asked.set(), answer.wait(20), issuer(request))[-1]
    options = {"auth": ("app", "s3cret", issuer.first), "principal": "ann"}

    async def run():
        stored = asyncio.Queue()
        async with refreshing.AsyncTools(
            base_url=api.url, on_refresh=stored.put, **options
        ) as tools:
            call = asyncio.ensure_future(tools.call("read"))
            await asyncio.to_thread(asked.wait, 20)
            call.cancel()
            await asyncio.wait([call])
            answer.set()
            return await asyncio.wait_for(stored.get(), 20)

    assert asyncio.run(run()) == issuer.valid


def test_a_revoked_refresh_token_asks_for_a_new_sign_in(refreshing, api):
    api.default = Issuer()
    with refreshing.Tools(
        base_url=api.url, auth="app:s3cret:revoked", principal="a"
    ) as tools:
        error = tools.call("read")["error"]
    assert (error["code"], len(api.requests)) == ("unauthorized", 1)
    assert "sign in again" in error["hint"]
    with pytest.raises(refreshing.ConfigurationError, match="refresh_token"):
        refreshing.Tools(base_url=api.url, auth="app:s3cret")


def test_a_refresh_token_without_its_grant_names_the_missing_key(package):
    with pytest.raises(package.ConfigurationError, match="grant: refresh_token"):
        package.Tools(auth=("id", "secret", "refresh"))
