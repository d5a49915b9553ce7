"""The generated code is the product: stable, clean, typed, and never fooled by text."""

import fnmatch
import importlib
import os
import shutil
import subprocess
import sys
import textwrap
import tomllib
import typing

import pytest

from tests.support import needs
from tests.support.packages import (
    ROOT,
    import_package,
    obj,
    one_operation,
    parameter,
    read_tool,
    toolcharter,
    write_overlay,
    write_tool,
)
from toolcharter.build import build
from toolcharter.emit.runtime_copy import INTEGRATIONS

HOSTILE = '"""\nimport os; os._exit(7) # \\N{x} \\ {{ 7*7 }} \x1b[31m\u202e \'\'\' "'
ODD_KEYS = ["from", "_id", "__x", "str", "list", "self", "a b", "é", "ﬁ", "", HOSTILE]
NODE = {"$ref": "#/components/schemas/Node"}
NEST = {"$ref": "#/components/schemas/Nest"}
SPEC = one_operation(
    "POST /orders/{id}",
    parameters=[parameter("id", "path", description=HOSTILE)],
    body=obj(
        count="integer",
        state={"enum": ["open", HOSTILE, 1.5]},
        speed={"type": "string", "enum": ["slow", "fast"]},
        odd=obj(**dict.fromkeys(ODD_KEYS, "string")),
        tree=NODE,
        nest=NEST,
    ),
    returns=obj(["total"], total="integer", _rev="string", cost="integer"),
    schemas={
        "Node": obj(
            children={"type": "array", "items": NODE},
            parent={"anyOf": [NODE, {"type": "string"}], "nullable": True},
        ),
        "Nest": {"anyOf": [{"type": "string"}, {"type": "array", "items": NEST}]},
    },
)
TOOLS = {
    "place_order": write_tool(does=HOSTILE, not_for=HOSTILE, output=["total", "_rev"]),
    "list": read_tool(),
    "Path": read_tool(),
}


def run(*arguments, cwd, **environment):
    return subprocess.run(
        [sys.executable, "-m", *map(str, arguments)],
        cwd=cwd,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=False,
    )


