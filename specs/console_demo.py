"""The console over a day in the shop. Run `make console`.

Every record comes from a real call. Only the clock is moved while they are made.
"""

import logging
import os
import random
import runpy
import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest import mock

from shop_tools import Tools

from specs.unsteady_shop import UnsteadyShop

_HOUR = 3600
# Conversations in each hour, from 23 hours ago until now.
_BUSY = (4, 3, 3, 2, 1, 1, 1, 1, 1, 2, 3, 4, 6, 7, 8, 6, 5, 7, 9, 8, 6, 5, 4)


class Conversation:
    """A customer with a new order, and an agent that acts for them."""

    def __init__(self, day: "Day") -> None:
        shop, number = day.shop, len(day.shop.orders)
        like = shop.orders[day.chance.choice(day.first_orders)]
        self.order_id = f"ord_{1001 + number}"
        self.customer_id = like["customer"]["id"]
        shop.orders[self.order_id] = like | {"id": self.order_id, "status": "paid"}
        self._day = day
        self._tools = day.tools.view(
            principal=f"visitor-{day.chance.randint(10, 49)}",
            scope=f"ticket-{4200 + number}",
            context={"customer_id": self.customer_id},
        )

    def call(self, tool: str, **arguments: Any) -> Any:
        self._day.ago -= self._day.chance.uniform(2, 15)
        return self._tools.call(tool, arguments)

    def about_order(self, tool: str, **arguments: Any) -> Any:
        return self.call(tool, order_id=self.order_id, **arguments)

    def look(self) -> None:
        self.call("list_orders", customer_id=self.customer_id, limit=3)
        self.about_order("get_order")

    def ask_for_anothers_order(self) -> None:
        other = "ord_1003" if self.customer_id == "cus_1" else "ord_1001"
        self.call("get_order", order_id=other)
        self.look()

    def quote(self) -> int:
        self.about_order("get_order")
        return int(self.about_order("quote_refund")["data"]["amount"])

    def refund(self) -> None:
        self._answered("refund_order", amount=self.quote())
        text = "Your refund is on its way."
        self.call("send_message", customer_id=self.customer_id, text=text)

    def refund_too_much(self) -> None:
        amount = self.quote()
        self.about_order("refund_order", amount=amount + 500)
        self._answered("refund_order", amount=amount)

    def refund_with_no_quote(self) -> None:
        self.about_order("refund_order", amount=900)
        self.refund()

    def hold(self) -> None:
        self.about_order("get_order")
        self.about_order("hold_order", reason="address_check")

    def cancel(self) -> None:
        self.about_order("get_order")
        self._answered("cancel_order", reason="customer_request")

    def charge(self, amount: int = 450, description: str = "Gift wrapping") -> None:
        charge = {"amount": amount, "description": description}
        self.call("charge_customer", customer_id=self.customer_id, **charge)

    def _answered(self, tool: str, **arguments: Any) -> None:
        error = self.about_order(tool, **arguments).get("error", {})
        if error.get("code") == "approval_required":
            day, asked = self._day, error["approval_id"]
            day.ago -= 60
            if day.chance.random() < 0.85:
                day.tools.operator.approve(asked, by="support-lead")
            else:
                reason = "The parcel is already with the carrier."
                day.tools.operator.deny(asked, by="support-lead", reason=reason)
            self.about_order(tool, **arguments)


class Day:
    def __init__(self, shop: UnsteadyShop, tools: Tools) -> None:
        self.shop, self.tools = shop, tools
        self.chance = random.Random(7)
        self.first_orders = list(shop.orders)
        self.ago = 0.0

    def play(self) -> None:
        real_time = time.time
        logging.disable(logging.WARNING)  # of the outage, which is staged
        with mock.patch("time.time", lambda: real_time() - self.ago):
            for hour, conversations in enumerate(_BUSY):
                self._hour(len(_BUSY) - hour, conversations)
            self._outage()
            self._leave_waiting()
        logging.disable(logging.NOTSET)

    def _hour(self, hours_ago: int, conversations: int) -> None:
        stories = {
            Conversation.look: 8,
            Conversation.refund: 3,
            Conversation.ask_for_anothers_order: 2,
            Conversation.refund_too_much: 2,
            Conversation.refund_with_no_quote: 1,
            Conversation.hold: 2,
            Conversation.cancel: 1,
            Conversation.charge: 1,
        }
        chosen = self.chance.choices([*stories], [*stories.values()], k=conversations)
        for number, story in enumerate(chosen):
            self.ago = (hours_ago + 0.5 - number / conversations) * _HOUR
            story(Conversation(self))

    def _outage(self) -> None:
        shop, operator = self.shop, self.tools.operator
        self.ago = 28 * 60
        refunding = Conversation(self)
        amount = refunding.about_order("quote_refund", sku="SOCKS")
        while not amount["ok"]:  # that order had no socks
            refunding = Conversation(self)
            amount = refunding.about_order("quote_refund", sku="SOCKS")
        shop.outage_after_write = True
        refunding.about_order("refund_order", **amount["data"])
        Conversation(self).charge(1200, "Express delivery")
        Conversation(self).charge()
        operator.pause(by="on-call", reason="The payment service answers 503.")
        Conversation(self).charge()
        self.ago, shop.is_down = 18 * 60, False
        operator.resume(by="on-call", reason="The payment service is back.")

    def _leave_waiting(self) -> None:
        self.ago = 14 * 60
        Conversation(self).hold()
        while (amount := (refunding := Conversation(self)).quote()) <= 2000:
            pass
        refunding.about_order("refund_order", amount=amount)
        self.ago = 7 * 60
        Conversation(self).about_order("cancel_order", reason="duplicate")
        self.ago = 2 * 60
        Conversation(self).charge(3900, "Exchange of a T-shirt for a hoodie")


def main() -> None:
    with UnsteadyShop() as shop, tempfile.TemporaryDirectory() as folder:
        ledger = str(Path(folder, "ledger.sqlite3"))
        with Tools(base_url=shop.url, auth=shop.token, ledger=ledger) as tools:
            Day(shop, tools).play()
        print(f"The shop is at {shop.url}. Ctrl+C stops it and the console.")
        os.environ["SHOP_TOKEN"] = shop.token
        flags = ["--base-url", shop.url, "--ledger", ledger, "--by", "on-call"]
        sys.argv[1:] = ["console", *flags, "--port", "0", *sys.argv[1:]]
        runpy.run_module("shop_tools", run_name="__main__")


if __name__ == "__main__":
    main()
