"""The shop, in memory and on loopback: `python -m specs.shop_server [PORT]`.

It serves the operations that the overlay chooses. Like many real APIs it trusts its
caller: a charge that is sent twice is taken twice, and a refund may exceed the total.
"""

import contextlib
import json
import re
import sys
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self
from urllib.parse import parse_qsl

from specs import shop_records
from specs.shop_records import PRODUCTS, Record

# For a client that sends `Accept-Language: pt`.
_IN_PORTUGUESE = {
    400: "Um campo está ausente ou mal formado.",
    401: "A credencial está ausente ou errada.",
    402: "O cliente não tem forma de pagamento cadastrada.",
    404: "Não existe registro com esse identificador.",
    409: "O pedido já foi enviado ou cancelado.",
    422: "O item não consta do pedido ou do catálogo.",
}


class Refusal(Exception):
    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status

    def problem(self, language: str) -> Record:
        if language.startswith("pt"):
            return {"status": self.status, "detail": _IN_PORTUGUESE[self.status]}
        title = HTTPStatus(self.status).phrase
        return {"title": title, "status": self.status, "detail": str(self)}


def _find(records: dict[str, Record], record_id: str) -> Record:
    if record_id not in records:
        raise Refusal(404, f"Nothing has the id {record_id}.")
    return records[record_id]


