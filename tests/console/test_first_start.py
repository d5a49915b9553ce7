"""A console's first start on SQLite, while it still builds the trail's indexes."""

import threading

from toolcharter_runtime.integrations.console import packages
from toolcharter_runtime.ledger import trail_reports


def test_pages_do_not_wait_for_a_build(site, user_named, monkeypatch):
    site.hold()
    began, may_end = threading.Event(), threading.Event()

    def slow_build(*_):
        began.set()
        may_end.wait()
        raise OSError("interrupted")

    monkeypatch.setattr(trail_reports._Sqlite, "_build", slow_build)
    monkeypatch.setattr(packages, "_INDEX_WAIT", 0.0)
    try:
        user = user_named()
        assert began.wait(30)
        for address in ("/trail", "/trail?about=ord_1001"):
            assert "address_check" in user.open(address).text
        assert "No call matches" in user.open("/trail?about=hold_order").text
    finally:
        may_end.set()
    assert site.charge(100)["ok"]
