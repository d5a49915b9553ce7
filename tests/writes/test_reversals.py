"""Undo, reconcile and replays act on the right record of the right tenant."""

import copy
import time

import pytest

from tests.support.api import HANG_UP, Reply
from tests.support.packages import generate_package, obj, one_operation, parameter
from tests.writes.bank import both_clients, code, sqlite_only
from tests.writes.store import free, operation

ID = obj(id="string")
TENANT = [parameter("X-Tenant", "header")]
MONEY = obj(["account", "amount"], account="string", amount="integer")
SENDING = obj(
    to="string",
    dry_run="boolean",
    version="string",
    notify={"type": "boolean", "default": True},
    options=obj(speed={"type": "string", "default": "slow"}),
)
RETURN = obj(
    value="number",
    refund=obj(amount="integer"),
    line_items={"type": "array", "items": ID},
)
NOTES = obj(data={"type": "array", "items": obj(id="string", ref="string")})
SPEC = one_operation() | {"paths": {}}
for method, path, name, *rest in [
    ("post", "/notes", "add", ID, obj(text="string", ref="string"), TENANT),
    ("get", "/notes", "list", NOTES, None, TENANT),
    ("delete", "/notes/{id}", "remove", ID, None, TENANT),
    ("delete", "/notes", "clear", ID, None, TENANT),
    ("post", "/me/keys", "addKey", ID, obj(text="string")),
    ("delete", "/me/keys", "clearKeys", ID),
    ("delete", "/me/keys/{id}", "removeKey", ID),
    ("put", "/tickets/{id}", "assign", ID, obj(owner="string")),
    ("post", "/orders/{id}/hold", "hold", ID),
    ("post", "/orders/{id}/release", "release", ID, obj(["why"], why="string")),
    ("get", "/orders/{id}", "quote", ID),
    ("post", "/credits", "credit", ID, MONEY),
    ("post", "/debits", "debit", ID, MONEY),
    ("post", "/charges", "charge", ID, obj(["amount"], amount="integer")),
    ("post", "/charges/{id}/refund", "refund", ID, obj(amount="integer")),
    ("post", "/charges/{id}/return", "giveBack", ID, RETURN),
    ("post", "/users/{user}/notes", "jot", ID),
    ("delete", "/users/{user}/notes/{id}", "unjot", ID),
    ("post", "/messages", "send", ID, SENDING),
    ("patch", "/messages", "edit", ID, SENDING),
]:
    SPEC["paths"].setdefault(path, {})[method] = operation(name, path, *rest)

HIDDEN = {"X-Tenant": {"context": "tenant", "sensitive": True}}
BY_ID = {"id": "response.id"}
FROZEN = {"id": "args.account", "why": "'undo-' + args.account"}
OWN = {"user": {"value": "principal"}}
CONFIRM = {
    "operation": "list",
    "happened": "response.data.exists(n, n.ref == key)",
    "absent_after": "5m",
}
TOOLS = {
    "add": free(
        "add",
        inputs={"text": None},
        reversible={"by": "remove", "with": BY_ID},
        idempotency={"field": "ref", "confirm": CONFIRM},
    ),
    "remove": free("remove", inputs={"id": None}),
    "clear": free("clear", inputs={}),
    "add_key": free("addKey", reversible={"by": "remove_key", "with": BY_ID}),
    "remove_key": free("removeKey"),
    "clear_keys": free("clearKeys"),
    "assign": free("assign", inputs={"id": None, "owner": {"context": "tenant"}}),
    "hold": free(
        "hold", reversible={"by": "release", "with": {"id": "args.id", "why": "'undo'"}}
    ),
    "release": free("release"),
    "quote": {"operation": "quote", "level": "prepare", "output": "all"}
    | {"does": "Returns a quote.", "not_for": "Changing anything."},
    "hold_quoted": free(
        "hold",
        reversible={"by": "release_quoted", "with": {"id": "args.id", "why": "'undo'"}},
    ),
    "release_quoted": free("release", after={"tool": "quote", "same": ["id"]}),
    "freeze": free("credit", reversible={"by": "thaw", "with": FROZEN}),
    "thaw": free("release"),
    "credit": free("credit", reversible={"by": "debit"}),
    "debit": free("debit"),
    "charge": free("charge", reversible={"by": "refund", "with": BY_ID}),
    "refund": free("refund"),
    "sell": free("charge", reversible={"by": "give_back", "with": BY_ID}),
    "give_back": free("giveBack"),
    "jot": free("jot", inputs=OWN, reversible={"by": "unjot", "with": BY_ID}),
    "unjot": free("unjot", inputs=OWN | {"id": None}),
    "send": free("send"),
    "edit": free("edit"),
}


