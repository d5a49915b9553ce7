"""The table of docs/expressions.md, evaluated against the shop."""

import re

from tests.support.manual import page
from tests.support.packages import read_tool
from tests.support.shop import Shop, shop_package


def test_each_expression_of_the_table_has_a_value(tmp_path):
    table = re.search(r"\| To \| Write \|(.*?)\n\n", page("expressions"), re.DOTALL)[1]
    sources = re.findall(r"\| `(.*)` \|", table)
    tool = read_tool(
        operation="getOrder",
        lookups={
            "order": {"operation": "getOrder", "with": {"order_id": "'ord_1001'"}}
        },
        output={f"v{n}": {"value": source} for n, source in enumerate(sources)},
    )
    package = shop_package(tmp_path, tools={"show": tool}, defaults={}, prompts=[])
    with Shop() as shop, package.Tools(base_url=shop.url, auth=shop.token) as tools:
        values = list(tools.show(order_id="ord_1001")["data"].values())
    assert len(values) == table.count("\n") - 1
    assert None not in values
    assert re.search(r'"(.*? USD)"', table)[1] in values
