"""A second package, with what the shop lacks: observed rules and asking limits."""

import pytest

from tests.support.packages import generate_package, obj, one_operation, write_tool


@pytest.fixture(scope="session")
def desk_package(tmp_path_factory):
    line = obj(cents={"type": "integer", "description": "Before tax."})
    body = obj(["amount"], amount="integer", note="string", line=line)
    spec = one_operation("POST /credits", body=body, returns=obj(id="string"))
    unattended = {"name": "unattended", "total": "args.amount", "maximum": 1000}
    credit = write_tool(
        rules={
            "too_large": {
                "require": "args.amount <= 100",
                "says": "Too large.",
                "enforce": False,
            }
        },
        approval={
            "unless": "!has(args.note)",
            "summary": "Credit {args.amount} because of {args.note} to the customer",
        },
        limit=unattended | {"per": "1d", "then": "ask", "unit": "cents"},
    )
    folder = tmp_path_factory.mktemp("desk")
    return generate_package(folder, spec, {"credit": credit}, package="desk_tools")


@pytest.fixture
def desk(desk_package, api, tmp_path):
    ledger = tmp_path / "desk.sqlite3"
    with desk_package.Tools(base_url=api.url, ledger=ledger, principal="ana") as tools:
        yield tools