def package(folder, tools):
    settings = {
        "toolcharter": 2,
        "auth": {"type": "bearer", "env": "BANK_TOKEN"},
        "integrations": ["postgres"],
        "max_tools": 30,
    }
    if "add" in tools:
        settings["defaults"] = {"inputs": HIDDEN}
    return generate_package(folder, SPEC, copy.deepcopy(tools), **settings)


class Notes:
    """Each tenant numbers its own notes, and reuses the number of a deleted one."""

    def __init__(self):
        self.of, self.lose_reply, self.read_fault = {"acme": [], "globex": []}, 0, None

    def __call__(self, request):
        if not request.path.startswith("/notes"):
            return Reply({"id": "1"})
        notes = self.of[request.headers["x-tenant"]]
        if request.method == "GET":
            return self.read_fault or Reply({"data": list(notes)})
        if request.method == "DELETE":
            notes[:] = [
                n for n in notes if not f"/notes/{n['id']}".startswith(request.path)
            ]
            return Reply({"id": "1"})
        notes.append({"id": str(len(notes) + 1), **request.json})
        self.lose_reply -= 1
        return HANG_UP if self.lose_reply >= 0 else Reply(notes[-1])


@pytest.fixture(scope="module")
def tenanted(tmp_path_factory):
    return package(tmp_path_factory.mktemp("tenanted"), TOOLS)


@pytest.fixture
def notes(api):
    api.default = Notes()
    return api.default


@pytest.fixture
def service(connect, tenanted, notes):
    return connect(tenanted, principal="service", context={"tenant": "globex"})


@pytest.fixture
def acme(service):
    return service.view(principal="ana", context={"tenant": "acme"})


def last(tools):
    return tools.operator.trace()[-1]["operation_id"]


def refusal(tools, operation_id):
    with pytest.raises(LookupError) as raised:
        tools.operator.undo(operation_id)
    assert not tools.operator.can_undo(operation_id)
    assert tools.operator.why_not_undo(operation_id) == str(raised.value)
    return str(raised.value)


@both_clients
def test_undo_needs_the_sensitive_tenant_that_the_write_had(
    service, acme, notes, ledger
):
    service.add(text="theirs")
    acme.add(text="ours")
    made = last(acme)
    assert "view(context={'tenant'" in refusal(service, made)
    assert "acme" not in ledger.dump()
    assert code(service.view(context={"tenant": "acme"}).operator.undo(made)) == "ok"
    assert {name: len(each) for name, each in notes.of.items()} == {
        "acme": 0,
        "globex": 1,
    }


@sqlite_only
def test_reconcile_reads_only_as_the_write_did_and_says_what_it_met(
    service, acme, notes, ledger
):
    notes.lose_reply, notes.read_fault = 1, Reply(status=403)
    lost = acme.add(text="pay")["error"]["operation_id"]
    (unknown,) = acme.operator.unresolved()
    key = {"location": "body", "name": "ref", "value": notes.of["acme"][0]["ref"]}
    assert unknown["idempotency_key"] == key
    report = acme.operator.reconcile_in_detail()[lost]
    assert (report["cause"], report["status"]) == ("read_failed", 403)
    notes.read_fault = Reply({"data": []})
    report = acme.operator.reconcile_in_detail()[lost]
    assert (report["cause"], report["proof_at"] > unknown["time"]) == ("absent", True)
    notes.read_fault = None
    ledger.age(301)
    assert service.operator.reconcile_in_detail()[lost]["cause"] == "other_caller"
    assert acme.operator.reconcile() == {lost: "happened"}
    assert "reply, which was lost" in refusal(acme, lost)


