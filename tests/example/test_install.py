"""Installed as users install them: by pip, in new environments outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import venv

import pytest

from tests.support import needs
from tests.support.packages import ROOT
from tests.support.shop import Shop

LEFT_BY_TOOLS = shutil.ignore_patterns("__pycache__", "*.egg-info", "build")


class Environment:
    def __init__(self, folder):
        self.folder = folder
        self.bin = folder / "venv" / "bin"
        venv.create(folder / "venv", symlinks=True)

    def run(self, *command, **variables):
        inherited = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
        return subprocess.run(
            command,
            cwd=self.folder,
            env=inherited | variables,
            capture_output=True,
            text=True,
            check=False,
        )

    def output(self, *command, **variables):
        done = self.run(*command, **variables)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def pip(self, *arguments):
        pip = (sys.executable, "-m", "pip", "--python", self.bin / "python")
        return self.output(*pip, "--disable-pip-version-check", *arguments)

    def install(self, requirement):
        pinned = ("--constraint", ROOT / ".ci" / "constraints.txt")
        self.pip("install", "--no-compile", *pinned, requirement)


@pytest.fixture
def environment(tmp_path):
    environment = Environment(tmp_path)
    probe = ("download", "--quiet", "--retries", "1", "setuptools")
    if environment.run(sys.executable, "-m", "pip", *probe).returncode:
        needs.missing("pip cannot reach a package index")
    return environment


def files_in(folder):
    return {
        path.relative_to(folder): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and {"__pycache__", ".ruff_cache"}.isdisjoint(path.parts)
    }


def test_the_generator_works_from_a_wheel_and_from_a_git_url(environment, tmp_path):
    source = tmp_path / "source"  # building leaves files beside the source
    for name in ("generator", "templates"):
        shutil.copytree(ROOT / name, source / name, ignore=LEFT_BY_TOOLS)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, source)
    generate = (environment.bin / "toolcharter", "generate")
    overlay = ROOT / "specs" / "shop.overlay.yaml"
    committed = files_in(ROOT / "generated_example" / "shop_tools")

    environment.pip("wheel", "--no-deps", "--wheel-dir", "wheels", source)
    environment.install(*(tmp_path / "wheels").iterdir())
    environment.output(*generate, overlay, "--out", "from_wheel", PATH="")
    assert files_in(tmp_path / "from_wheel" / "shop_tools") == committed

    git = (needs.program("git"), "-C", source)
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    environment.output(*git, "init")
    environment.output(*git, "add", ".")
    environment.output(*git, *author, "commit", "--no-gpg-sign", "--message", "Copy")
    environment.pip("uninstall", "--yes", "toolcharter")
    environment.install(f"git+{source.as_uri()}")
    environment.output(*generate, overlay, "--out", "from_git", PATH="")
    assert files_in(tmp_path / "from_git" / "shop_tools") == committed


def test_the_example_installs_and_runs_without_the_generator(environment, tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT / "generated_example", source, ignore=LEFT_BY_TOOLS)
    environment.install(source)
    shutil.rmtree(source)
    python = environment.bin / "python"
    assert environment.run(python, "-c", "import toolcharter").returncode != 0

    charge = ("call", "charge_customer", '{"customer_id": "cus_1", "amount": 500}')
    with Shop() as shop:
        settings = {"SHOP_TOKEN": shop.token, "SHOP_TOOLS_BASE_URL": shop.url}
        first, second = (
            json.loads(
                environment.output(python, "-m", "shop_tools", *charge, **settings)
            )
            for _ in range(2)
        )
    assert first["data"]["status"] == "succeeded"
    assert second["replayed"]
    assert len(shop.effects) == 1
