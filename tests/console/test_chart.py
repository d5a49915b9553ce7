"""Every number of the chart, against a count made from the ledger's own rows."""

import json
import re
import time
from collections import Counter
from html import unescape

from tests.console.support import both_ledgers
from tests.console.test_large_trails import connect

HOUR, DAY = 3600, 86400
SPANS = {"1h": (HOUR, 30), "24h": (DAY, 24), "7d": (7 * DAY, 28), "30d": (30 * DAY, 30)}


def stories(site):
    """Makes one call after another, and yields what a person would call each."""
    agent = site.agent
    agent.get_order(order_id="ord_1001")
    yield "Done"
    agent.get_order(order_id="ord_1003")  # It is another customer's.
    yield "Refused"
    agent.get_order(order_id="ord_9999")  # The API's 404 has the rule's code.
    yield "Failed"
    agent.hold_order(order_id="ord_9999", reason="address_check")  # So has a lookup's.
    yield "Failed"
    agent.get_order(order_id=7, rule={"code": "order_not_found"})
    yield "Refused"
    site.charge(100)
    yield "Done"
    site.charge(100)
    yield "Replayed"
    site.ask()
    yield "Sent for approval"
    agent.send_message(customer_id="cus_1", text="Hello")
    yield "Only accepted"
    lost = site.lose(lambda: site.charge(200))
    yield "Done"
    site.charge(200)
    yield "Settled by another call"
    site.operator.resolve(lost, happened=True)
    site.operator.resolve(site.lose(lambda: site.charge(300)), happened=False)
    yield "Failed"
    site.lose(lambda: site.charge(400))
    yield "Unknown"
    site.operator.pause()
    yield None


@both_ledgers
def test_the_chart_equals_an_independent_count(site, ledger, user_named, monkeypatch):
    labels = {site.operator.trace()[-1]["id"]: label for label in stories(site)}
    now, mark = int(time.time()) + 0.5, "%s" if "://" in ledger else "?"
    # Each call is copied to just inside and outside each span, and around a bar's edge.
    ages = [age + by for age, _ in SPANS.values() for by in (-0.001, 0.001)]
    ages += [120 - 0.001, 120 + 0.001, DAY - 1800, 29.5 * DAY]
    with connect(ledger) as database:
        rows = database.execute("SELECT * FROM toolcharter_trail").fetchall()
        database.execute("DELETE FROM toolcharter_trail")
        for number, (id_, *columns, operation, _, text) in enumerate(rows):
            for age in ages[number % 2 :]:
                copy = f"{int((now - age) * 1e6):014x}{number:012x}"
                labels[copy] = labels[id_]
                if "resolved" in json.loads(text):
                    text = text.replace(id_, copy)
                    id_ = copy
                values = copy, *columns, operation, 1e10, text
                database.execute(
                    f"INSERT INTO toolcharter_trail VALUES ({', '.join([mark] * 9)})",
                    values,
                )
        stored = database.execute(
            "SELECT id, tool, outcome FROM toolcharter_trail"
        ).fetchall()

    user = user_named()
    monkeypatch.setattr(time, "time", lambda: now)
    for span, (seconds, periods) in SPANS.items():
        for only in ("", "get_order"):
            bars, refusals = [Counter() for _ in range(periods)], Counter()
            for id_, tool, outcome in stored:
                age, label = now - int(id_[:14], 16) / 1e6, labels[id_]
                if label and age <= seconds and only in ("", tool):
                    bars[-1 - int(age * periods / seconds)][label] += 1
                    refusals[outcome, tool] += label == "Refused"
            page = user.open(f"/trail?span={span}&tool={only}")
            html = page.response.text
            titles = re.findall(r"<title data-begins.*?</title>", html)
            drawn = [re.findall(r"&#10;([\w ]+): (\d+)", each) for each in titles]
            assert [{label: int(n) for label, n in each} for each in drawn] == bars

            legend = re.findall(r'<a href="(\S+)">([\w ]+) <strong>(\d+)', html)
            assert {label: int(n) for _, label, n in legend if n != "0"} == sum(
                bars, Counter()
            )
            ranked = re.findall(
                r'(?s)href="(\S+)">\s*<span><span class="mono"><bdi>(\w+)'
                r".*?<bdi>(\w+).*?<strong>(\d+)",
                html,
            )
            assert {(code, tool): int(n) for _, code, tool, n in ranked} == +refusals
            for link, *_, calls in [] if only else [*legend, *ranked]:
                listed = user.open(unescape(link)).links
                assert sum("/calls/" in each for each in listed) == int(calls), link