@sqlite_only
def test_reconcile_reads_a_sensitive_value_that_its_view_has(
    tmp_path, connect, notes, ledger
):
    confirm = CONFIRM | {"with": {"X-Tenant": "context.tenant"}}
    add = TOOLS["add"] | {"idempotency": {"field": "ref", "confirm": confirm}}
    made = package(tmp_path, {"add": add, "remove": TOOLS["remove"]})
    acme = connect(made, principal="ana", context={"tenant": "acme"})
    notes.lose_reply, notes.read_fault = 1, Reply(status=403)
    lost = acme.add(text="pay")["error"]["operation_id"]
    notes.read_fault = None
    other = acme.view(context={"tenant": "globex"})
    assert other.operator.reconcile() == {lost: "unknown"}
    assert acme.operator.reconcile() == {lost: "happened"}
    assert "acme" not in ledger.dump()


@sqlite_only
def test_a_repeat_under_another_credential_proves_no_absence(acme, notes, ledger):
    notes.lose_reply, notes.read_fault = 1, Reply({"data": []})
    acme.view(auth="her-own-token").add(text="pay")
    ledger.age(301)
    assert code(acme.add(text="pay")) == "outcome_unknown"


@sqlite_only
def test_undo_needs_the_account_that_the_write_had(service, connect, tenanted, api):
    own = service.view(principal="bo", auth="bo-token-123")
    own.add_key(text="a")
    by_view = last(own)
    separate = connect(tenanted, principal="cy", auth="cy-token-123", per_user=True)
    separate.view(context={"tenant": "acme"}).add_key(text="b")
    by_client = last(own)
    service.view(principal="di").add_key(text="c")
    by_service = last(own)
    assert "own credential" in refusal(service, by_view)
    assert "whoever calls it" in refusal(service, by_client)
    assert "service's client" in refusal(own, by_service)
    renewed = service.view(principal="bo", auth="bo-token-456")
    for tools, made in (
        (renewed, by_view),
        (separate, by_client),
        (service, by_service),
    ):
        assert code(tools.operator.undo(made)) == "ok"
    tokens = [request.headers["authorization"] for request in api.requests]
    assert tokens[3:] == ["Bearer bo-token-456", *tokens[1:3]]


def test_undo_is_refused_once_the_agent_has_reversed_the_write(acme, api, ledger):
    acme.hold(id="1")
    first = last(acme)
    acme.release(id="1", why="The customer paid.")
    assert code(acme.hold(id="1")) == "ok"
    second = last(acme)
    ledger.age(20 * 86400)
    for table in ("operations", "marks"):
        ledger.sql(f"DELETE FROM toolcharter_{table} WHERE expires < {time.time()}")
    assert "has reversed it" in refusal(acme, first)
    assert code(acme.operator.undo(second)) == "ok"
    assert len(api.requests) == 4


@sqlite_only
def test_undoing_one_of_two_equal_credits_leaves_the_other(acme):
    made = []
    for scope in "ab":
        acme.view(scope=scope).credit(account="x", amount=5)
        made.append(last(acme))
    assert code(acme.operator.undo(made[0])) == "ok"
    assert code(acme.view(scope="b").credit(account="x", amount=5)) == "replayed"
    assert code(acme.operator.undo(made[1])) == "ok"


@sqlite_only
def test_an_undo_that_needs_a_prepare_is_not_offered(acme):
    acme.hold_quoted(id="1")
    assert "needs a call of quote" in acme.operator.why_not_undo(last(acme))


