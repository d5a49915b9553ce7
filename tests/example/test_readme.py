"""The README's overlay generates, and its session prints what it shows."""

import re
import shutil
import subprocess
import sys
import textwrap

import pytest

from tests.support.packages import ROOT, toolcharter
from tests.support.shop import Shop

README = ROOT / "README.md"


def test_the_first_example_runs_as_shown(tmp_path, monkeypatch):
    blocks = dict(
        re.findall(r"```(\w+)\n(.*?)```", README.read_text("utf-8"), re.DOTALL)
    )
    (tmp_path / "billing.yaml").write_text(blocks["yaml"], "utf-8")
    (tmp_path / "session.txt").write_text(blocks["python"], "utf-8")
    (tmp_path / "specs").mkdir()
    shutil.copy(ROOT / "specs" / "shop.openapi.yaml", tmp_path / "specs")
    monkeypatch.chdir(tmp_path)
    assert toolcharter("generate", "billing.yaml", "--strict").exit_code == 0

    with Shop() as shop:
        monkeypatch.setenv("SHOP_TOKEN", shop.token)
        monkeypatch.setenv("BILLING_TOOLS_BASE_URL", shop.url)
        command = [sys.executable, "-m", "doctest", "session.txt"]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout
    assert shop.effects == [{"refunded": "ord_1004", "amount": 900}]


def test_the_opening_rule_is_the_one_that_runs():
    rule, overlay = re.findall(
        r"```yaml\n(.*?)```", README.read_text("utf-8"), re.DOTALL
    )
    assert textwrap.indent(rule, "    ") in overlay


@pytest.mark.parametrize(
    "page",
    [README, ROOT / "specs" / "README.md", *sorted(ROOT.glob("docs/*.md"))],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_links_between_pages_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    broken = []
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        text = path.read_text("utf-8") if anchor and path.is_file() else ""
        headings = re.findall(r"^#+ (.*)", text.lower(), re.MULTILINE)
        anchors = [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
        if not path.exists() or anchor not in ["", *anchors]:
            broken.append(f"{target}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    listed = re.findall(
        r"^\| \[.*?\]\(docs/(.*?)\)", README.read_text("utf-8"), re.MULTILINE
    )
    assert sorted(listed) == sorted(page.name for page in ROOT.glob("docs/*.md"))
