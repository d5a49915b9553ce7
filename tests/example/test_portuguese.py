"""The shop's Portuguese overlay gives a model no English."""

import re

import pytest

from tests.support.api import HANG_UP, Reply
from tests.support.packages import ROOT, import_package, toolcharter
from tests.support.shop import Shop
from toolcharter_runtime.phrases import catalogue

COMMON = "the is not of and to it this with at an be was call must needs or if"
# Keys whose values a model reads as prose. The rest are names and codes.
PROSE = ("description", "message", "hint", "note", "notes", "title")


def words(text):
    """Names, which have underscores, dots, slashes or quotes, are no words."""
    text = re.sub(r"\{\w+\}|\S*\w[_./]\w\S*|\S+\[\]\S*|[`'\"][^`'\"]*[`'\"]", " ", text)
    return set(re.findall(r"[^\W\d_]{2,}", text.lower()))


ENGLISH = words(" ".join(catalogue("en").values())) - words(
    " ".join(catalogue("pt").values())
) | words(COMMON)
# The API's own field names, which a description lists.
ENGLISH -= {"id", "status", "total", "amount", "cursor", "item", "refunded"}


def english_in(value, key=""):
    if isinstance(value, dict):
        return [text for k, inner in value.items() for text in english_in(inner, k)]
    if isinstance(value, list):
        return [text for inner in value for text in english_in(inner, key)]
    found = key in PROSE and isinstance(value, str) and words(value) & ENGLISH
    return [(value, found)] if found else []


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    out = tmp_path_factory.mktemp("loja")
    overlay = ROOT / "specs" / "shop.pt.overlay.yaml"
    result = toolcharter("generate", overlay, "--out", out, "--strict")
    assert result.exit_code == 0, result.output
    return import_package(out / "loja_tools")


def test_english_is_noticed():
    assert english_in({"error": {"fields": [{"message": "Must be an integer."}]}})


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("provider", ["anthropic", "openai", "openai-responses"])
def test_definitions(package, provider, strict):
    assert english_in(package.definitions(provider, strict=strict)) == []


def test_what_the_guards_and_the_shop_refuse(package):
    charge = {"cliente": "cus_1", "valor": 900}
    refund = {"pedido": "ord_1001", "valor": 1}
    with Shop() as shop, package.Tools(base_url=shop.url, auth=shop.token) as staff:
        tools = staff.view(context={"customer_id": "cus_1"})
        results = [
            tools.call("cobrar", {}),
            tools.call("cobrar_cliente", "{"),
            tools.call("cobrar_cliente", "[]"),
            tools.call("cobrar_cliente", {"clinte": "cus_1", "valor": "x"}),
            tools.call("cobrar_cliente", {"cliente": "x", "valor": 10**6, "zz": 1}),
            tools.call("cobrar_cliente", charge | {"valor": 0, "descricao": "x" * 999}),
            tools.call("listar_pedidos", {"desde": "ontem", "limite": 1.5}),
            tools.call("enviar_mensagem", {"cliente": None, "texto": "\ud800"}),
            tools.call("cobrar_cliente", charge | {"valor": 9000}),
            tools.view(approver=lambda _: False).call(
                "cancelar_pedido", {"pedido": "ord_1001"}
            ),
            tools.call("cobrar_cliente", charge),
            tools.call("cobrar_cliente", charge),
            tools.call("cobrar_cliente", charge | {"descricao": "Outra"}),
            *(
                tools.call("enviar_mensagem", {"cliente": "cus_1", "texto": f"Oi {n}"})
                for n in range(6)
            ),
            tools.call("reembolsar_pedido", refund),
            tools.call("calcular_reembolso", {"pedido": "ord_1001"}),
            tools.call("reembolsar_pedido", refund | {"valor": 9000}),
            tools.call("consultar_pedido", {"pedido": "ord_1003"}),
            tools.call("consultar_pedido", {"pedido": "ord_404"}),
            tools.call("calcular_reembolso", {"pedido": "ord_404"}),
            staff.call("cobrar_cliente", charge | {"cliente": "cus_3"}),
            staff.call("listar_pedidos", {"limite": 1}),
            staff.view(auth="errada").call("listar_pedidos", {}),
            staff.view(reads_only=True).call("cobrar_cliente", charge),
        ]
        tools.operator.pause(by="ana")
        results.append(tools.call("cobrar_cliente", charge | {"valor": 5}))
    assert english_in(results) == []
    assert {r["error"]["code"] for r in results if not r["ok"]} >= {
        *("unknown_tool", "invalid_arguments", "approval_required", "approval_denied"),
        *("idempotency_conflict", "limit_exceeded", "prepare_required", "paused"),
        *("acima_do_pago", "pedido_inexistente", "pagamento_recusado", "unauthorized"),
    }


FAILURES = [
    HANG_UP,
    *(Reply(b"", status) for status in (302, 400, 403, 404, 408, 409, 418, 500, 503)),
    Reply(b"", 429, {"Retry-After": "900"}),
    Reply(b"{"),
    Reply(b"<html></html>", 200, {"Content-Type": "text/html"}),
    Reply({"orders": [{"id": "ord_1"}] * 5000, "has_more": True}),
]


@pytest.mark.parametrize("failure", FAILURES)
def test_what_a_failing_api_causes(package, api, clock, failure):
    clock.skip_pauses()
    api.default = failure
    charge = {"cliente": "cus_1", "valor": 900}
    settings = {"base_url": api.url, "auth": "segredo"}
    with package.Tools(**settings, context={"customer_id": "cus_1"}) as tools:
        results = [
            tools.call("listar_pedidos", {"cliente": "cus_1"}),
            tools.call("cobrar_cliente", charge),
            tools.call("cobrar_cliente", charge),
            tools.call("calcular_reembolso", {"pedido": "ord_1"}),
        ]
    assert not all(result["ok"] for result in results)
    assert english_in(results) == []
