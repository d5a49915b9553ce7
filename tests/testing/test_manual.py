"""The samples of docs/testing.md, run as a reader would."""

import os
import re
import subprocess
import sys

from tests.example.test_contract_tests import ISOLATED_PYTEST
from tests.support.packages import ROOT
from tests.support.shop import shop_package


def test_the_samples_pass_twice_in_a_row_with_no_network(tmp_path):
    shop_package(tmp_path, integrations=["testing"])
    page = (ROOT / "docs" / "testing.md").read_text(encoding="utf-8")
    samples = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    for number, sample in enumerate(samples):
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
        assert f" {page.count('def test_')} passed" in done.stdout, done.stdout
    assert not (tmp_path / "state").exists()
