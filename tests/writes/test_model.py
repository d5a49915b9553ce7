"""Any history of calls, faults and people's acts ends as `model.py` says.

So nothing is reported that is not so, and nothing legitimate is dropped or refused.
For a longer search, set TOOLCHARTER_HISTORIES to the number of histories.
"""

import asyncio
import itertools
import os
from collections import Counter
from functools import partial

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.support.api import HANG_UP, Reply
from tests.support.packages import (
    generate_package,
    obj,
    one_operation,
    parameter,
    write_tool,
)
from tests.writes import model
from tests.writes.bank import code
from tests.writes.conftest import _TIMES, Blocking
from tests.writes.model import Approval, Call, Model, Tool
from tests.writes.store import operation

HISTORIES = int(os.environ.get("TOOLCHARTER_HISTORIES", "40"))
UNDONE_BY = {"put": "delete", "hold": "release"}
ROUTES = {
    "put": ("put", "/records/{record}"),
    "delete": ("delete", "/records/{record}"),
    "hold": ("post", "/records/{record}/hold"),
    "release": ("post", "/records/{record}/release"),
}
DOERS = [
    tool
    for keys in itertools.product((False, True), repeat=4)
    for tool in (Tool(verb, *keys) for verb in UNDONE_BY)
    if not (tool.identity and tool.repeatable)  # which `generate` refuses
]
PAGE = Reply(b"<html>Sign in</html>", headers={"content-type": "text/html"})
FAILS_LATER = "202, and the job fails"
# Whether the API acts, what it answers, and what a caller can then know.
FAULTS = {
    None: (True, None, "done"),
    "lost before": (False, HANG_UP, "unknown"),
    "lost after": (True, HANG_UP, "unknown"),
    "500 before": (False, Reply(status=500), "unknown"),
    "408 after": (True, Reply(status=408), "unknown"),
    "412 after": (True, Reply(status=412), "unknown"),
    "key in use": (True, Reply({"error": "Idempotency key in use"}, 409), "unknown"),
    "page before": (False, PAGE, "unknown"),
    "page after": (True, PAGE, "unknown"),
    "202": (True, None, "done"),
    FAILS_LATER: (False, Reply({"ok": True}, 202), "done"),
    "207": (True, None, "done"),
    "400": (False, Reply(status=400), "none"),
    "429": (False, Reply(status=429), "none"),
}


def undoer_of(tool):
    return Tool(UNDONE_BY[tool.verb], tool.honoured)


def contract(tool):
    idempotency = {"window": f"{model.WINDOW}m", "repeatable": tool.repeatable}
    if tool.honoured:
        idempotency["honoured"] = f"{model.KEYS_KEPT}m"
    if tool.identity:
        idempotency["identity"] = ["record"]
    limits = [{"calls": model.MOST_CALLS, "per": f"{model.LIMIT_PER}m"}]
    if tool.budgeted:
        total = {"total": "args.amount", "maximum": model.MOST_IN_TOTAL}
        limits.append(total | {"per": f"{model.TOTAL_PER}m", "by": "everyone"})
    unless_small = {"unless": {"amount": {"minimum": 1, "maximum": model.SMALL}}}
    return write_tool(
        operation=tool.verb,
        idempotency=idempotency,
        limit=limits,
        errors={"412": {"effect": "unknown"}},
        approval=unless_small if tool.verb in UNDONE_BY else "never",
        **({"success": "response.ok"} if tool.budgeted else {}),
        reversible=tool.verb == "hold" and {"by": undoer_of(tool).name},
    )


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    spec = one_operation() | {"paths": {}}
    for verb, (method, path) in ROUTES.items():
        body = obj(["amount"], amount="integer") if verb in UNDONE_BY else None
        reply, tenant = (
            obj(effect="integer", ok="boolean"),
            parameter("Tenant", "header"),
        )
        described = operation(verb, path, reply, body, [tenant])
        spec["paths"].setdefault(path, {})[method] = described
    tools = {tool.name: contract(tool) for tool in [*DOERS, *map(undoer_of, DOERS)]}
    folder = tmp_path_factory.mktemp("model")
    return generate_package(
        folder,
        spec,
        tools,
        toolcharter=2,
        defaults={"inputs": {"Tenant": {"context": "tenant", "sensitive": True}}},
        runtime="installed",
        integrations=["postgres"],
        max_tools=40,
    )


