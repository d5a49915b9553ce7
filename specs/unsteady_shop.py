"""The shop, with an outage that can be switched on."""

from specs.shop_records import Record
from specs.shop_server import Refusal, Shop


class UnsteadyShop(Shop):
    """During an outage it takes one write, and then answers nothing but 503."""

    outage_after_write = False
    is_down = False

    def answer(self, route: str, fields: Record) -> tuple[int, Record]:
        if not self.is_down:
            reply = super().answer(route, fields)
            if not (self.outage_after_write and route.startswith("POST")):
                return reply
            self.outage_after_write, self.is_down = False, True
        raise Refusal(503, "The payment service did not answer in time.")