@sqlite_only
def test_an_undo_whose_reply_was_lost_is_credited_to_its_sender(acme, api):
    acme.hold(id="1")
    made, operator = last(acme), acme.operator
    api.queue(HANG_UP)
    lost = operator.undo(made, by="bia")["error"]["operation_id"]
    assert lost in operator.why_not_undo(made)
    assert code(operator.undo(made, by="cy")) == "outcome_unknown"
    operator.resolve(lost, happened=True, by="di")
    assert not operator.can_undo(made)
    assert code(operator.undo(made, by="cy")) == "replayed"
    undone = operator.trace()[0]["undone"]
    assert (undone["by"], f"op_{undone['record_id']}") == ("bia", lost)


@both_clients
def test_a_write_confirmed_without_its_id_is_read_again_after_a_delete(acme, notes):
    notes.lose_reply = 1
    assert [code(acme.add(text=text)) for text in "ab"] == ["ok", "ok"]
    acme.remove(id="2")
    again = acme.add(text="a")
    assert (code(again), "reversed" in again["note"]) == ("replayed", False)
    acme.remove(id="1")
    notes.read_fault = Reply(status=403)
    assert "may have reversed" in acme.add(text="a")["note"]
    notes.read_fault = None
    assert [code(acme.add(text="a")) for _ in "12"] == ["ok", "replayed"]
    assert len(notes.of["acme"]) == 1


def test_only_the_same_tenants_write_to_a_url_makes_a_repeat_new(service, acme):
    acme.add(text="a")
    service.clear()
    assert code(acme.add(text="a")) == "replayed"
    acme.view(principal="her colleague").clear()
    assert code(acme.add(text="a")) == "ok"


@sqlite_only
def test_a_personal_url_belongs_to_the_credential(service):
    bo, cy = (service.view(principal=n, auth=f"{n}-token-123") for n in ("bo", "cy"))
    bo.add_key(text="a")
    cy.clear_keys()
    cy.remove_key(id="1")
    assert code(bo.add_key(text="a")) == "replayed"
    bo.view(auth="bo-token-456").clear_keys()
    assert code(bo.add_key(text="a")) == "ok"


@sqlite_only
def test_context_that_a_put_only_stores_is_no_tenant(service, acme):
    codes = [code(tools.assign(id="7")) for tools in (acme, service, acme)]
    assert codes == ["ok"] * 3


@pytest.mark.parametrize("step", range(1, 4))
def test_a_clock_that_steps_back_changes_no_verdict(acme, ledger, step):
    calls = [("hold", {}), ("release", {"why": "Paid."}), ("hold", {}), ("hold", {})]
    codes = []
    for number, (tool, more) in enumerate(calls):
        if number == step:
            ledger.age(-7200)
        codes.append(code(acme.call(tool, {"id": "1"} | more)))
    assert codes == ["ok", "ok", "ok", "replayed"]


@sqlite_only
def test_only_refunds_that_add_up_let_a_charge_be_sent_again(acme):
    acme.charge(amount=5000)
    made = last(acme)
    acme.refund(id="1", amount=1)
    again = acme.charge(amount=5000)
    assert (code(again), "may have reversed" in again["note"]) == ("replayed", True)
    assert acme.operator.can_undo(made)
    acme.refund(id="1", amount=4999)
    assert not acme.operator.can_undo(made)
    assert [code(acme.charge(amount=5000)) for _ in "12"] == ["ok", "replayed"]
    acme.refund(id="1")
    assert code(acme.charge(amount=5000)) == "ok"


SPELLINGS = [{}, {"notify": True}, {"options": {"speed": "slow"}}]


@pytest.mark.parametrize("first", SPELLINGS)
def test_spelling_out_a_default_escapes_no_hold(acme, api, first):
    api.queue(HANG_UP)
    lost = acme.send(to="x", **first)["error"]["operation_id"]
    views = [acme, acme.view(scope="later")]
    repeats = [(tools, each) for tools in views for each in SPELLINGS]
    assert {code(t.send(to="x", **each)) for t, each in repeats} == {"outcome_unknown"}
    acme.operator.resolve(lost, happened=True)
    assert {code(t.send(to="x", **each)) for t, each in repeats} == {"replayed"}
    assert code(acme.send(to="x", notify=False)) == "ok"
    assert code(acme.view(scope="new work").send(to="x", **first)) == "ok"