class Records:
    """The API. If it honours keys, it keeps each one's answer, as Stripe does."""

    def __init__(self, honours_keys, clock):
        self.honours_keys, self.clock = honours_keys, clock
        self.fault = None
        # Such a call may try once more if a connection that it reused is closed.
        self.may_try_again, self.hung_up_on = False, None
        self.received = []
        self.effects = []  # as places in `received`
        self.kept = {}

    def __call__(self, request):
        key = request.headers["idempotency-key"]
        if self.may_try_again and key == self.hung_up_on:
            self.may_try_again = False
            return HANG_UP
        _, _, record, *verb = request.path.split("/")
        amount = request.json["amount"] if request.body else None
        verb, tenant = (*verb, request.method.lower())[0], request.headers["tenant"]
        self.received.append((verb, tenant, record, amount))
        answer, since = self.kept.get(key, (None, 0))
        if self.clock() >= since + model.KEYS_KEPT:
            answer = None
        if answer and answer.status == 400:
            self.fault = "400"
        elif answer and FAULTS[self.fault][2] == "done":
            self.fault = {202: "202", 207: "207"}.get(answer.status)
        acts, failure, _ = FAULTS[self.fault]
        if answer is None and (acts or self.fault == "400"):
            if acts:
                self.effects.append(len(self.received) - 1)
                status = int(self.fault) if self.fault in ("202", "207") else 200
                data = {"effect": self.effects[-1], "ok": status != 207}
            answer = Reply(data, status) if acts else failure
            if self.honours_keys:
                self.kept[key] = answer, self.clock()
        self.hung_up_on = key if failure is HANG_UP else None
        return failure or answer


def mostly(usual, *others):
    return st.sampled_from([usual] * 2 * len(others) + list(others))


CHANGES = {
    "record": mostly("r1", "r2"),
    "amount": st.sampled_from([5, 20, 10, 11]),
    "principal": mostly("ana", "bia"),
    "scope": mostly(None, "turn 2"),
    "host_key": mostly(None, "job 1", "job 2"),
    "tenant": mostly("acme", "globex"),
}
CIRCUMSTANCES = {
    "fault": st.sampled_from([*[None] * 6, "lost before", "lost after", *FAULTS]),
    "person": st.sampled_from(["says yes", "approver: yes", "is away", "approver: no"]),
    "is_async": st.booleans(),
}


