"""Names, descriptions and fixed phrases in languages other than English."""

import json

import pytest

from tests.support.packages import obj, one_operation, parameter, read_tool
from tests.wire.building import content, faults, package_of, tool

PERSIAN, FAMILY = "می\u200cخواهم", "👩\u200d👧"  # noqa: RUF001


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    names = ("situação", "Größe", "preço", "preco")
    fields = obj(
        ["n"],
        n={"type": "integer", "minimum": 1},
        dia={"type": "string", "format": "date"},
        cor={"enum": ["azul", "verde"]},
        anexo={"type": "string", "format": "binary"},
    )
    described = parameter("q", description=f"{PERSIAN} {FAMILY}\u200b\u202e")
    tools = {
        "buscar": tool(parameters=list(map(parameter, names))),
        "criar": tool("POST /", requestBody=content("multipart/form-data", fields)),
        "listar": tool(
            overlay=read_tool(max_items=1, does=f"{PERSIAN} {FAMILY}"),
            parameters=[described],
        ),
    }
    return package_of(tmp_path_factory, tools, language="pt", repair=False)


def schema_of(package, name):
    shown = package.definitions("anthropic")
    return next(each["input_schema"] for each in shown if each["name"] == name)


def test_accents_are_dropped_and_no_other_name_moves(package, send):
    names = set(schema_of(package, "buscar")["properties"])
    assert names == {"situacao", "Grosse", "pre_o", "preco"}
    sent = send("buscar", situacao="a", preco="b").query
    assert sent == [("preco", "b"), ("situação", "a")]


def test_the_released_spelling_still_works_in_a_call(tools, send):
    assert send("buscar", situa_o="a").query == [("situação", "a")]
    assert faults(tools.call("buscar", {"situa_o": "a", "situacao": "b"}))


def test_the_released_spelling_still_works_in_an_overlay(generate):
    spec = one_operation(parameters=[parameter("situação")])
    tools = {name: read_tool(inputs=[name]) for name in ("situa_o", "situacao")}
    package = generate(spec, tools)
    for name in tools:
        assert list(schema_of(package, name)["properties"]) == [name]


def test_joiners_stay_and_other_invisible_characters_go(package, ask):
    description = schema_of(package, "listar")["properties"]["q"]["description"]
    assert description == f"{PERSIAN} {FAMILY}"
    assert description in package.definitions("anthropic")[-1]["description"]
    error = ask("listar", {"message": PERSIAN}, status=400)["error"]
    assert error["message"] == PERSIAN


def test_faults_and_notes_are_in_the_overlays_language(package, tools, ask):
    result = tools.call("criar", {"n": "1", "dia": "x", "cor": "azull", "anexo": "a b"})
    assert {name: fault["message"] for name, fault in faults(result).items()} == {
        "n": "Deve ser um número inteiro, e não um texto.",
        "dia": "Deve estar no formato date (por exemplo, 2030-01-31).",
        "cor": 'Deve ser um destes valores: "azul", "verde". Você quis dizer "azul"?',
        "anexo": "Deve ser o próprio conteúdo em base64, e não um caminho ou uma URL.",
    }
    assert result["error"]["hint"].startswith("Nada foi enviado.")
    assert ask("listar", [1, 2])["truncated"]["message"].startswith("Mostrando")
    assert ask("listar", {}, status=404)["error"]["message"] == "A API respondeu 404."
    assert "nunca um caminho" in json.dumps(schema_of(package, "criar"))