@sqlite_only
def test_a_default_in_a_patch_is_a_change(acme):
    assert [code(acme.edit(to="x", **each)) for each in SPELLINGS] == ["ok"] * 3


@pytest.fixture
def deploy(tmp_path_factory, connect):
    def deployed(**keys):
        tools = {"send": free("send", **keys)}
        return connect(package(tmp_path_factory.mktemp("version"), tools))

    return deployed


@sqlite_only
def test_renaming_an_extra_input_forgets_nothing_and_moving_it_confuses_nothing(deploy):
    def version(first, second, to):
        extras = {name: {"type": "string"} for name in (first, second)}
        return deploy(extra_inputs=extras, inputs={"to": {"value": f"args.{to}"}})

    assert code(version("payee", "b", "payee").send(payee="x", b="y")) == "ok"
    assert code(version("name", "b", "name").send(name="x", b="y")) == "replayed"
    assert code(version("b", "payee", "payee").send(b="x", payee="y")) == "ok"


@sqlite_only
def test_another_fixed_value_is_another_write_but_another_version_is_not(deploy):
    def send(dry_run, version):
        fixed = {"dry_run": {"fixed": dry_run}, "version": {"fixed": version}}
        return code(deploy(inputs={"to": None} | fixed).send(to="x"))

    assert [send(True, "1"), send(False, "1"), send(False, "2")] == [
        "ok",
        "ok",
        "replayed",
    ]


@sqlite_only
def test_a_computed_reason_is_no_part_of_the_record(acme):
    assert code(acme.freeze(account="a", amount=1)) == "ok"
    assert code(acme.thaw(id="a", why="paid")) == "ok"
    assert code(acme.freeze(account="a", amount=1)) == "ok"


@both_clients
def test_an_undo_that_was_done_in_part_is_replayed_as_such(acme, api):
    api.queue(Reply({"id": "c1"}), Reply({"id": "r1"}, 207))
    acme.charge(amount=5)
    made = last(acme)
    first, again = acme.operator.undo(made), acme.operator.undo(made)
    assert "only part" in first["note"]
    assert again == first | {"replayed": True}


@sqlite_only
@pytest.mark.parametrize(
    "part", [{"value": 0.01}, {"refund": {"amount": 1}}, {"line_items": [{"id": "l"}]}]
)
def test_a_part_by_any_name_does_not_reverse_the_whole(acme, api, part):
    api.default = Reply({"id": "c1"})
    acme.sell(amount=500)
    assert code(acme.give_back(id="c1", **part)) == "ok"
    assert code(acme.sell(amount=500)) == "replayed"
    acme.give_back(id="c1")
    assert code(acme.sell(amount=500)) == "ok"


@sqlite_only
def test_the_principal_in_a_path_is_a_tenant(acme, api):
    api.default = Reply({"id": "1"})
    acme.jot()
    assert code(acme.view(principal="bo").unjot(id="1")) == "ok"
    assert code(acme.jot()) == "replayed"
    acme.unjot(id="1")
    assert code(acme.jot()) == "ok"


@sqlite_only
def test_the_end_of_a_trial_header_is_another_write(deploy):
    def send(**headers):
        return code(deploy(headers=headers).send(to="x"))

    sent = [send(Prefer="dry-run"), send(Via="a"), send(Via="b")]
    assert sent == ["ok", "ok", "replayed"]


@sqlite_only
@pytest.mark.parametrize(("happened", "charges"), [(True, 2), (False, 1)])
def test_a_refund_that_may_not_have_happened_doubles_no_charge(
    acme, api, happened, charges
):
    api.queue(Reply({"id": "1"}), HANG_UP)
    acme.charge(amount=5000)
    lost = acme.refund(id="1")["error"]["operation_id"]
    error = acme.charge(amount=5000)["error"]
    assert (error["effect"], error["operation_id"]) == ("none", lost)
    assert len(api.requests) == 2
    acme.operator.resolve(lost, happened=happened)
    assert acme.charge(amount=5000)["ok"]
    assert [each.path for each in api.requests].count("/charges") == charges