class Histories(RuleBasedStateMachine):
    def __init__(self, clients, api, ledger, seen):
        super().__init__()
        self.clients, self.api, self.ledger, self.seen = clients, api, ledger, seen
        self.operator, self.model, self.calls = clients[0].operator, Model(), []

    @initialize(tool=st.sampled_from(DOERS))
    def choose_a_contract(self, tool):
        self.tool = tool
        self.records = Records(tool.honoured, lambda: self.model.now)
        self.api.default = self.records

    @rule(**CHANGES, **CIRCUMSTANCES)
    def write(self, fault, person, is_async, **values):
        self.ask(Call(self.tool, **values), fault, person, is_async)

    @precondition(lambda self: self.calls)
    @rule(back=st.integers(1, 3), **CIRCUMSTANCES)
    def repeat(self, back, **circumstances):
        self.ask(self.calls[-back:][0], **circumstances)

    @precondition(lambda self: self.calls)
    @rule(data=st.data(), change=st.sampled_from(list(CHANGES)), **CIRCUMSTANCES)
    def repeat_with_a_change(self, data, change, **circumstances):
        call = self.calls[-1]
        if change != "amount" or call.amount:
            call = call._replace(**{change: data.draw(CHANGES[change])})
        self.ask(call, **circumstances)

    @precondition(lambda self: self.calls)
    @rule(
        principal=CHANGES["principal"],
        tenant=CHANGES["tenant"],
        then=st.sampled_from([None, "redo", "undo"]),
        **CIRCUMSTANCES,
    )
    def reverse(self, principal, tenant, then, **circumstances):
        last, undoer = self.calls[-1], undoer_of(self.tool)
        undoing = Call(undoer, last.record, None, principal, None, None, tenant)
        self.ask(undoing, **circumstances)
        if then == "redo":
            self.ask(last, None, "says yes", is_async=False)
        elif then == "undo" and self.undoable():
            self.undo(1, is_own_tenant=True, fault=None)

    @precondition(lambda self: self.undoable())
    @rule(
        back=st.integers(1, 3),
        is_own_tenant=mostly(True, False),
        fault=CIRCUMSTANCES["fault"],
    )
    def undo(self, back, is_own_tenant, fault):
        write = self.undoable()[-back:][0]
        tenant = write.call.tenant if is_own_tenant else "initech"
        operator = self.clients[0].view(context={"tenant": tenant}).operator
        before, self.records.fault = len(self.records.received), fault
        expected = self.model.expect_undo(write, tenant)
        self.seen[f"undo: {expected or 'tried'}"] += 1
        if expected is None:
            changes = {"amount": None, "host_key": write.undo_key}
            call = write.call._replace(tool=undoer_of(self.tool), **changes)
            self.check(call, None, [], lambda: operator.undo(write.id))
            return
        assert not operator.can_undo(write.id)
        if expected == "undone":
            assert code(operator.undo(write.id)) == "replayed"
        else:
            with pytest.raises(LookupError, match="cannot be undone"):
                operator.undo(write.id)
        assert self.records.received[before:] == []

    @precondition(lambda self: self.model.unresolved())
    @rule(data=st.data())
    def resolve_truthfully(self, data):
        write = data.draw(st.sampled_from(self.model.unresolved()))
        happened = bool(self.effects_of(write))
        self.operator.resolve(write.id, happened=happened)
        self.model.end(write, "done" if happened else "none")
        self.seen[f"resolved: {happened}"] += 1

    @precondition(lambda self: self.open_approvals())
    @rule(data=st.data(), yes=st.booleans())
    def answer(self, data, yes):
        self.decide(data.draw(st.sampled_from(self.open_approvals())), yes)

    @precondition(lambda self: self.calls)
    @rule(everything=st.booleans(), back=st.integers(1, 3), **CIRCUMSTANCES)
    def repeat_during_a_pause(self, everything, back, **circumstances):
        self.operator.pause(None if everything else self.tool.name)
        self.model.paused = {None if everything else self.tool}
        self.repeat(back, **circumstances)
        self.operator.resume()
        self.model.paused = set()

    # No sum of these falls on the end of a period, where real seconds would decide.
    @precondition(lambda self: self.calls and self.model.now < 3000)
    @rule(minutes=mostly(37, 74, 148, 1443))
    def time_passes(self, minutes):
        self.ledger.age(60 * minutes)
        self.model.now += minutes

    def teardown(self):
        try:
            listed = [each["operation_id"] for each in self.operator.unresolved()]
            assert sorted(listed) == sorted(w.id for w in self.model.unresolved())
            pending = [a.id for a in self.open_approvals() if a.state == "pending"]
            assert {each["id"] for each in self.operator.approvals()} == {*pending}
        finally:
            with self.ledger.connect() as connection:
                for table in (*_TIMES, "aliases", "pauses"):
                    connection.execute(f"DELETE FROM toolcharter_{table}")

    def ask(self, call, fault, person, is_async):
        self.calls.append(call)
        approver = {"approver: yes": True, "approver: no": False}.get(person)
        outcome = self.call(call, fault, approver, is_async)
        if outcome == "approval_required" and person == "says yes":
            self.decide(self.model.approval_for(call), yes=True)
            self.call(call, fault, approver, is_async)

    def call(self, call, fault, approver, is_async):
        self.records.fault, questions = fault, []
        tools = self.clients[is_async].view(
            principal=call.principal,
            scope=call.scope,
            context={"tenant": call.tenant},
            approver=None
            if approver is None
            else lambda request: questions.append(request["arguments"]) or approver,
        )
        arguments = {"record": call.record}
        arguments |= {"amount": call.amount} if call.amount else {}
        name, key = call.tool.name, call.host_key
        make = partial(tools.call, name, arguments, idempotency_key=key)
        return self.check(call, approver, questions, make)

    def check(self, call, approver, questions, make):
        expected, earlier = self.model.expect(call, approver)
        self.records.may_try_again = call.tool.honoured or call.tool.repeatable
        self.records.hung_up_on = None
        before, result = len(self.records.received), make()
        arguments = {"record": call.record, "amount": call.amount}
        self.seen[expected] += 1

        is_sent = expected in ("send", "resend")
        assert self.records.received[before:] == [call.request] * is_sent, result
        is_asked = expected in ("send", "approval_denied") and approver is not None
        is_asked = is_asked and not self.model.is_denied(call)
        assert questions == [arguments] * (is_asked and model.needs_approval(call))
        if earlier and expected != "replayed":
            self.model.hold_up(call, earlier)
        if is_sent:
            self.check_sent(call, earlier, result, uses_a_yes=approver is None)
        else:
            assert code(result) == expected
            self.check_unsent(call, earlier, result)
        return expected

    def check_sent(self, call, resent, result, uses_a_yes):
        write, fault = resent or self.model.begin(call), self.records.fault
        write.sendings.append(len(self.records.received) - 1)
        effects, known = self.effects_of(write), FAULTS[fault][2]
        assert len(effects) <= 1
        if known == "done":
            write.id = self.operator.trace(limit=1)[0]["operation_id"]
            write.is_accepted = fault in ("202", FAILS_LATER)
        if fault == FAILS_LATER:
            assert "accepted" in result["note"]
            self.operator.resolve(write.id, happened=False)
            self.model.end(write, "none")
            self.seen["reopened"] += 1
        elif known == "done":
            assert (code(result), [result["data"]["effect"]]) == ("ok", effects)
            self.model.end(write, "done")
            self.check_it_stands_or_says_so(write, result)
        elif known == "none" and not resent:
            assert (result["error"]["effect"], effects) == ("none", [])
            self.model.end(write, "none")
        else:
            error, tool = result["error"], call.tool
            assert error["effect"] == "unknown"
            assert tool.honoured or tool.repeatable or not error["retryable"]
            assert write.id in (None, error["operation_id"])
            write.id = error["operation_id"]
        if uses_a_yes and model.needs_approval(call) and not resent and fault != "429":
            self.model.approval_for(call).state = "used"

    def check_unsent(self, call, earlier, result):
        if result["ok"]:
            (effect,) = self.effects_of(earlier)
            assert result["data"] is None or result["data"]["effect"] == effect
            assert not (earlier.is_accepted and "was done" in result["note"])
            is_reversed = self.check_it_stands_or_says_so(earlier, result)
            assert call.host_key or not is_reversed
            return
        error = result["error"]
        assert error["effect"] == ("unknown" if earlier else "none")
        assert earlier is None or error["operation_id"] == earlier.id
        if error["code"] == "approval_required":
            until = self.model.now + model.REQUEST_LASTS
            fresh = Approval(error["approval_id"], "pending", until)
            approval = self.model.approval_for(call) or fresh
            assert error["approval_id"] == approval.id
            self.model.approvals[call.exactly] = approval

    def check_it_stands_or_says_so(self, write, result):
        """By what the API did, and not by what the model allows."""
        (effect,) = self.effects_of(write)
        is_reversed = any(
            other.call.reverses(write.call) and later > effect
            for other in self.model.writes
            for later in self.effects_of(other)
        )
        says_so = "may have reversed it" in result.get("note", "")
        assert is_reversed <= says_so <= self.model.may_be_reversed(write), result
        self.seen["reversed, and says so"] += is_reversed
        return is_reversed

    def undoable(self):
        done = (write for write in self.model.writes if write.state == "done")
        return [write for write in done if write.call.tool.verb == "hold"]

    def effects_of(self, write):
        return [each for each in write.sendings if each in self.records.effects]

    def open_approvals(self):
        return [
            approval
            for approval in self.model.approvals.values()
            if approval.state in ("pending", "approved")
            and self.model.now < approval.until
        ]

    def decide(self, approval, yes):
        (self.operator.approve if yes else self.operator.deny)(approval.id)
        if approval.state != (state := "approved" if yes else "denied"):
            approval.state, approval.until = state, self.model.now + model.ANSWER_LASTS


def test_every_history_ends_as_the_model_says(package, api, ledger):
    where = {"base_url": api.url, "ledger": ledger.location, "per_user": True}
    seen = Counter()
    with package.Tools(**where) as tools, asyncio.Runner() as runner:
        others = Blocking(package.AsyncTools(**where), runner)
        try:
            run_state_machine_as_test(
                lambda: Histories((tools, others), api, ledger, seen),
                settings=settings(
                    max_examples=HISTORIES,
                    stateful_step_count=30,
                    phases=[Phase.generate],  # Shrinking a history takes minutes.
                    suppress_health_check=list(HealthCheck),
                ),
            )
        finally:
            others.close()
    assert set(+seen) >= {
        *("send", "resend", "replayed", "idempotency_conflict", "outcome_unknown"),
        *("paused", "limit_exceeded", "approval_required", "approval_denied"),
        *("resolved: True", "resolved: False", "reopened"),
        *("undo: tried", "undo: refused", "undo: undone"),
    }
