import re

import pytest
import yaml

from tests.authoring.overlays import save
from tests.authoring.refunds import edited, faults, package, refund, spec, warnings
from toolcharter.build import build_contracts
from toolcharter.diagnostics import UnusableInput
from toolcharter.overlay.phrases import phrases_file
from toolcharter.wording.contracts import limit_text
from toolcharter_runtime.phrases import catalogue

OWN = {"/language": "de", "/phrases": "de.yaml"}


def test_a_portuguese_description_has_no_english_glue(tmp_path):
    edits = {
        "/language": "pt-BR",
        "does": "Devolve dinheiro.",
        "not_for": {"text": "Calcular", "use": "quote_refund"},
        "output": ["id"],
        "approval/unless": {"amount": {"maximum": 5, "enum": [1, 2]}},
    }
    built = package(tmp_path, edits)
    assert built["language"] == "pt"
    assert built["tools"][2]["description"] == (
        "Devolve dinheiro.\n"
        "Não serve para: Calcular (utilize quote_refund).\n"
        "Chame primeiro quote_refund com os mesmos valores de order_id, no máximo 10m "
        "antes.\n"
        "Saída: id.\n"
        "Erros: order_not_found, over_paid, not_as_quoted.\n"
        "Escrita: não pode ser desfeita; exige aprovação humana, exceto quando amount "
        "está em [1,2] e amount <= 5; no máximo 10 chamadas a cada 1h; no máximo "
        "500.000 na soma de amount a cada 7d para todos os usuários juntos."
    )
    assert (
        limit_text({"calls": 1000, "per": 60}) == "1,000 calls per 1m"
    )  # for reviewers


def test_the_specs_descriptions_can_all_be_dropped(tmp_path):
    api = spec()
    post = api["paths"]["/orders/{order_id}/refunds"]["post"]
    fields = post["requestBody"]["content"]["application/json"]["schema"]["properties"]
    text = {"type": "string", "description": "English."}
    fields["note"] = {"properties": {"description": text}, "description": "English."}
    fields["amount"]["description"] = "English."
    edits = {"inputs/note": None, "inputs/order_id": {"description": "O pedido."}}
    assert str(refund(tmp_path, edits, api)["input_schema"]).count("English") == 3
    edits["/defaults/spec_descriptions"] = False
    shown = refund(tmp_path, edits, api)["input_schema"]["properties"]
    assert "English" not in str(shown)
    assert shown["order_id"]["description"] == "O pedido."
    assert shown["note"]["properties"] == {"description": {"type": "string"}}


def test_another_language_needs_its_phrases(tmp_path):
    ((line, error),) = faults(tmp_path, {"/language": "de"})
    assert line == "language: de"
    assert "not built in" in error


def test_phrases_of_ones_own(tmp_path):
    (tmp_path / "de.yaml").write_text('describe.calls: "{count} Aufrufe je {period}"')
    edits = OWN | {"limit": {"calls": 1, "per": "1h"}}
    assert "1 Aufrufe je 1h" in refund(tmp_path, edits)["description"]
    assert "untranslated" in [each.code for each in warnings(tmp_path, edits)]


@pytest.mark.parametrize("language", ["en", "pt"])
def test_the_printed_phrases_are_a_whole_file(tmp_path, language):
    text = phrases_file(language)
    assert yaml.safe_load(text) == catalogue(language)
    (tmp_path / "de.yaml").write_text(text, "utf-8")
    assert "untranslated" not in [each.code for each in warnings(tmp_path, OWN)]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("describe.eror: a", "de.yaml:2: .*Did you mean 'describe.errors'"),
        ('describe.errors: "{code}"', "de.yaml:2: .*Did you mean 'codes'"),
        ("describe.errors: {codes}", "de.yaml:2: .*Put it in quotes"),
        ('describe.errors.one: "a"', "de.yaml:2: .*no phrase"),
    ],
)
def test_a_fault_in_the_phrases_is_placed_in_their_file(tmp_path, text, said):
    (tmp_path / "de.yaml").write_text(f"describe.output: Ausgabe\n{text}")
    with pytest.raises(UnusableInput) as raised:
        build_contracts(save(tmp_path, edited(OWN), spec()))
    assert re.search(said, str(raised.value))
