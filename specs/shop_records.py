"""What the shop holds when it opens. Records are as fat as a real API's."""

from typing import Any

Record = dict[str, Any]

OPENED_AT = "2026-03-09T08:00:00Z"
# Name, price in cents, and units in stock.
PRODUCTS = {
    "TEE-M": ("Cotton T-shirt, M", 2500, 40),
    "TEE-L": ("Cotton T-shirt, L", 2500, 0),
    "HOODIE-M": ("Zip hoodie, M", 6400, 12),
    "SOCKS": ("Wool socks", 900, 85),
}
_CARD = {
    "method": "card",
    "brand": "visa",
    "last4": "4242",
    "expires": "2031-08",
    "processor_token": "tok_7f3a9c01",
}
_TRANSFER = {"method": "bank_transfer", "iban": "XX00 0000 1234", "mandate": "man_22"}


def record(record_id: str, created_at: str = OPENED_AT) -> Record:
    return {"id": record_id, "created_at": created_at, "revision": 1, "metadata": {}}


def item(sku: str, quantity: int) -> Record:
    name, price, _ = PRODUCTS[sku]
    return {
        "sku": sku,
        "name": name,
        "quantity": quantity,
        "unit_price": price,
        "unit_cost": price * 2 // 5,
        "tax_code": "apparel-general",
        "weight_grams": 240,
        "shelf": f"B-{price % 97}",
        "description_html": f"<h2>{name}</h2><p>Wash at 30 degrees. Dry flat.</p>",
        "images": [
            f"https://shop.example/images/{sku}/{side}.jpg"
            for side in ("front", "back", "label")
        ],
    }


def customers() -> dict[str, Record]:
    payments = {"cus_1": _CARD, "cus_2": _TRANSFER, "cus_3": None}
    return {
        customer_id: record(customer_id, "2025-11-02T17:45:00Z")
        | {
            "email": f"{customer_id}@example.com",
            "phone": "+1-555-0100",
            "locale": "en-US",
            "lifetime_value": 48200,
            "marketing_segments": ["returning", "newsletter", "discount-sensitive"],
        }
        | ({"payment": payment} if payment else {})
        for customer_id, payment in payments.items()
    }


def orders() -> dict[str, Record]:
    """Oldest first."""
    known = customers()
    rows = [
        ("ord_1001", "cus_1", "paid", {"TEE-M": 1, "SOCKS": 2}),
        ("ord_1002", "cus_1", "shipped", {"HOODIE-M": 1}),
        ("ord_1003", "cus_2", "pending", {"TEE-L": 3}),
        ("ord_1004", "cus_2", "paid", {"SOCKS": 1}),
    ]
    return {
        order_id: _order(order_id, day, known[customer_id], status, quantities)
        for day, (order_id, customer_id, status, quantities) in enumerate(rows, 1)
    }


def _order(
    order_id: str, day: int, customer: Record, status: str, quantities: dict[str, int]
) -> Record:
    placed_at = f"2026-03-{day:02}T10:30:00Z"
    items = [item(sku, quantity) for sku, quantity in quantities.items()]
    return record(order_id, placed_at) | {
        "status": status,
        "customer": customer,
        "items": items,
        "total": sum(each["unit_price"] * each["quantity"] for each in items),
        "refunded": 0,
        "refunds": [],
        "holds": [],
        "currency": "usd",
        "address": {
            "street": "12 Example Street",
            "city": "Portland",
            "postal_code": "97201",
            "country": "US",
            "door_code": "4711",
            "latitude": 45.5,
            "longitude": -122.7,
        },
        "payment": customer["payment"],
        "warehouse": "west-1",
        "staff_notes": "Asked twice about delivery times.",
        "risk": {"score": 0.07, "signals": ["known_device", "address_matches_billing"]},
        "events": [
            {"type": event, "at": placed_at, "source": "checkout"}
            for event in ("cart_opened", "address_checked", "risk_scored", status)
        ],
    }
