"""How a package and the installed runtime depend on each other."""

import ast
import importlib
import json
import shutil
import tomllib

import pytest
from packaging.requirements import Requirement

from tests.support.api import Reply
from tests.support.packages import (
    ROOT,
    import_package,
    obj,
    one_operation,
    read_tool,
    toolcharter,
    write_overlay,
    write_tool,
)
from toolcharter.build import build
from toolcharter.emit import runtime_copy
from toolcharter_runtime import generated
from toolcharter_runtime.version import RELEASE

SPEC = one_operation("POST /pay", body=obj(amount="integer"), returns=obj(id="string"))
TOOLS = {
    "pay": write_tool(
        approval="never",
        limit={"calls": 2, "per": "1h"},
        rules={"too_much": {"require": "args.amount < 10", "says": "Too much."}},
    )
}
WHEEL = "toolcharter-runtime @ https://example.com/toolcharter_runtime.whl"
# Packages that are in use import these, so this list only grows.
RELEASED_NAMES = """
    ApprovalRequest AsyncClient Charter.load Charter.definitions ConfigurationError
    Failure OperatorError Result Success SyncClient TrailRecord require_runtime cli.main
    console.create_app langchain.as_tools mcp.create_server openai_agents.approval_for
    openai_agents.as_tools pydantic_ai.as_toolset
"""


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    integrations = list(runtime_copy.INTEGRATIONS)
    folder = tmp_path_factory.mktemp("library")
    overlay = write_overlay(
        folder, SPEC, TOOLS, integrations=integrations, project=True
    )
    assert toolcharter("generate", overlay).exit_code == 0
    return folder / "out"


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original / "demo_tools", tmp_path / "demo_tools")


def test_generated_code_imports_one_module_of_the_runtime(original):
    modules = {
        getattr(node, "module", None) or node.names[0].name
        for path in original.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Import | ast.ImportFrom)
    }
    assert {each for each in modules if "toolcharter" in each} == {generated.__name__}


def test_the_released_names_stay():
    for name in RELEASED_NAMES.split():
        first, _, second = name.partition(".")
        found = getattr(generated, first)
        assert callable(getattr(found, second)) if second else found


@pytest.mark.parametrize("needed", ["0.10.0", "99.0.0"])
def test_a_runtime_that_is_too_old_is_named_before_anything_else(folder, needed):
    version, init = folder / "_version.py", folder / "__init__.py"
    version.write_text(version.read_text().replace(RELEASE, needed))
    init.write_text(init.read_text().replace("Failure,", "NameOfALaterRelease,"))
    with pytest.raises(ImportError) as raised:
        import_package(folder)
    assert f"{needed} or newer, but {RELEASE} is installed. Install" in str(
        raised.value
    )


def test_an_older_package_runs_on_a_newer_runtime(folder, api, monkeypatch):
    monkeypatch.setattr("toolcharter_runtime.version.RELEASE", "1.0.0")
    with import_package(folder).Tools(base_url=api.url) as tools:
        assert tools.pay(amount=1)["ok"]


@pytest.mark.parametrize(
    ("steps", "key"),
    [
        ((), "novelty"),
        (("tools", 0), "novelty"),
        (("tools", 0, "limit"), "novelty"),
        (("tools", 0, "rules", 0), "novelty"),
        (("tools", 0, "request", "inputs", 0), "novelty"),
        (("tools", 0, "request", "inputs", 0), "encode"),
        (("tools", 0), "approval"),
        ((), "format"),
    ],
)
def test_a_key_or_word_that_the_runtime_does_not_know_is_refused(folder, steps, key):
    file = folder / "contracts.json"
    holder = contracts = json.loads(file.read_bytes())
    for step in steps:
        holder = holder[step]
    holder[key] = "of a later release"
    file.write_text(json.dumps(contracts))
    with pytest.raises(generated.ConfigurationError, match=f"{key}.*Install the"):
        import_package(folder)