@sqlite_only
@pytest.mark.parametrize(("status", "then"), [(207, "replayed"), (202, "ok")])
def test_a_refund_counts_once_the_api_has_taken_all_of_it(acme, api, status, then):
    api.queue(Reply({"id": "1"}), Reply({"id": "r"}, status))
    acme.charge(amount=5000)
    acme.refund(id="1")
    assert code(acme.charge(amount=5000)) == then


@sqlite_only
def test_a_state_is_set_again_after_a_reversal_that_may_have_happened(acme, api):
    api.queue(Reply({"id": "1"}), HANG_UP)
    acme.hold(id="1")
    assert code(acme.release(id="1", why="Paid.")) == "outcome_unknown"
    assert code(acme.hold(id="1")) == "ok"


@sqlite_only
def test_a_charge_that_is_still_on_record_may_have_been_refunded(
    tmp_path, connect, api
):
    confirm = {"operation": "quote", "with": {"id": "'1'"}}
    confirm["happened"] = "response.id == '1'"
    tools = {name: TOOLS[name] for name in ("charge", "refund")}
    tools["charge"] = tools["charge"] | {"idempotency": {"confirm": confirm}}
    client = connect(package(tmp_path, tools))
    api.default = Reply({"id": "1"})
    api.queue(HANG_UP)
    assert code(client.charge(amount=5)) == code(client.refund(id="1")) == "ok"
    assert "may have reversed" in client.charge(amount=5)["note"]


@sqlite_only
def test_only_the_request_that_a_call_last_led_to_waits(tmp_path, connect, api):
    lookups = {"order": {"operation": "quote", "with": {"id": "args.id"}}}
    approval = {"summary": "Hold {order.id}."}
    tool = free("hold", lookups=lookups, approval=approval)
    client = connect(package(tmp_path, {"hold": tool}))
    other = client.hold(id="2")["error"]["approval_id"]
    for fact in "aba":
        api.default = Reply({"id": fact})
        asked = client.hold(id="1")["error"]["approval_id"]
        assert [each["id"] for each in client.operator.approvals()] == [other, asked]


def test_a_yes_to_a_replaced_request_says_so(tmp_path, connect, api, caplog):
    lookups = {"order": {"operation": "quote", "with": {"id": "args.id"}}}
    tool = free("hold", lookups=lookups, approval={"summary": "Hold {order.id}."})
    client = connect(package(tmp_path, {"hold": tool}))
    api.queue(Reply({"id": "a"}), Reply({"id": "b"}))
    old, new = (client.hold(id="1")["error"]["approval_id"] for _ in range(2))
    client.operator.approve(new)
    assert not caplog.text
    client.operator.approve(old)
    assert f"{old} has been replaced by {new}" in caplog.text


@sqlite_only
@pytest.mark.parametrize(
    ("path", "body", "first", "later", "expected"),
    [
        ("/cards/{id}", None, {"name": "a"}, {"name": "b"}, "ok"),
        ("/cards/{id}", ID, {}, {"force": True}, "ok"),
        ("/lights", None, {"force": False}, {"force": True}, "ok"),
        ("/lights", None, {"name": "a"}, {"name": "b"}, "replayed"),
        ("/cards/{id}", ID, {"name": "a"}, {"name": "b"}, "replayed"),
        ("/cards/{id}", None, {"user_id": "a"}, {"user_id": "b"}, "replayed"),
    ],
)
def test_state_in_a_query_is_no_part_of_the_record(
    generate, connect, path, body, first, later, expected
):
    query = [parameter("name"), parameter("user_id")]
    query.append(parameter("force", schema={"type": "boolean"}))
    put = operation("put", path, ID, body and obj(text="string"), query)
    made = generate(SPEC | {"paths": {path: {"put": put}}}, {"put": free("put")})
    tools, record = connect(made, auth=None), {"id": "1"} if "{" in path else {}
    codes = [code(tools.put(**record, **each)) for each in (first, first, later, first)]
    assert codes == ["ok", "replayed", "ok", expected]


