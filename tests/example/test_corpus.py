"""The corpus command counts truly, and its validator notices a wrong request."""

import json
import shutil

from click.testing import CliRunner

from benchmarks.corpus import main
from benchmarks.corpus_check import Validator
from tests.support.packages import ROOT, obj, one_operation
from tests.support.recorder import Recorder
from toolcharter.spec.model import OperationEntry

SHOP = ROOT / "specs" / "shop.openapi.yaml"


def test_a_folder_is_summarized(tmp_path):
    shutil.copy(SHOP, tmp_path)
    broken = one_operation("POST /things", body={"$ref": "#/components/schemas/Gone"})
    (tmp_path / "broken.json").write_text(json.dumps(broken), "utf-8")
    listing = one_operation(returns={"type": "array", "items": obj(id="string")})
    (tmp_path / "listing.json").write_text(json.dumps(listing), "utf-8")
    result = CliRunner().invoke(main, [str(tmp_path), "--jobs", "1"])
    assert result.exit_code == 0, result.output
    assert "Operations: 6 generated, 1 refused" in result.output
    assert "Requests: 12 valid, 0 disagreements" in result.output
    assert "broken.json POST /things" in result.output


def test_the_validator_disagrees_with_wrong_requests():
    charge = OperationEntry(None, "POST", "/customers/{customer_id}/charges")
    good = {"amount": 5, "currency": "usd"}

    def errors(path, body):
        recorder.client.post(recorder.url + path, json=body)
        return Validator(SHOP).errors(charge, recorder.last, [recorder.url])

    with Recorder() as recorder:
        assert errors("/customers/cus_1/charges", good) == []
        assert errors("/customers/cus_1/charges", good | {"amount": "5"})
        assert errors("/customers/one/charges", good)
        assert errors("/customers/cus_1/messages", {"channel": "sms", "text": "Hello"})
