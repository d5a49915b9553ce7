"""One MCP server for many users, through real clients over HTTP."""

import base64
import hashlib
import hmac
import json
import time

import httpx2
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from mcp import MCPError

from tests.integrations.mcp_support import (
    REVISIONS,
    YES,
    Person,
    connect,
    http_server,
    outcome,
    run_command,
)
from tests.integrations.support import adapter
from tests.integrations.users import (
    AUDIENCE,
    ISSUER,
    JWT_FLAGS,
    KEY,
    bearer,
    claims_of,
    hosted,
    pem,
    signed_in,
    token,
)
from tests.support.api import Api, Reply
from tests.support.packages import (
    generate_package,
    obj,
    one_operation,
    read_tool,
    write_tool,
)
from toolcharter_runtime.integrations.mcp.keys import KeyFile
from toolcharter_runtime.integrations.mcp.tokens import JwtCallers

pytestmark = pytest.mark.anyio
both_revisions = pytest.mark.parametrize("mode", REVISIONS.values())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("users")


@pytest.fixture(scope="module")
def accounts(folder):
    own = {"text": None, "account": {"context": "account"}}
    tools = {
        "look": read_tool(inputs=own),
        # Neither has context, so only the principal tells two users' calls apart.
        "post": write_tool(
            inputs={"text": None}, approval="never", limit={"calls": 99, "per": "1h"}
        ),
        "pay": write_tool(inputs={"text": None}),
    }
    spec = one_operation("POST /things", body=obj(text="string", account="string"))
    return generate_package(folder, spec, tools, auth={"type": "bearer", "env": "KEY"})


@pytest.fixture(scope="module")
def served(accounts, folder):
    """The command line, with keys from an issuer. Gives URL, API and operator."""
    public = jwt.algorithms.RSAAlgorithm.to_jwk(KEY.public_key(), as_dict=True)
    secret = {"kty": "oct", "kid": "shared", "k": "c2VjcmV0" * 8}
    with Api() as api, Api() as issuer:
        api.default = lambda _: Reply({"number": len(api.requests)})
        issuer.default = Reply({"keys": [public | {"kid": "k1"}, secret]})
        ledger = str(folder / "served.db")
        with (
            http_server(
                {"PYTHONPATH": str(folder / "out"), "KEY": "the-service-key"},
                *(*JWT_FLAGS, "--jwks-url", issuer.url, "--require-scope", "tools"),
                *("--context-claim", "account=shop.account"),
                *("--base-url", api.url, "--ledger", ledger),
                package="demo_tools",
            ) as url,
            accounts.Tools(per_user=True, ledger=ledger) as tools,
        ):
            yield url, api, tools.operator


@pytest.fixture(params=["jwt", "view_for"])
async def shared(request, accounts, api):
    """Gives URL, API, operator, and a function from a user to their headers."""
    if request.param == "jwt":
        yield *request.getfixturevalue("served"), lambda user: bearer(token(user))
        return
    api.default = lambda _: Reply({"number": len(api.requests)})
    async with accounts.AsyncTools(base_url=api.url, per_user=True) as tools:

        async def view_for(ctx):
            user = ctx.request.headers["x-user"]
            context = {"account": f"acct_{user}"}
            return tools.view(principal=user, context=context, auth="the-service-key")

        server = adapter(tools, "mcp").create_server(tools, view_for=view_for)
        async with hosted(server.streamable_http_app()) as url:
            yield url, api, tools.operator, lambda user: {"x-user": user}


@both_revisions
async def test_two_users_neither_see_nor_replay_each_others_calls(mode, shared):
    url, api, operator, headers = shared
    given = {"text": mode}
    async with (
        signed_in(url, mode, headers("ana")) as ana,
        signed_in(url, mode, headers("bo")) as bo,
    ):
        replies = [await user.call_tool("post", given) for user in (ana, bo, ana, bo)]
        for user in (ana, bo):
            await user.call_tool("look", given)
    assert list(map(outcome, replies)) == ["ok", "ok", "replayed", "replayed"]
    first, second, *again = (reply.structured_content["data"] for reply in replies)
    assert (first != second, again) == (True, [first, second])
    assert [r.json["account"] for r in api.requests[-2:]] == ["acct_ana", "acct_bo"]
    sent = {request.headers["authorization"] for request in api.requests}
    assert sent == {"Bearer the-service-key"}
    written = operator.trace(tool="post", outcome="ok")
    assert [r["principal"] for r in written if r["arguments"] == given] == ["ana", "bo"]