UPPER = "0A1B2C3D-0000-4000-8000-00000000000F"
UUID = {"type": "string", "format": "uuid"}
LOOSE = obj(["amount"], amount="number", account_id="string", memo="string")
REMARKED = obj(["order", "comment"], order="string", comment="string")
X, Y = ({"account_id": name, "amount": 5} for name in "xy")
HOLD = {"order": "1", "comment": "Fraud?"}


@sqlite_only
@pytest.mark.parametrize(
    ("body", "given", "reply", "first", "second", "is_reversed"),
    [
        (LOOSE, None, {}, X, Y, False),
        (LOOSE, None, {}, X | {"memo": "a"}, X | {"memo": "b", "amount": 5.0}, True),
        (REMARKED, None, {}, HOLD, HOLD | {"comment": "Paid."}, True),
        (REMARKED, None, {}, HOLD, HOLD | {"order": "2"}, False),
        (obj(["note"], note="string"), None, {}, {"note": "a"}, {"note": "b"}, False),
        (obj(["id"], id=UUID), BY_ID, {"id": UPPER}, None, {"id": UPPER}, True),
        (obj(["id"], id="string"), BY_ID, {"id": 7}, None, {"id": "7"}, True),
        (obj(["id"], id="integer"), BY_ID, {"id": "7"}, None, {"id": 7}, True),
    ],
)
def test_a_record_is_known_by_all_its_names_and_nothing_else(
    tmp_path, connect, api, body, given, reply, first, second, is_reversed
):
    spec = one_operation("POST /do", body=body if first else None)
    spec["paths"] |= one_operation("POST /notes/back", operationId="b", body=body)[
        "paths"
    ]
    reversible = {"by": "back"} | ({"with": given} if given else {})
    tools = {"do": free("op", reversible=reversible), "back": free("b")}
    settings = {"auth": {"type": "bearer", "env": "BANK_TOKEN"}}
    client = connect(generate_package(tmp_path, spec, tools, **settings))
    api.default = Reply(reply)
    calls = [("do", first or {}), ("back", second)]
    assert code(client.call(*calls[0])) == "ok"
    made = last(client)
    assert code(client.call(*calls[1])) == "ok"
    assert client.operator.can_undo(made) != is_reversed
    assert code(client.call(*calls[0])) == ("ok" if is_reversed else "replayed")
    again = last(client)
    assert code(client.call(*calls[1])) == ("ok" if is_reversed else "replayed")
    assert code(client.view(scope="b").call(*calls[0])) == "ok"
    assert again != last(client)
    assert code(client.operator.undo(last(client))) == "ok"


@sqlite_only
@pytest.mark.parametrize(
    ("rule", "then"),
    [
        ({"value": "false"}, "ok"),
        ({"value": "trial"}, "ok"),
        (None, "ok"),
        ({"value": "!false"}, "replayed"),
        ({"fixed": True}, "replayed"),
    ],
)
def test_another_constant_is_another_write(deploy, rule, then):
    trial = deploy(inputs={"to": None, "dry_run": {"value": "true"}})
    assert code(trial.send(to="x")) == "ok"
    let = {"let": {"trial": "false"}} if rule == {"value": "trial"} else {}
    later = deploy(inputs={"to": None, "dry_run": rule}, **let)
    assert [code(later.send(to="x")) for _ in "12"] == [then, "replayed"]


def test_an_undo_sees_a_reversal_made_while_its_guards_ran(
    connect, tenanted, acme, api
):
    def debit_meanwhile(*_):
        acme.view(principal="bo").debit(account="x", amount=5)

    acme.credit(account="x", amount=5)
    made = last(acme)
    slow = connect(tenanted, context={"tenant": "acme"}, guards=[debit_meanwhile])
    with pytest.raises(LookupError, match="has reversed it"):
        slow.operator.undo(made)
    assert [request.path for request in api.requests] == ["/credits", "/debits"]
