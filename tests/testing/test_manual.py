"""The samples of docs/testing.md, run as a reader would."""

import os
import shlex
import subprocess
import sys

import yaml

from tests.example.test_contract_tests import ISOLATED_PYTEST
from tests.support.api import Reply
from tests.support.manual import blocks, page
from tests.support.packages import toolcharter
from tests.support.shop import shop_package

PAGE = page("testing")


def test_the_samples_pass_twice_in_a_row_with_no_network(tmp_path):
    shop_package(tmp_path, integrations=["testing"])
    for number, sample in enumerate(blocks("python", PAGE)):
        (tmp_path / f"test_sample_{number}.py").write_text(sample, encoding="utf-8")
    for _ in range(2):
        done = subprocess.run(
            [sys.executable, "-c", ISOLATED_PYTEST],
            cwd=tmp_path,
            env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
            capture_output=True,
            text=True,
            check=False,
        )
        assert f" {PAGE.count('def test_')} passed" in done.stdout, done.stdout
    assert not (tmp_path / "state").exists()


def test_eval_saves_a_baseline_and_compares_with_it(tmp_path, api, monkeypatch):
    shop_package(tmp_path, **yaml.safe_load(blocks("yaml", PAGE)[0]))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shop.overlay.yaml").rename("tools.yaml")
    declines = {"index": 0, "message": {"role": "assistant", "content": "No."}}
    api.queue(*[Reply({"choices": [declines]})] * 4)
    for command in blocks("sh", PAGE)[0].replace("$URL", api.url).splitlines():
        result = toolcharter(*shlex.split(command)[1:])
        assert result.exit_code == 0, result.output
    assert len(api.requests) == 4