@both_revisions
async def test_a_yes_covers_only_the_call_of_whoever_gave_it(mode, shared):
    url, api, operator, headers = shared
    given, before = {"text": mode}, len(api.requests)
    async with (
        signed_in(url, mode, headers("ana")) as ana,
        signed_in(url, mode, headers("bo"), Person(YES)) as bo,
    ):
        replies = [await user.call_tool("pay", given) for user in (ana, bo, ana)]
    assert list(map(outcome, replies)) == [
        "approval_required",
        "ok",
        "approval_required",
    ]
    assert len(api.requests) == before + 1
    assert operator.trace(tool="pay", outcome="ok")[-1]["approved_by"] == "mcp:bo"


async def test_a_prompt_cannot_be_answered_by_another_user(shared):
    url, api, operator, headers = shared
    given, before = {"text": "prompt"}, len(api.requests)

    async def call(client, state=None):
        return await client.session.call_tool(
            "pay",
            given,
            request_state=state,
            input_responses=state and {"approval": YES},
            allow_input_required=True,
        )

    async with (
        signed_in(url, "auto", headers("ana"), Person()) as ana,
        signed_in(url, "auto", headers("bo"), Person()) as bo,
    ):
        state = (await call(ana)).request_state
        with pytest.raises(MCPError, match="requestState"):
            await call(bo, state)
        assert (operator.approvals(state="approved"), len(api.requests)) == ([], before)
        assert outcome(await call(ana, state)) == "ok"


def post(url, text, **headers):
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}}
    hello["clientInfo"] = {"name": "test", "version": "1"}
    message = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}
    headers |= {"accept": "application/json, text/event-stream"}
    headers |= bearer(text) if text else {}
    return httpx2.post(url, json=message, headers=headers, trust_env=False, timeout=60)


def test_a_session_and_its_prompts_belong_to_one_user(served):
    session = {
        "mcp-session-id": post(served[0], token("ana")).headers["mcp-session-id"]
    }
    assert post(served[0], token("bo"), **session).status_code == 404


def signed_with_the_public_key():
    def part(content):
        return base64.urlsafe_b64encode(content).rstrip(b"=")

    header = {"alg": "HS256", "typ": "JWT", "kid": "k1"}
    body = b".".join(part(json.dumps(x).encode()) for x in (header, claims_of("ana")))
    return (body + b"." + part(hmac.digest(pem(KEY), body, hashlib.sha256))).decode()


def test_only_a_sound_token_is_admitted(served):
    url = served[0]
    unsound = {
        "absent": None,
        "not a JWT": "a.b.c",
        "unsigned": token("ana", None, "none"),
        "public key as secret": signed_with_the_public_key(),
        "published secret": token("ana", b"secret" * 8, "HS256", "shared"),
        "other key": token("ana", ec.generate_private_key(ec.SECP256R1()), "ES256"),
        "unknown key": token("ana", kid="k2"),
        "changed": token("ana").rpartition(".")[0] + "." + token("bo").split(".")[2],
        "issuer": token("ana", iss=ISSUER + ".other"),
        "audience": token("ana", aud="https://other.test"),
        "no audience": token("ana", aud=None),
        "expired": token("ana", exp=int(time.time()) - 5),
        "endless": token("ana", exp=None),
        "early": token("ana", nbf=int(time.time()) + 3600),
        "nobody": token("ana", sub=None),
        "empty name": token(""),
        "no context": token("ana", shop={}),
    }
    statuses = {name: post(url, text).status_code for name, text in unsound.items()}
    assert statuses == dict.fromkeys(unsound, 401)
    assert post(url, token("ana", scope="other")).status_code == 403
    assert post(url, token("ana", aud=["a", AUDIENCE])).status_code == 200
    assert post(url, token("ana"), host="other.test").status_code == 421


