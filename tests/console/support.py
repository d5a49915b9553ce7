"""A shop with an agent at work, and a person who reads pages and submits forms."""

import contextlib
import importlib
import os
import sqlite3
import subprocess
import sys
from dataclasses import dataclass, field
from html.parser import HTMLParser

import httpx2
import pytest
from starlette.testclient import TestClient

from specs.unsteady_shop import UnsteadyShop

both_ledgers = pytest.mark.parametrize("ledger", ["sqlite", "postgres"], indirect=True)
HOSTILE = '<img src=x onerror="document.title=1337"><b>bold</b> pay\u202egnp.exe\u200b'

PASSWORD = "correct horse battery"


def console_of(package):
    return importlib.import_module(f"{package.__name__}.integrations.console")


@dataclass
class Site:
    shop: UnsteadyShop
    tools: object
    settings: dict

    def __post_init__(self):
        self.operator = self.tools.operator
        self.agent = self.tools.view(
            principal="ana", scope="ticket-1", context={"customer_id": "cus_1"}
        )

    def charge(self, amount=3900, **more):
        """More than 2000 needs approval."""
        return self.agent.charge_customer(customer_id="cus_1", amount=amount, **more)

    def ask(self, amount=3900, **more):
        return self.charge(amount, **more)["error"]["approval_id"]

    def ask_many(self, count):
        """Each request is another user's, so that a no to one touches no other."""
        return [self.charge_for(n)["error"]["approval_id"] for n in range(count)]

    def charge_for(self, number):
        agent = self.agent.view(principal=f"user-{number}")
        return agent.charge_customer(customer_id="cus_1", amount=3000 + number)

    def refund(self, sku=None, order_id="ord_1001"):
        of_order = {"order_id": order_id}
        quoted = self.agent.quote_refund(**of_order, **({"sku": sku} if sku else {}))
        return self.agent.refund_order(**of_order, **quoted["data"])

    def change_ledger(self, sql):
        path = self.settings["ledger"]
        with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as ledger:
            ledger.execute(sql)

    def lose(self, call):
        """Make a write that takes effect, and whose answer is a 503."""
        self.shop.outage_after_write = True
        error = call()["error"]
        self.shop.is_down = False
        assert error["code"] == "outcome_unknown"
        return error["operation_id"]

    def hold(self):
        assert self.agent.hold_order(order_id="ord_1001", reason="address_check")["ok"]
        return self.operator.trace(tool="hold_order")[-1]


def console_command(folder, *arguments, **environment):
    module = ["shop_tools", "console", "--port", "0", *arguments]
    return serving(module, folder, **environment)


@contextlib.contextmanager
def serving(module, folder, **environment):
    """Runs `python -m`, and gives the link that it prints."""
    command = [sys.executable, "-m", *module]
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("SHOP_")}
    with subprocess.Popen(
        command, cwd=folder, env=inherited | environment, stdout=subprocess.PIPE
    ) as process:
        try:
            line = next(line for line in process.stdout if b"Sign in at" in line)
            yield line.decode().split()[-1]
        finally:
            process.terminate()


@dataclass
class Form:
    action: str
    values: dict = field(default_factory=dict)
    buttons: dict = field(default_factory=dict)  # what each sends, by its words


class Page(HTMLParser):
    def __init__(self, response):
        super().__init__()
        self.response, self.status = response, response.status_code
        self.forms, self.links, self.tags = [], [], set()
        self._words, self._button = [], None
        self.feed(response.text)
        self.text = " ".join("".join(self._words).split())

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self.tags.add(tag)
        if tag == "a":
            self.links.append(attrs["href"])
        elif tag == "form":
            self.forms.append(Form(attrs["action"]))
        elif tag == "input" and attrs.get("name") == "seen":  # A form may have many.
            self.forms[-1].values.setdefault("seen", []).append(attrs["value"])
        elif tag == "input" and attrs["type"] == "hidden":
            self.forms[-1].values[attrs["name"]] = attrs["value"]
        elif tag == "button":
            sends = {attrs["name"]: attrs["value"]} if "name" in attrs else {}
            self._button = len(self._words), sends

    def handle_endtag(self, tag):
        if tag == "button":
            start, sends = self._button
            self.forms[-1].buttons["".join(self._words[start:]).strip()] = sends
        elif tag in ("li", "dt", "dd", "td", "span"):
            self._words.append(" ")

    def handle_data(self, data):
        self._words.append(data)

    def form(self, button):
        return next((form for form in self.forms if button in form.buttons), None)

    def link(self, part):
        return next((link for link in self.links if part in link), None)


class Reading:
    def open(self, address, **options):
        return Page(self.get(address, follow_redirects=True, **options))

    def press(self, page, button, headers=None, **typed):
        form = page.form(button)
        data = form.values | form.buttons[button] | typed
        sent = self.post(form.action, data=data, headers=headers, follow_redirects=True)
        return Page(sent)


class Browser(Reading, httpx2.Client):
    def __init__(self, **options):
        super().__init__(timeout=60, **options)


class ConsoleUser(Reading, TestClient):
    pass
