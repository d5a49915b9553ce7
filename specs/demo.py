"""An agent's calls against the shop, with what comes back. Run `make demo`."""

import json
import tempfile
import textwrap
from pathlib import Path
from typing import Any

from shop_tools import Result, Tools

from specs.shop_server import Shop


def call(tools: Tools, name: str, /, **arguments: Any) -> Result[Any]:
    result = tools.call(name, arguments)
    written = ", ".join(f"{key}={value!r}" for key, value in arguments.items())
    print(f"   {name}({written})")
    reply = json.dumps(result, ensure_ascii=False)
    print(textwrap.fill(reply, 88, initial_indent="   -> ", subsequent_indent=" " * 6))
    return result


def show(tools: Tools, shop: Shop) -> None:
    fat = len(json.dumps(shop.orders["ord_1001"]))
    print(
        f"\n1. A read. Of the shop's {fat:,} bytes, the model gets the listed fields."
    )
    call(tools, "get_order", order_id="ord_1001")

    print("\n2. Refused calls. Nothing changes, and each error says what to do.")
    call(tools, "charge_customer", customer_id="cus_1", ammount=3900)
    print("\n   The next ones are well formed, and the shop would carry them out.")
    print("   Rules stop a refund of more than was paid, and another customer's order.")
    call(tools, "quote_refund", order_id="ord_1001")
    call(tools, "refund_order", order_id="ord_1001", amount=9000)
    call(tools, "cancel_order", order_id="ord_1004", reason="customer_request")

    print("\n3. A prepare. It works out a price and changes nothing.")
    swap = {"sku": "TEE-M", "new_sku": "HOODIE-M"}
    quote = call(tools, "simulate_exchange", order_id="ord_1001", **swap)
    assert quote["ok"]
    charge = {"customer_id": "cus_1", "amount": quote["data"]["price_difference"]}

    print("\n4. An approval. A charge of more than $20 waits for a person.")
    call(tools, "charge_customer", **charge)
    [waiting] = tools.operator.approvals()
    request = waiting["request"]
    print(f"   The person sees {request['method']} {request['url']}")
    print(f"   with {json.dumps(request['body'])}, and approves.")
    tools.operator.approve(waiting["id"], by="demo")

    print("\n5. The write. The same call now runs.")
    call(tools, "charge_customer", **charge)

    print("\n6. Its replay. The agent repeats itself, and gets the stored result.")
    call(tools, "charge_customer", **charge)

    print(f"\nCharges that the shop took: {len(shop.effects)}")


def main() -> None:
    with Shop() as shop, tempfile.TemporaryDirectory() as folder:
        ledger = Path(folder, "ledger.sqlite3")
        with Tools(base_url=shop.url, auth=shop.token, ledger=ledger) as tools:
            show(tools.view(context={"customer_id": "cus_1"}), shop)


if __name__ == "__main__":
    main()