def test_a_refusal_leads_a_client_to_the_issuer(served):
    url = served[0]
    challenge = post(url, None).headers["www-authenticate"]
    address = challenge.partition('resource_metadata="')[2].partition('"')[0]
    metadata = httpx2.get(address, trust_env=False, timeout=60).json()
    assert (metadata["resource"], metadata["authorization_servers"]) == (url, [ISSUER])


@pytest.mark.parametrize(
    ("key", "algorithm"),
    [
        (KEY, "PS256"),
        (ec.generate_private_key(ec.SECP256R1()), "ES256"),
        (ed25519.Ed25519PrivateKey.generate(), "EdDSA"),
    ],
)
@pytest.mark.parametrize("form", ["pem", "jwks"])
async def test_a_key_file(key, algorithm, form, accounts, tmp_path):
    public = jwt.get_algorithm_by_name(algorithm).to_jwk(key.public_key(), as_dict=True)
    path = tmp_path / "key"
    path.write_bytes(
        pem(key) if form == "pem" else json.dumps({"keys": [public]}).encode()
    )
    callers = JwtCallers(None, KeyFile(path), ISSUER, AUDIENCE, "sub", {})
    assert (await callers.verify_token(token("ana", key, algorithm))).subject == "ana"
    assert await callers.verify_token(signed_with_the_public_key()) is None


CLAIM = "--context-claim", "account=sub"
SOUND = *JWT_FLAGS, "--jwt-key", "key.pem", *CLAIM


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (JWT_FLAGS, "--jwks-url or --jwt-key"),
        (CLAIM, "give --jwt-issuer"),
        ((*JWT_FLAGS, "--jwt-key", "key.pem"), "--context-claim account=CLAIM"),
        ((*JWT_FLAGS, "--jwt-key", "gone.pem", *CLAIM), "gone.pem cannot be read"),
        ((*JWT_FLAGS, "--jwt-key", "secret", *CLAIM), "holds no RSA"),
        ((*JWT_FLAGS, "--jwks-url", "http://login.test/keys", *CLAIM), "https URL"),
        ((*SOUND, "--principal", "ana"), "Drop --principal"),
        ((*SOUND, "--context", "account=a"), "both --context and --context-claim"),
        ((*SOUND, "--context-claim", "sub"), "NAME=CLAIM"),
        ((*SOUND, "--jwt-issuer", "login"), "--jwt-issuer must be"),
    ],
)
def test_mistakes_are_explained(flags, said, accounts, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KEY", "the-service-key")
    (tmp_path / "key.pem").write_bytes(pem(KEY))
    (tmp_path / "secret").write_text("a shared secret")
    assert run_command(accounts, "mcp", "--http", "--port", "0", *flags) == 2
    assert said in " ".join(capsys.readouterr().err.split())


def fails(tools):
    raise KeyError("the-callers-token")


@both_revisions
@pytest.mark.parametrize(
    "view",
    [
        lambda tools: None,
        fails,
        lambda tools: tools,
        lambda tools: tools.view(principal=None, scope="a"),
        lambda tools: tools.view(principal=""),
        lambda tools: "ana",
    ],
)
async def test_an_unknown_caller_never_acts_as_the_service(
    mode, view, accounts, api, caplog
):
    own = {"auth": "key", "principal": "service", "context": {"account": "all"}}
    with accounts.Tools(base_url=api.url, **own) as tools:
        async with connect(tools, mode=mode, view_for=lambda _: view(tools)) as client:
            with pytest.raises(MCPError, match="does not know who is calling"):
                await client.list_tools()
            with pytest.raises(MCPError, match="does not know who is calling"):
                await client.call_tool("post", {"text": "a"})
    assert (api.requests, "the-callers-token" in caplog.text) == ([], False)


async def test_each_caller_gets_the_tools_of_their_view(accounts, api):
    with accounts.Tools(base_url=api.url, per_user=True) as tools:
        view = tools.view(principal="ana", auth="hers", only=["post"])
        async with connect(tools, view_for=lambda _: view) as client:
            assert [tool.name for tool in (await client.list_tools()).tools] == ["post"]
            with pytest.raises(MCPError, match="pay"):
                await client.call_tool("pay", {})
            assert outcome(await client.call_tool("post", {})) == "ok"
    assert api.requests[0].headers["authorization"] == "Bearer hers"