class Shop(ThreadingHTTPServer):
    """Serves inside a `with` block. `effects` lists the writes that took effect."""

    token = "shop-demo-token"
    request_queue_size = 128

    def __init__(self, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.effects: list[Record] = []
        self.orders = shop_records.orders()
        self._customers = shop_records.customers()
        self._lock = threading.Lock()
        self._routes: dict[str, tuple[int, Callable[..., Record]]] = {
            "GET /orders": (200, self._list_orders),
            "GET /orders/([^/]+)": (200, self._get_order),
            "POST /orders/([^/]+)/exchange-quotes": (200, self._quote_exchange),
            "POST /orders/([^/]+)/cancellation": (200, self._cancel_order),
            "GET /orders/([^/]+)/refund-quote": (200, self._quote_refund),
            "POST /orders/([^/]+)/refunds": (201, self._refund_order),
            "POST /orders/([^/]+)/holds": (201, self._hold_order),
            "DELETE /orders/([^/]+)/holds/([^/]+)": (200, self._release_hold),
            "POST /customers/([^/]+)/charges": (201, self._charge_customer),
            "POST /customers/([^/]+)/messages": (202, self._send_message),
        }

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def answer(self, route: str, fields: Record) -> tuple[int, Record]:
        for pattern, (status, operation) in self._routes.items():
            if match := re.fullmatch(pattern, route):
                with self._lock:
                    return status, operation(fields, *match.groups())
        raise Refusal(404, f"This server does not implement {route}.")

    def _list_orders(self, query: Record) -> Record:
        found = [
            order
            for order in reversed(self.orders.values())
            if query.get("customer_id") in (None, order["customer"]["id"])
            and query.get("status") in (None, order["status"])
            and order["created_at"] >= query.get("placed_since", "")
        ]
        start = int(query.get("cursor", 0))
        end = start + int(query.get("limit", 10))
        has_more = end < len(found)
        return {
            "orders": found[start:end],
            "has_more": has_more,
            "next_cursor": str(end) if has_more else None,
        }

    def _get_order(self, _: Record, order_id: str) -> Record:
        return _find(self.orders, order_id)

    def _quote_exchange(self, body: Record, order_id: str) -> Record:
        order = _find(self.orders, order_id)
        sku, new_sku, quantity = body["sku"], body["new_sku"], body.get("quantity", 1)
        bought = {item["sku"]: item["quantity"] for item in order["items"]}
        if bought.get(sku, 0) < quantity:
            raise Refusal(422, f"The order does not hold {quantity} of {sku}.")
        if new_sku not in PRODUCTS:
            raise Refusal(422, f"The shop sells only {', '.join(PRODUCTS)}.")
        (_, price, _), (_, new_price, stock) = PRODUCTS[sku], PRODUCTS[new_sku]
        return {
            "price_difference": (new_price - price) * quantity,
            "currency": order["currency"],
            "in_stock": stock >= quantity,
            "returned": shop_records.item(sku, quantity),
            "replacement": shop_records.item(new_sku, quantity),
        }

    def _cancel_order(self, body: Record, order_id: str) -> Record:
        order = self._unshipped(order_id)
        self.effects.append({"cancelled": order_id, "reason": body["reason"]})
        refunded = order["total"] if order["status"] == "paid" else 0
        self.orders[order_id] = order | {"status": "cancelled", "refunded": refunded}
        return self.orders[order_id]

    def _quote_refund(self, query: Record, order_id: str) -> Record:
        order = _find(self.orders, order_id)
        items = [i for i in order["items"] if query.get("sku") in (None, i["sku"])]
        if not items:
            raise Refusal(422, f"The order does not hold {query['sku']}.")
        price = sum(item["unit_price"] * item["quantity"] for item in items)
        left = order["total"] - order["refunded"]
        return {"amount": min(price, left), "currency": order["currency"]}

    def _refund_order(self, body: Record, order_id: str) -> Record:
        order = _find(self.orders, order_id)
        amount = body.get("amount", order["total"])
        refund = {"amount": amount, "reference": body.get("reference")}
        self.orders[order_id] = order | {
            "refunded": order["refunded"] + amount,
            "refunds": [*order["refunds"], refund],
        }
        self.effects.append({"refunded": order_id, "amount": amount})
        return self.orders[order_id]

    def _hold_order(self, body: Record, order_id: str) -> Record:
        order = self._unshipped(order_id)
        self.effects.append({"held": order_id, "reason": body["reason"]})
        hold = {"id": f"hold_{len(self.effects)}", "reason": body["reason"]}
        self.orders[order_id] = order | {"holds": [*order["holds"], hold]}
        return hold

    def _release_hold(self, _: Record, order_id: str, hold_id: str) -> Record:
        order = _find(self.orders, order_id)
        hold = _find({each["id"]: each for each in order["holds"]}, hold_id)
        self.effects.append({"released": order_id, "hold": hold_id})
        others = [each for each in order["holds"] if each is not hold]
        self.orders[order_id] = order | {"holds": others}
        return hold

    def _charge_customer(self, body: Record, customer_id: str) -> Record:
        customer = _find(self._customers, customer_id)
        if "payment" not in customer:
            raise Refusal(402, "The customer has no saved payment method.")
        fee = 30 + body["amount"] * 3 // 100
        self.effects.append({"charged": customer_id, "amount": body["amount"]})
        return self._created("chg", body, customer) | {
            "status": "succeeded",
            "processor_fee": fee,
        }

    def _send_message(self, body: Record, customer_id: str) -> Record:
        customer = _find(self._customers, customer_id)
        self.effects.append({"messaged": customer_id, "text": body["text"]})
        return self._created("msg", body, customer) | {"status": "queued"}

    def _unshipped(self, order_id: str) -> Record:
        order = _find(self.orders, order_id)
        if order["status"] not in ("pending", "paid"):
            raise Refusal(409, f"The order is {order['status']}.")
        return order

    def _created(self, prefix: str, body: Record, customer: Record) -> Record:
        created = shop_records.record(f"{prefix}_{len(self.effects)}")
        return body | created | {"customer": customer}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Shop

    def _serve(self) -> None:
        try:
            status, reply = self._answer()
            media_type = "application/json"
        except Refusal as refusal:
            status, media_type = refusal.status, "application/problem+json"
            reply = refusal.problem(self.headers.get("Accept-Language", ""))
        content = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_DELETE = _serve

    def _answer(self) -> tuple[int, Record]:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Authorization") != f"Bearer {self.server.token}":
            raise Refusal(401, "The token is missing or wrong.")
        path, _, query = self.path.partition("?")
        try:
            fields = dict(json.loads(body) if body else parse_qsl(query))
            return self.server.answer(f"{self.command} {path}", fields)
        except (KeyError, TypeError, ValueError) as error:
            raise Refusal(400, f"A field is missing or malformed: {error}") from error

    def log_message(self, *_: object) -> None:
        pass


if __name__ == "__main__":
    shop = Shop(int(sys.argv[1]) if sys.argv[1:] else 8000)
    print(f"The shop is at {shop.url}. Set SHOP_TOKEN={shop.token}", flush=True)
    with contextlib.suppress(KeyboardInterrupt):
        shop.serve_forever()
