"""Any history of calls, faults and people's acts ends as `model.py` says.

So nothing is reported that is not so, and nothing legitimate is dropped or refused.
For a longer search, set TOOLCHARTER_HISTORIES to the number of histories.
"""

import asyncio
import itertools
import os
from collections import Counter

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.support.api import HANG_UP, Reply
from tests.support.packages import generate_package, obj, one_operation, write_tool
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
# Whether the API acts, what it answers, and what a caller can then know.
FAULTS = {
    None: (True, None, "done"),
    "lost before": (False, HANG_UP, "unknown"),
    "lost after": (True, HANG_UP, "unknown"),
    "500 before": (False, Reply(status=500), "unknown"),
    "408 after": (True, Reply(status=408), "unknown"),
    "412 after": (True, Reply(status=412), "unknown"),
    "key in use": (True, Reply({"error": "Idempotency key in use"}, 409), "unknown"),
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
        reversible=tool.verb == "hold" and {"by": undoer_of(tool).name},
    )


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    spec = one_operation() | {"paths": {}}
    for verb, (method, path) in ROUTES.items():
        body = obj(["amount"], amount="integer") if verb in UNDONE_BY else None
        described = operation(verb, path, obj(effect="integer"), body)
        spec["paths"].setdefault(path, {})[method] = described
    tools = {tool.name: contract(tool) for tool in [*DOERS, *map(undoer_of, DOERS)]}
    folder = tmp_path_factory.mktemp("model")
    return generate_package(
        folder,
        spec,
        tools,
        toolcharter=2,
        runtime="installed",
        integrations=["postgres"],
        max_tools=40,
    )


class Records:
    """The API. If it honours keys, it keeps each one's answer, as Stripe does."""

    def __init__(self, honours_keys, clock):
        self.honours_keys, self.clock = honours_keys, clock
        self.fault = None
        self.received = []
        self.effects = []  # as places in `received`
        self.kept = {}

    def __call__(self, request):
        _, _, record, *verb = request.path.split("/")
        amount = request.json["amount"] if request.body else None
        self.received.append(((*verb, request.method.lower())[0], record, amount))
        key = request.headers["idempotency-key"]
        answer, since = self.kept.get(key, (None, 0))
        if self.clock() >= since + model.KEYS_KEPT:
            answer = None
        if answer and answer.status == 400:
            self.fault = "400"
        acts, failure, _ = FAULTS[self.fault]
        if answer is None and (acts or self.fault == "400"):
            if acts:
                self.effects.append(len(self.received) - 1)
            answer = Reply({"effect": self.effects[-1]}) if acts else failure
            if self.honours_keys:
                self.kept[key] = answer, self.clock()
        return failure or answer


def mostly(usual, *others):
    return st.sampled_from([usual] * 2 * len(others) + list(others))


CHANGES = {
    "record": mostly("r1", "r2"),
    "amount": st.sampled_from([5, 20, 10, 11]),
    "principal": mostly("ana", "bia"),
    "scope": mostly(None, "turn 2"),
    "host_key": mostly(None, "job 1", "job 2"),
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
    @rule(principal=CHANGES["principal"], and_redo=st.booleans(), **CIRCUMSTANCES)
    def reverse(self, principal, and_redo, **circumstances):
        last = self.calls[-1]
        undoing = Call(undoer_of(self.tool), last.record, None, principal, None, None)
        self.ask(undoing, **circumstances)
        if and_redo:
            self.ask(last, None, "says yes", is_async=False)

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
        expected, earlier = self.model.expect(call, approver)
        before, self.records.fault, questions = len(self.records.received), fault, []
        tools = self.clients[is_async].view(
            principal=call.principal,
            scope=call.scope,
            approver=None
            if approver is None
            else lambda request: questions.append(request["arguments"]) or approver,
        )
        arguments = {"record": call.record}
        arguments |= {"amount": call.amount} if call.amount else {}
        result = tools.call(call.tool.name, arguments, idempotency_key=call.host_key)
        self.seen[expected] += 1

        is_sent = expected in ("send", "resend")
        assert self.records.received[before:] == [call.request] * is_sent, result
        is_asked = expected in ("send", "approval_denied") and approver is not None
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
            assert result["data"] in ({"effect": effect}, None)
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
    where = {"base_url": api.url, "ledger": ledger.location}
    seen = Counter()
    with package.Tools(**where) as tools, asyncio.Runner() as runner:
        others = Blocking(package.AsyncTools(**where), runner)
        try:
            run_state_machine_as_test(
                lambda: Histories((tools, others), api, ledger, seen),
                settings=settings(
                    max_examples=HISTORIES,
                    stateful_step_count=30,
                    suppress_health_check=list(HealthCheck),
                ),
            )
        finally:
            others.close()
    assert set(+seen) >= {
        *("send", "resend", "replayed", "idempotency_conflict", "outcome_unknown"),
        *("paused", "limit_exceeded", "approval_required", "approval_denied"),
        *("resolved: True", "resolved: False"),
    }
