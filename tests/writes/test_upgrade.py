"""Packages of each released commit and of today, side by side on one ledger."""

import json
import shutil

import pytest

from tests.support import needs
from tests.support.api import HANG_UP, Reply
from tests.support.packages import import_package, toolcharter, write_overlay
from tests.support.released import COMMITS, Released, is_in_history
from tests.writes import store as stores
from tests.writes import test_reversals as reversals
from tests.writes.bank import SPEC, TOOLS, code, postgres_only, wire_keys
from tests.writes.test_erasure import everything_stored

SETTINGS = {
    "auth": {"type": "bearer", "env": "BANK_TOKEN"},
    "integrations": ["postgres"],
    "max_tools": 20,
}


@pytest.fixture(scope="session", params=COMMITS, ids=COMMITS.get)
def released(request, tmp_path_factory):
    if not is_in_history(commit := COMMITS[request.param]):
        needs.missing(f"the commit {commit} is not in this clone's history")
    return Released(tmp_path_factory.mktemp("released"), request.param)


def upgraded(released, folder, spec, tools, **settings):
    """One overlay's package from the release, and today's on the installed runtime."""
    tools = json.loads(json.dumps(tools))
    settings = SETTINGS | {"toolcharter": released.edition} | settings
    made = released.toolcharter(
        "generate", write_overlay(folder, spec, tools, **settings)
    )
    assert made.returncode == 0, made.stderr
    shutil.copytree(folder / "out", folder / "old")
    overlay = write_overlay(folder, spec, tools, **settings, runtime="installed")
    assert toolcharter("generate", overlay).exit_code == 0
    old, new = (import_package(folder / each / "demo_tools") for each in ("old", "out"))
    assert not hasattr(old._runtime, "pipeline")  # so today's generator did not make it
    assert not (folder / "out" / "demo_tools" / "_runtime").exists()
    return old, new


@pytest.fixture(scope="module")
def packages(released, tmp_path_factory):
    return upgraded(released, tmp_path_factory.mktemp("upgrade"), SPEC, TOOLS)


def waiting(tools, order):
    return tools.pay_approved(order=order)["error"]["approval_id"]


def fill(tools, api, name):
    """A finished, an unknown, a waiting, an approved and two limited writes."""
    tools.pay(order=f"{name} done")
    api.queue(HANG_UP, HANG_UP)
    tools.pay(order=f"{name} lost")
    tools.pay_honoured(order=f"{name} lost")
    tools.operator.approve(waiting(tools, f"{name} approved"), by="ana")
    limited = tools.view(principal=name)
    assert [code(limited.pay_three(order=order)) for order in "ab"] == ["ok", "ok"]
    return waiting(tools, f"{name} waiting")


def carry_on(tools, api, name, asked):
    sent = len(api.requests)
    assert code(tools.pay(order=f"{name} done")) == "replayed"
    lost = tools.pay(order=f"{name} lost")["error"]
    assert lost["code"] == "outcome_unknown"
    tools.operator.resolve(lost["operation_id"], happened=True)
    assert code(tools.pay(order=f"{name} lost")) == "replayed"
    assert waiting(tools, f"{name} waiting") == asked
    assert len(api.requests) == sent

    assert code(tools.pay_honoured(order=f"{name} lost")) == "ok"
    assert wire_keys(api).count(wire_keys(api)[-1]) == 2
    assert code(tools.pay_approved(order=f"{name} approved")) == "ok"
    tools.operator.deny(asked)
    assert code(tools.pay_approved(order=f"{name} waiting")) == "approval_denied"
    limited = tools.view(principal=name)
    assert [code(limited.pay_three(order=o)) for o in "cd"] == ["ok", "limit_exceeded"]


def test_each_release_carries_on_from_the_other(packages, connect, api):
    old = connect(packages[0])
    asked = fill(old, api, "old")
    old_trail = old.operator.trace()

    new = connect(packages[1])
    assert new.operator.trace() == old_trail
    assert {r["outcome"] for r in new.operator.unresolved()} == {
        "outcome_unknown",
        "upstream_error",
    }
    carry_on(new, api, "old", asked)
    asked = fill(new, api, "new")
    carry_on(old, api, "new", asked)  # on the connection that it had before
    new.close()
    assert code(connect(packages[0]).pay(order="a restarted old package")) == "ok"
    assert old.operator.trace() == new.operator.trace()


