"""A FastAPI application in place of a spec."""

import json
import sys
import venv

import pytest
import yaml

from tests.support.packages import import_package, one_operation, toolcharter
from toolcharter.documents import is_application

APP = '''
from fastapi import FastAPI
from pydantic import BaseModel

print("starting")
app = FastAPI(title="Depot")

class Truck(BaseModel):
    id: int
    name: str

@app.get("/trucks/{truck_id}")
def get_truck(truck_id: int) -> Truck:
    """Returns one truck of the depot. It may be away."""

@app.get("/v1/drivers/")
def index() -> list[Truck]: ...

def create_app():
    return app
'''


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "TOOLCHARTER_PYTHON"):
        monkeypatch.delenv(name, raising=False)


def test_from_an_application_to_a_working_tool(tmp_path, api):
    (tmp_path / "backend").mkdir()
    (tmp_path / "backend" / "main.py").write_text(APP)
    path = tmp_path / "overlays" / "depot.yaml"
    routes = ("GET /trucks/{truck_id}", "GET /v1/drivers/")
    toolcharter("init", "backend/main:create_app", *routes, "-o", path)
    overlay = yaml.safe_load(path.read_text())
    assert overlay["spec"] == "../backend/main:create_app"
    assert {name: tool["does"] for name, tool in overlay["tools"].items()} == {
        "get_truck": "Returns one truck of the depot.",
        "index_drivers": "Index",
    }
    path.write_text(path.read_text().replace("not_for: TODO", "not_for: Selling."))
    assert toolcharter("generate", path).exit_code == 0
    with import_package(path.parent / "depot_tools").Tools(base_url=api.url) as tools:
        assert tools.get_truck(truck_id=7)["ok"]
    assert api.requests[0].target == "/trucks/7"
    assert "main" not in sys.modules
    assert [each.name for each in (tmp_path / "backend").iterdir()] == ["main.py"]


def stand_in(spec):
    return f"class App:\n    def openapi(self): return {spec!r}\napp = App()\n"


@pytest.mark.parametrize(
    ("source", "code", "said"),
    [
        ("mian:app", "", "Did you mean 'main'?"),
        ("main:api", stand_in({}), "Did you mean main:app?"),
        ("main:app", "app = 3", "is not a FastAPI application"),
        ("main.py:app", "import absent_library", "needs 'absent_library'"),
        ("main:app", "\nraise KeyError('DB_URL')", "KeyError at main.py:2: 'DB_URL'"),
        ("main:app", "import os; os._exit(3)", "status 3"),
        ("main:app", stand_in({"openapi": "9"}), "main:app: error: The version"),
    ],
)
def test_a_fault_is_explained(tmp_path, source, code, said):
    (tmp_path / "main.py").write_text(code)
    result = toolcharter("list", source)
    assert result.exit_code == 2
    assert said in result.stderr


def test_the_projects_own_environment_is_used(tmp_path, monkeypatch):
    venv.create(tmp_path / ".venv", symlinks=True)
    (libraries,) = (tmp_path / ".venv").glob("lib/python*/site-packages")
    (libraries / "fastapi").mkdir()
    (libraries / "only_here.py").write_text(stand_in(one_operation()))
    (tmp_path / "main.py").write_text("from only_here import app")
    assert toolcharter("list", "main:app").stdout.split()[0] == "op"
    monkeypatch.setenv("TOOLCHARTER_PYTHON", sys.executable)
    assert "needs 'only_here'" in toolcharter("list", "main:app").stderr


def test_files_and_urls_are_not_applications(tmp_path):
    (tmp_path / "v1:spec").write_text(json.dumps(one_operation()))
    names = (
        "v1:spec",
        "C:spec.json",
        "C:\\api\\spec",
        "C:/spec",
        "http://a/b:c",
        "a:80",
    )
    assert not any(map(is_application, names))
    assert is_application("shop.main:api.app")