def test_two_packages_share_the_runtime_and_no_state(generate, api, monkeypatch):
    clients = []
    for name, language, token in (("one", "en", "first"), ("two", "pt", "second")):
        auth = {"type": "bearer", "env": f"{name.upper()}_TOKEN"}
        monkeypatch.setenv(auth["env"], token)
        package = generate(SPEC, TOOLS, package=name, language=language, auth=auth)
        clients.append(package.Tools(base_url=api.url))
    api.default = Reply({"id": "p"}, headers={"Set-Cookie": "session=1"})
    with clients[0] as one, clients[1] as two:
        assert type(one).__base__ is type(two).__base__
        assert [one.pay(amount=n)["ok"] for n in (1, 2, 3)] == [True, True, False]
        one.operator.pause()
        assert two.pay(amount=1) == {"ok": True, "data": {"id": "p"}}
        english, portuguese = (c.pay(amount=[])["error"] for c in (one, two))
        assert english["message"] != portuguese["message"]
        assert [record["package"] for record in two.operator.trace()] == ["two"] * 2
    sent = [(r.headers["authorization"], r.headers["cookie"]) for r in api.requests]
    assert sent == [("Bearer first", None)] * 2 + [("Bearer second", None)]


def test_each_package_has_its_own_fake(generate):
    for field in ("first", "second"):
        spec = one_operation(returns=obj([field], **{field: "string"}))
        package = generate(spec, {"show": read_tool()}, integrations=["testing"])
        testing = importlib.import_module(f"{package.__name__}.integrations.testing")
        with testing.fake() as tools:
            assert list(tools.show()["data"]) == [field]


def dependencies(tmp_path, **settings):
    overlay = write_overlay(tmp_path, SPEC, TOOLS, project=True, **settings)
    project = tomllib.loads(build(overlay).files["pyproject.toml"])["project"]
    return project["dependencies"]


def test_a_project_names_the_runtime_only_by_a_direct_reference(tmp_path):
    assert "toolcharter" not in str(dependencies(tmp_path))
    marked = f'{WHEEL} ; python_version >= "3.11"'
    assert marked in dependencies(tmp_path, runtime_requirement=marked)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"runtime_requirement": "toolcharter-runtime>=0.2"}, "a stranger's package"),
        ({"runtime_requirement": "other @ https://example.com/a"}, "direct reference"),
        ({"runtime_requirement": f"{WHEEL}\n[tool]"}, "direct reference"),
        ({"runtime_requirement": WHEEL}, "project: true"),
        (
            {"runtime_requirement": WHEEL, "project": True, "runtime": "copied"},
            "Remove",
        ),
        ({"runtime": "instaled"}, "installed"),
        ({"package": "toolcharter_runtime"}, "Try '"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(tmp_path, settings, message):
    result = toolcharter("generate", write_overlay(tmp_path, SPEC, TOOLS, **settings))
    assert result.exit_code != 0
    assert message in result.output


def test_changing_the_kind_of_runtime_leaves_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", False)
    package = tmp_path / "out" / "demo_tools"
    for edition, is_copied in ((2, True), (3, False), (1, True)):
        overlay = write_overlay(tmp_path, SPEC, TOOLS, toolcharter=edition)
        printed = toolcharter("generate", overlay).stdout
        assert (package / "_runtime").exists() == is_copied
        assert ("installed" in (package / "CONTRACTS.md").read_text()) != is_copied
        assert ('.whl[cel,mcp]"' in printed) != is_copied
        assert toolcharter("check", overlay).exit_code == 0
        import_package(package)


def project_of(path):
    return tomllib.loads((ROOT / path).read_text("utf-8"))["project"]


def test_the_distributions_and_a_copy_ask_for_the_same_libraries():
    slim = project_of("generator/pyproject.toml")
    extras = {
        name: list(each.requirements)
        for name, each in runtime_copy.INTEGRATIONS.items()
        if each.requirements
    }
    assert slim["optional-dependencies"] == extras | {"cel": [runtime_copy.CEL]}
    assert slim["dependencies"] == list(runtime_copy.BASE)
    assert {*runtime_copy.BASE} <= {*project_of("pyproject.toml")["dependencies"]}


@pytest.mark.parametrize(
    ("python", "system", "machine", "has_wheel"),
    [
        ("3.11", "linux", "aarch64", True),
        ("3.14", "darwin", "arm64", True),
        ("3.14", "win32", "AMD64", True),
        ("3.14", "win32", "ARM64", False),
        ("3.15", "linux", "x86_64", False),
    ],
)
def test_the_generator_asks_for_cel_only_where_it_exists(
    python, system, machine, has_wheel
):
    needed = map(Requirement, project_of("pyproject.toml")["dependencies"])
    [cel] = (each for each in needed if each.name == "cel-expr-python")
    platform = {
        "python_version": python,
        "sys_platform": system,
        "platform_machine": machine,
    }
    assert cel.marker.evaluate(platform) == has_wheel