def test_the_release_works_on_after_its_records_are_found_and_erased(
    packages, connect, api, ledger
):
    old = connect(packages[0], principal="zelda")
    old.pay(order="ord_zelda")
    old.operator.deny(waiting(old, "ord_zelda"))
    old.operator.trace()
    operator = connect(packages[1]).operator
    assert len(operator.trace(about="ord_zelda")) == 2
    operator.erase(principal="zelda")
    assert "zelda" not in ledger.dump()
    assert len(old.operator.trace()) == 3
    assert code(old.pay(order="ord_zelda")) == "replayed"
    assert code(old.pay_approved(order="ord_zelda")) == "approval_denied"
    assert (code(old.pay(order="another")), len(api.requests)) == ("ok", 2)


@pytest.mark.parametrize("released", [1], ids=COMMITS.get, indirect=True)
def test_an_approval_outlives_a_contract_that_only_the_generator_changed(
    packages, connect, monkeypatch
):
    old, new = (connect(package) for package in packages)
    old.operator.approve(waiting(old, "o1"))
    tool = packages[1].Tools._charter.tools["pay_approved"]
    monkeypatch.setitem(vars(tool), "version", "of a later generator")
    assert code(new.pay_approved(order="o1", amount=2)) == "approval_required"
    with monkeypatch.context() as reworded:
        reworded.setitem(tool.contract, "does", "Does something else.")
        reworded.setitem(vars(tool), "version", "of another overlay")
        assert code(new.pay_approved(order="o1")) == "approval_required"
    assert code(new.pay_approved(order="o1")) == "ok"


@postgres_only
def test_roles_that_share_a_ledger_keep_their_rights(packages, connect, ledger, role):
    connect(packages[0]).pay(order="o1")
    url = role("worker", "GRANT USAGE ON SCHEMA public TO worker")
    ledger.sql("GRANT ALL ON ALL TABLES IN SCHEMA public TO worker")
    worker = connect(packages[1], ledger=url)
    error = worker.pay(order="o1")["error"]
    assert (error["code"], error["retryable"]) == ("ledger_unavailable", False)
    connect(packages[1]).operator.trace()
    assert [code(worker.pay(order=o)) for o in ("o1", "o2")] == ["replayed", "ok"]


@pytest.fixture(scope="module")
def guarded(released, tmp_path_factory):
    names = "get_order quote refund_quoted refund_budgeted refund_approved grant revoke"
    tools = {name: stores.TOOLS[name] for name in names.split()}
    folder, defaults = tmp_path_factory.mktemp("guarded"), {"lookups": stores.LOOKUPS}
    return upgraded(released, folder, stores.SPEC, tools, defaults=defaults)


@pytest.mark.parametrize("released", [2], ids=COMMITS.get, indirect=True)
@pytest.mark.parametrize("first", [0, 1], ids=["old first", "new first"])
def test_guards_count_what_the_other_release_did(guarded, connect, store, first):
    one, other = (
        connect(guarded[n], principal="ana", context={"customer": "ana"})
        for n in (first, 1 - first)
    )

    budget = [(one, 60), (other, 41), (other, 40), (one, 1)]
    codes = [code(tools.refund_budgeted(order="o2", amount=n)) for tools, n in budget]
    assert codes == ["ok", "limit_exceeded", "ok", "limit_exceeded"]

    one.operator.approve(
        one.refund_approved(order="o1", amount=11)["error"]["approval_id"]
    )
    assert code(other.refund_approved(order="o1", amount=11)) == "ok"

    amount = one.quote(order="o1")["data"]["amount"]
    assert code(stores.approved(other).refund_quoted(order="o1", amount=amount)) == "ok"
    again = one.view(scope="later").refund_quoted(order="o1", amount=amount)
    assert code(again) == "prepare_required"

    grant = {"user": "u1", "role": "admin"}
    assert [code(tools.grant(**grant)) for tools in (one, other)] == ["ok", "replayed"]
    stores.approved(other).revoke(user="u1")
    one.operator.pause()
    assert code(other.grant(**grant)) == "paused"
    other.operator.resume()
    assert code(one.grant(**grant)) == "ok"


