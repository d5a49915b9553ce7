"""Installed as users install them: by pip, in new environments outside the checkout."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path

import httpx2
import pytest
from mcp import Client, StdioServerParameters

from tests.support import needs
from tests.support.packages import ROOT, toolcharter
from tests.support.shop import Shop, shop_package
from toolcharter_runtime.version import RELEASE

OVERLAY = ROOT / "specs" / "shop.overlay.yaml"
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


def files_in(folder):
    return {
        path.relative_to(folder): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and {"__pycache__", ".ruff_cache"}.isdisjoint(path.parts)
    }


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A git repository of what is installed, with the wheels of `make dist` in it."""
    builder = Environment(tmp_path_factory.mktemp("source"))
    probe = ("download", "--quiet", "--retries", "1", "setuptools")
    if builder.run(sys.executable, "-m", "pip", *probe).returncode:
        needs.missing("pip cannot reach a package index")
    source = builder.folder / "source"  # building leaves files beside the source
    for name in ("generator", "templates"):
        shutil.copytree(ROOT / name, source / name, ignore=LEFT_BY_TOOLS)
    for name in ("pyproject.toml", "README.md", "Makefile", ".gitignore"):
        shutil.copy(ROOT / name, source)
    git = (needs.program("git"), "-C", source)
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    builder.output(*git, "init")
    builder.output(*git, "add", ".")
    builder.output(*git, *author, "commit", "--no-gpg-sign", "--message", "Copy")
    ours = ("--old-file=.venv/created", f"BIN={Path(sys.executable).parent}")
    builder.output(needs.program("make"), "-C", source, *ours, "dist")
    return source


@pytest.fixture
def environment(tmp_path, source):
    return Environment(tmp_path)


def wheel(source, name):
    return source / "dist" / f"{name}-{RELEASE}-py3-none-any.whl"


def test_each_wheel_holds_the_whole_runtime(source):
    runtime = files_in(ROOT / "generator" / "toolcharter_runtime")
    for name in ("toolcharter", "toolcharter_runtime"):
        with zipfile.ZipFile(wheel(source, name)) as archive:
            held = [Path(each) for each in archive.namelist()]
        inside = {
            Path(*p.parts[1:]) for p in held if p.parts[0] == "toolcharter_runtime"
        }
        assert inside == runtime.keys()
        assert any(p.parts[0] == "toolcharter" for p in held) == (name == "toolcharter")


def test_the_generator_works_from_a_wheel_and_from_a_git_url(
    environment, source, tmp_path
):
    generate = (environment.bin / "toolcharter", "generate", OVERLAY)
    committed = files_in(ROOT / "generated_example" / "shop_tools")

    environment.install(wheel(source, "toolcharter"))
    environment.output(*generate, "--out", "from_wheel", PATH="")
    assert files_in(tmp_path / "from_wheel" / "shop_tools") == committed

    environment.pip("uninstall", "--yes", "toolcharter")
    environment.install(f"git+{source.as_uri()}")
    environment.output(*generate, "--out", "from_git", PATH="")
    assert files_in(tmp_path / "from_git" / "shop_tools") == committed


def install_project(environment, **settings):
    """Generates the shop as a project, and leaves only what pip installs of it."""
    project = environment.folder / "project"
    shop_package(project, project=True, **settings)
    environment.install(project)
    shutil.rmtree(project)


def check_guarded_write(environment):
    def call(name, **arguments):
        command = ("-m", "shop_tools", "call", name, json.dumps(arguments))
        done = environment.run(
            python, *command, "--context=customer_id=cus_1", **settings
        )
        return json.loads(done.stdout or pytest.fail(done.stderr))

    python = environment.bin / "python"
    assert environment.run(python, "-c", "import toolcharter").returncode != 0
    with Shop() as shop, tempfile.TemporaryDirectory() as state:
        settings = {
            "SHOP_TOKEN": shop.token,
            "SHOP_TOOLS_BASE_URL": shop.url,
            "XDG_STATE_HOME": state,
        }
        call("quote_refund", order_id="ord_1001", sku="SOCKS")
        too_much, first, second = (
            call("refund_order", order_id="ord_1001", amount=amount)
            for amount in (9000, 1800, 1800)
        )
    assert too_much["error"]["code"] == "over_paid"
    assert (first["ok"], second["replayed"]) == (True, True)
    assert shop.effects == [{"refunded": "ord_1001", "amount": 1800}]


def check_servers(environment, api):
    async def tool_names():
        server = StdioServerParameters(command=python, args=[*run, "mcp"], env=settings)
        async with Client(server) as client:
            return [tool.name for tool in (await client.list_tools()).tools]

    python, run = str(environment.bin / "python"), ["-m", "shop_tools"]
    settings = {
        "SHOP_TOKEN": "unused",
        "SHOP_TOOLS_BASE_URL": api.url,
        "SHOP_TOOLS_LEDGER": str(environment.folder / "ledger"),
    }
    assert "get_order" in asyncio.run(tool_names())
    command = [python, *run, "console", "--port=0", "--by=ana"]
    with (
        subprocess.Popen(
            command,
            env=settings,
            cwd=environment.folder,
            stdout=subprocess.PIPE,
            text=True,
        ) as console,
        httpx2.Client(follow_redirects=True, trust_env=False) as browser,
    ):
        try:
            page = browser.get(console.stdout.readline().split()[-1])
            assert (page.status_code, "shop_tools" in page.text) == (200, True)
            script = browser.get(page.url.join("/static-files/console.js"))
            assert script.status_code == 200
        finally:
            console.kill()


def test_the_example_runs_on_the_runtime_alone(environment, source, api, tmp_path):
    example = tmp_path / "example"
    shutil.copytree(ROOT / "generated_example", example, ignore=LEFT_BY_TOOLS)
    assert len(files_in(example / "shop_tools")) < 25
    environment.pip("install", "--no-deps", example)
    failed = environment.run(environment.bin / "python", "-c", "import shop_tools")
    assert "Install the toolcharter_runtime wheel" in failed.stderr

    printed = toolcharter("generate", OVERLAY, "--out", tmp_path / "unused").stdout
    environment.install(source / printed.split('"')[-2])
    check_guarded_write(environment)
    check_servers(environment, api)

    environment.pip("uninstall", "--yes", "toolcharter-runtime", "shop-tools")
    url = f"git+file://localhost{source}#subdirectory=generator"
    requirement = f"toolcharter-runtime[mcp,console] @ {url}"
    install_project(environment, runtime_requirement=requirement)
    check_guarded_write(environment)
    check_servers(environment, api)


def test_a_copied_package_runs_with_neither_distribution(environment):
    install_project(environment, runtime="copied")
    python = environment.bin / "python"
    assert environment.run(python, "-c", "import toolcharter_runtime").returncode != 0
    check_guarded_write(environment)
    environment.output(
        python, "-c", "from shop_tools.integrations.testing import fake; fake()"
    )
