"""`init` keeps what matters in a reply: its content, its money and its outcome."""

import json

import pytest
import yaml

from tests.support.packages import obj, one_operation, toolcharter


def array(items):
    return {"type": "array", "items": items}


def texts(names, **others):
    return obj(**dict.fromkeys(names.split(), "string"), **others)


HIT = obj(
    highlights=array(texts("field snippet")),
    highlight="object",
    document={"type": "object", "additionalProperties": {"type": "object"}},
    text_match="integer",
    text_match_info=texts("score best_field_score"),
)
SPLIT = texts("user journal_id type date currency_id currency_code amount description")
GROUP = texts("created_at updated_at user group_title", transactions=array(SPLIT))
ACCOUNT = texts("created_at name type iban currency_code current_balance notes")
MONEY = texts("value currency")


@pytest.mark.parametrize(
    ("reply", "wanted"),
    [
        (obj(found="integer", page="integer", hits=array(HIT)), "hits[].document"),
        (array(obj(id="string", score="number", payload="object")), "payload"),
        (
            obj(hits=obj(hits=array(texts("_id _index", _source="object")))),
            "hits.hits[]._source",
        ),
        (
            obj(data=array(texts("type id", attributes=GROUP))),
            "data[].attributes.transactions[].amount",
        ),
        (
            obj(data=texts("type id", attributes=ACCOUNT)),
            "data.attributes.current_balance data.attributes.currency_code",
        ),
        (texts("id status created_at", amount=MONEY), "id status amount"),
        (texts("model created_at response thinking done error"), "response error"),
        (
            texts("model created_at done_reason", message=texts("role content")),
            "message.content done_reason",
        ),
        (texts("id name status failure_reason"), "failure_reason"),
        (texts("id name failure failure_detail"), "failure failure_detail"),
        (texts("id number orderStatus paymentStatus"), "orderStatus paymentStatus"),
        (texts("id status", failed_items=array(texts("id"))), "failed_items"),
        (texts("id status", total_money=MONEY), "total_money"),
        (texts("id status", netAmount=texts("a b c value currency")), "netAmount"),
        (texts("id label", result=texts("id status")), "result.status"),
        (
            obj(notes=array(texts("text")), sale=texts("id amount a b c d e f g")),
            "sale.id sale.amount",
        ),
        (obj(data=texts("id name"), errors=array(texts("message"))), "data.id errors"),
    ],
)
def test_init_keeps_what_matters(tmp_path, reply, wanted):
    spec, overlay = tmp_path / "spec.json", tmp_path / "tools.yaml"
    spec.write_text(json.dumps(one_operation(returns=reply)))
    assert toolcharter("init", spec, "op", "-o", overlay).exit_code == 0
    kept = yaml.safe_load(overlay.read_text("utf-8"))["tools"]["op"]["output"]
    assert set(wanted.split()) <= set(kept)
    assert len(kept) <= 12


def test_init_takes_no_amount_from_a_record_that_is_only_referred_to(tmp_path):
    spec, overlay = tmp_path / "spec.json", tmp_path / "tools.yaml"
    source = {"anyOf": [{"type": "string"}, texts("id name amount")]}
    reply = texts("id status", default_source=source)
    spec.write_text(json.dumps(one_operation(returns=reply)))
    assert toolcharter("init", spec, "op", "-o", overlay).exit_code == 0
    kept = yaml.safe_load(overlay.read_text("utf-8"))["tools"]["op"]["output"]
    assert list(kept) == ["id", "status"]