@pytest.mark.parametrize("released", [2], ids=COMMITS.get, indirect=True)
def test_what_the_releases_guards_stored_is_erased(guarded, connect, store, ledger):
    old = connect(guarded[0], principal="zelda", context={"customer": "cus_zelda"})
    store.orders["zelda"] = store.orders["o1"] | {"customer": "cus_zelda"}
    order = {"order": "zelda", "amount": 100}
    old.get_order(order="zelda")
    old.quote(order="zelda")
    old.operator.deny(old.refund_approved(**order)["error"]["approval_id"])
    assert code(old.refund_budgeted(**order)) == "ok"
    assert code(old.grant(user="zelda", role="admin")) == "ok"
    old.operator.trace()

    counts = connect(guarded[1], per_user=True).operator.erase(principal="zelda")
    assert counts == {"records": 5, "writes": 2, "approvals": 1}
    assert b"zelda" not in everything_stored(ledger)
    assert code(old.refund_budgeted(**order)) == "replayed"
    assert code(old.refund_budgeted(order="o1", amount=1)) == "limit_exceeded"
    assert code(old.grant(user="zelda", role="admin")) == "replayed"
    assert code(old.refund_quoted(**order)) == "prepare_required"
    assert old.operator.usage("refund_budgeted")[0]["used"][0]["used"] == 100
    assert old.operator.unresolved() == old.operator.approvals() == []


@pytest.mark.parametrize("released", [2], ids=COMMITS.get, indirect=True)
def test_a_tallied_budget_counts_for_both_releases(
    guarded, connect, store, ledger, monkeypatch
):
    monkeypatch.setattr("toolcharter_runtime.ledger.tables.limits._MOST_UNTALLIED", 0)
    old, new = (
        connect(each, principal="ana", context={"customer": "ana"}) for each in guarded
    )
    calls = [(old, "o1", 30), (new, "o1", 20), (old, "o2", 40), (new, "o2", 11)]
    calls += [(new, "o2", 10), (old, "o3", 1)]
    sent = [tools.refund_budgeted(order=o, amount=n)["ok"] for tools, o, n in calls]
    assert sent == [True, True, True, False, True, False]
    assert ledger.count("tallies") > 0


@pytest.mark.parametrize("released", [2], ids=COMMITS.get, indirect=True)
def test_an_unchanged_overlay_keeps_the_hashes_that_approvals_need(packages, guarded):
    for pair in (packages, guarded):
        old, new = (
            {name: tool.version for name, tool in package.Tools._charter.tools.items()}
            for package in pair
        )
        assert old == new


def test_the_released_overlays_still_pass_and_their_contracts_still_compare(
    released, tmp_path
):
    source = shutil.copytree(released.source, tmp_path / "source")
    contracts = source / "generated_example" / "shop_tools" / "contracts.json"
    before = shutil.copy(contracts, tmp_path / "before.json")
    overlay = source / "specs" / "shop.overlay.yaml"
    assert toolcharter("generate", "--strict", overlay).exit_code == 0
    assert toolcharter("check", "--strict", overlay).exit_code == 0
    assert json.loads(contracts.read_bytes()) == json.loads(before.read_bytes())


@pytest.mark.parametrize("released", [2], ids=COMMITS.get, indirect=True)
def test_reversals_cross_releases_and_keep_to_their_tenant(
    released, tmp_path, connect, api
):
    tools = {
        name: reversals.TOOLS[name] for name in ("add", "remove", "hold", "release")
    }
    defaults = {"inputs": reversals.HIDDEN}
    packages = upgraded(released, tmp_path, reversals.SPEC, tools, defaults=defaults)
    old, new = (connect(each, context={"tenant": "acme"}) for each in packages)
    api.default = notes = reversals.Notes()
    for order, (one, other) in {"1": (old, new), "2": (new, old)}.items():
        one.hold(id=order)
        held = reversals.last(one)
        assert code(other.hold(id=order)) == "replayed"
        other.release(id=order, why="undo")
        assert "has reversed it" in new.operator.why_not_undo(held)
        assert [code(each.hold(id=order)) for each in (one, other)] == [
            "ok",
            "replayed",
        ]
    api.queue(Reply(status=202))
    old.hold(id="3")
    new.operator.resolve(reversals.last(old), happened=False)
    assert code(new.hold(id="3")) == "ok"
    old.add(text="a")
    made = reversals.last(old)
    assert "context" in reversals.refusal(new.view(context={"tenant": "globex"}), made)
    assert (code(new.operator.undo(made)), notes.of["acme"]) == ("ok", [])