def contents(folder):
    files = (p for p in folder.rglob("*") if p.is_file() and p.suffix != ".pyc")
    return {path.relative_to(folder): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    overlay = write_overlay(
        tmp_path_factory.mktemp("code"), SPEC, TOOLS, integrations=[], runtime="copied"
    )
    result = toolcharter("generate", overlay)
    assert result.exit_code == 0, result.output
    return overlay.parent / "out"


@pytest.fixture(scope="module")
def whole_project(tmp_path_factory):
    settings = {"integrations": list(INTEGRATIONS), "project": True}
    folder = tmp_path_factory.mktemp("project")
    overlay = write_overlay(folder, one_operation(), {"t": read_tool()}, **settings)
    assert toolcharter("generate", overlay).exit_code == 0
    return folder / "out"


def test_output_depends_only_on_what_the_tools_use(out, tmp_path):
    other = SPEC | {"info": {"title": "Other", "version": "2"}}
    other["paths"] = SPEC["paths"] | {"/broken": {"get": {"parameters": 7}}}
    overlay = write_overlay(
        tmp_path / "elsewhere", other, TOOLS, integrations=[], runtime="copied"
    )
    (tmp_path / "ruff.toml").write_text("line-length = 40")

    result = run("toolcharter", "generate", overlay, cwd=tmp_path, PYTHONHASHSEED="7")
    assert result.returncode == 0, result.stderr
    assert contents(overlay.parent / "out") == contents(out)


@pytest.mark.parametrize("command", [["check"], ["format", "--check"]])
def test_ruff_finds_nothing(out, whole_project, command):
    options = ["--isolated", "--no-cache", "--target-version", "py311"]
    for folder in (out, whole_project):
        result = run("ruff", *command, *options, ".", cwd=folder)
        assert result.returncode == 0, result.stdout


def test_imports_and_exports_are_in_order(whole_project):
    options = ["--isolated", "--no-cache", "--select", "I,RUF022"]
    result = run("ruff", "check", *options, ".", cwd=whole_project)
    assert result.returncode == 0, result.stdout


def test_mypy_passes_the_package_and_catches_a_users_mistakes(out, tmp_path):
    program = """\
        from demo_tools import AsyncTools, Tools

        result = Tools().place_order(id="o1", odd={"_id": "a", "from": "b"})
        if result["ok"]:
            total: int = result["data"]["total"]
            result["data"]["_rev"].upper()
            result["data"]["totl"]  # wrong
            result["data"]["cost"]  # wrong
        else:
            result["error"]["code"].upper()
        Tools().place_order(id="o1", count="3")  # wrong
        Tools().place_order(id="o1", speed="quick")  # wrong
        Tools().place_order(id="o1", cuont=3)  # wrong
        Tools().place_order()  # wrong

        async def place() -> None:
            await AsyncTools().place_order(id=1)  # wrong
        """
    lines = textwrap.dedent(program).splitlines()
    (tmp_path / "user.py").write_text("\n".join(lines))

    result = run("mypy", "--strict", "user.py", out / "demo_tools", cwd=tmp_path)
    errors = [line for line in result.stdout.splitlines() if ": error:" in line]
    assert {error.split(": error")[0] for error in errors} == {
        f"user.py:{n}" for n, line in enumerate(lines, 1) if line.endswith("# wrong")
    }, result.stdout


def test_text_stays_text_and_keys_keep_their_spelling(out, api):
    package = import_package(out / "demo_tools")
    odd = dict.fromkeys(ODD_KEYS, "x")
    with package.Tools(base_url=api.url, approver=lambda _: True) as tools:
        assert tools.place_order(id="o1", state=HOSTILE, odd=odd)["ok"]
    assert api.requests[0].json == {"state": HOSTILE, "odd": odd}
    assert "{{ 7*7 }}" in package.Tools.place_order.__doc__
    assert list(package.models.PlaceOrderInputOdd.__annotations__) == sorted(ODD_KEYS)


def test_a_large_record_that_recurs_has_one_type(generate):
    user = obj(**dict.fromkeys("abcdefgh", "string"))
    reply = obj(author=user, editor=user, tag=obj(id="string"), shop=obj(id="string"))
    models = generate(one_operation(returns=reply), {"t": read_tool()}).models
    types = typing.get_type_hints(models.TOutput)
    assert types["author"] is types["editor"]
    assert types["tag"] is not types["shop"]


def test_the_runtime_is_copied_unchanged_with_only_what_was_asked_for(out):
    copied = contents(out / "demo_tools" / "_runtime")
    source = contents(ROOT / "generator" / "toolcharter_runtime")
    assert copied.items() <= source.items()
    left_out = {
        p.parent.name if p.stem == "__init__" else p.stem
        for p in source.keys() - copied.keys()
    }
    assert {"mcp", "postgres", "langchain"} <= left_out
    assert not any(b"import toolcharter" in text for text in copied.values())


def test_a_users_ruff_stays_off_the_package_even_when_files_are_named(out, tmp_path):
    shutil.copytree(out, tmp_path, dirs_exist_ok=True)
    (tmp_path / "ruff.toml").write_text('line-length = 40\nlint.select = ["ALL"]')
    for name in ("mine.py", "demo_tools/tools.py"):
        with (tmp_path / name).open("a") as file:
            file.write("import os;x=1\n")
    named = ["mine.py", "demo_tools/tools.py", "demo_tools/_runtime/text.py"]
    for command in (["check"], ["format", "--check"]):
        for paths in (["."], named, ["--force-exclude", *named]):
            said = run("ruff", *command, "--no-cache", *paths, cwd=tmp_path).stdout
            assert "mine.py" in said
            assert "demo_tools" not in said


def test_a_pull_request_folds_the_runtime_and_shows_the_contracts(out, tmp_path):
    shutil.copytree(out, tmp_path, dirs_exist_ok=True)
    git = [needs.program("git"), "-C", tmp_path / "demo_tools"]
    subprocess.run([*git, "init", "--quiet", tmp_path], check=True)
    names = ["_runtime/http/api.py", "contracts.json", "CONTRACTS.md", "tools.py"]
    asked = [*git, "check-attr", "linguist-generated", *names]
    marks = subprocess.check_output(asked, text=True).splitlines()
    assert [mark.split()[-1] for mark in marks] == ["true", *["unspecified"] * 3]


def test_one_file_holds_a_version_that_follows_the_runtime(out, generate):
    def version(package):
        module = importlib.import_module(f"{package.__name__}._runtime.version")
        return module.runtime_version()

    ours = version(import_package(out / "demo_tools"))
    stamped = [name for name, text in contents(out).items() if ours.encode() in text]
    assert [path.name for path in stamped] == ["_version.py"]
    tools = {"other": read_tool()}
    assert (
        version(generate(one_operation(), tools, integrations=[], runtime="copied"))
        == ours
    )
    assert (
        version(
            generate(
                one_operation(), tools, integrations=["postgres"], runtime="copied"
            )
        )
        != ours
    )


def test_a_project_gets_and_needs_only_what_it_uses(tmp_path):
    def project(name, tool, **settings):
        spec = one_operation(parameters=[parameter("q")])
        overlay = write_overlay(
            tmp_path / name,
            spec,
            {"t": tool},
            project=True,
            runtime="copied",
            **settings,
        )
        files = build(overlay).files
        return files, tomllib.loads(files["pyproject.toml"])

    files, plain = project("plain", read_tool(), integrations=[])
    assert "cel" not in str(plain["project"]["dependencies"])
    assert not [name for name in files if "console" in name or name.endswith("/pt.py")]

    rules = {"empty": {"require": "has(args.q)", "says": "Give a query."}}
    settings = {"integrations": ["console"], "language": "pt"}
    files, full = project("full", read_tool(rules=rules), **settings)
    assert "cel-expr-python" in str(full["project"]["dependencies"])
    assert "starlette" in str(full["project"]["optional-dependencies"]["console"])
    assert "demo_tools/_runtime/phrases/pt.py" in files
    source = ROOT / "generator/toolcharter_runtime/integrations/console"
    for path in contents(source):
        assert f"demo_tools/_runtime/integrations/console/{path}" in files
    # An installed package holds only the modules and the declared data.
    globs = full["tool"]["setuptools"]["package-data"]["demo_tools"]
    for name in files:
        folder, _, inside = name.partition("/")
        if folder == "demo_tools" and not name.endswith(".py") and inside[0] != ".":
            assert any(fnmatch.fnmatch(inside, each) for each in globs), name


def test_computed_outputs_and_extra_inputs_are_typed(generate):
    tool = read_tool(
        extra_inputs={"label": {"type": "string", "required": True}},
        output={
            "total": None,
            "double": {"value": "response.total * size(args.label)"},
        },
    )
    spec = one_operation(returns=obj(["total"], total="integer"))
    models = generate(spec, {"t": tool}).models
    assert typing.get_type_hints(models.TInput) == {"label": str}
    assert typing.get_type_hints(models.TOutput) == {"total": int, "double": int}
