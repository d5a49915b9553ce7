"""The samples of docs/rules.md, followed in order against the shop."""

import doctest
import re

import yaml

from tests.support.packages import ROOT, import_package, toolcharter
from tests.support.shop import Shop

PAGE = (ROOT / "docs" / "rules.md").read_text("utf-8")


def merged(old, new):
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return old | {key: merged(old.get(key), value) for key, value in new.items()}


def generated(overlay, folder):
    folder.mkdir()
    path = folder / "refunds.yaml"
    path.write_text(yaml.safe_dump(overlay, sort_keys=False), "utf-8")
    result = toolcharter("generate", path, "--spec", ROOT / overlay["spec"])
    assert result.exit_code == 0, result.output
    return import_package(folder / "refund_tools")


def test_each_step_does_what_the_page_says(tmp_path, monkeypatch):
    overlay, runner = {}, doctest.DocTestRunner()
    blocks = re.findall(r"```(yaml|python)\n(.*?)```", PAGE, re.DOTALL)
    with Shop() as shop:
        monkeypatch.setenv("SHOP_TOKEN", shop.token)
        monkeypatch.setenv("REFUND_TOOLS_BASE_URL", shop.url)
        for step, (language, text) in enumerate(blocks):
            if language == "yaml":
                overlay = merged(overlay, yaml.safe_load(text))
                continue
            client = generated(overlay, tmp_path / str(step)).Tools
            with client(context={"customer_id": "cus_1"}) as tools:
                names = {"Tools": client, "tools": tools}
                session = text.replace(">>> from refund_tools import Tools\n", "")
                runner.run(
                    doctest.DocTestParser().get_doctest(session, names, "", "", 0)
                )
    assert (runner.failures, len(shop.effects)) == (0, 2)


def test_the_table_of_expressions_is_accepted(tmp_path):
    overlay = yaml.safe_load(re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1])
    table = re.search(r"\| To \| Write \|(.*?)\n\n", PAGE, re.DOTALL)[1]
    sources = re.findall(r"`([^`]*order[^`]*)`", table)
    computed = {f"v{n}": {"value": source} for n, source in enumerate(sources)}
    overlay["tools"]["refund_order"]["output"] = computed
    package = generated(overlay, tmp_path / "all")
    settings = {"context": {"customer_id": "cus_1"}, "approver": lambda request: True}
    with (
        Shop() as shop,
        package.Tools(base_url=shop.url, auth=shop.token, **settings) as tools,
    ):
        data = tools.refund_order(order_id="ord_1001", amount=1)["data"]
    assert (
        len([value for value in data.values() if value is not None]) == len(sources) > 0
    )
