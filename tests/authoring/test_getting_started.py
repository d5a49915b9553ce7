import json
import os
import re
import subprocess
import sys

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.authoring.overlays import shop_spec
from tests.support.gitea import Gitea
from tests.support.packages import obj, one_operation, parameter, toolcharter
from toolcharter.build import build_contracts
from toolcharter.documents import read_document

DECISIONS = {
    "not_for": "Changing an issue.",
    "reversible": "false",
    "approval": "always",
}


@pytest.fixture(autouse=True)
def in_a_folder_with_a_spec(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "spec.json").write_text(json.dumps(shop_spec()))


def decide(path, *uncommented):
    text = path.read_text("utf-8")
    for key, value in DECISIONS.items():
        text = text.replace(f"{key}: TODO", f"{key}: {value}")
    for key in uncommented:
        text = text.replace(f"# {key}:", f"{key}:")
    path.write_text(text, "utf-8")


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ([], ["listOrders", "getOrder", "refundOrder"]),
        (["MONEY", "back"], ["refundOrder"]),
        (["money", "customer"], []),
        (["order_id", "--method", "get"], ["getOrder"]),
        (["order_id", "--method", "get,post"], ["getOrder", "refundOrder"]),
        (["--tag", "orders"], ["listOrders", "getOrder"]),
    ],
)
def test_list_filters(query, found):
    lines = toolcharter("list", "spec.json", *query).stdout.splitlines()
    assert [line.split()[0] for line in lines] == found
    listed = json.loads(toolcharter("list", "spec.json", *query, "--json").stdout)
    assert [each["operation"] for each in listed] == found


def test_a_misspelt_method_is_not_an_empty_list():
    result = toolcharter("list", "spec.json", "--method", "pots")
    assert result.exit_code == 2
    assert "Did you mean 'POST'?" in result.stderr


def test_list_suggests_a_tag():
    result = toolcharter("list", "spec.json", "--tag", "mony")
    assert result.exit_code == 2
    assert "Did you mean 'Money'?" in result.stderr


def test_operations_without_an_id_of_their_own_go_by_their_route(tmp_path):
    spec = shop_spec()
    spec["paths"]["/orders"]["get"] |= {"operationId": "getOrder", "summary": "\x1b[2J"}
    (tmp_path / "spec.json").write_text(json.dumps(spec))
    assert "\x1b" not in toolcharter("list", "spec.json").stdout
    listed = json.loads(toolcharter("list", "spec.json", "--json").stdout)
    routes = [each["operation"] for each in listed[:2]]
    assert routes == ["GET /orders", "GET /orders/{order_id}"]
    assert "by its route" in toolcharter("init", "spec.json", "getOrder").stderr
    tools = yaml.safe_load(toolcharter("init", "spec.json", *routes, "-o-").stdout)[
        "tools"
    ]
    assert {name: each["operation"] for name, each in tools.items()} == {
        "get_order": routes[0],
        "get_order_2": routes[1],
    }


def test_generation_fails_on_the_open_decisions_and_no_others(tmp_path):
    path = tmp_path / "overlays" / "shop.yaml"
    toolcharter("init", "spec.json", "listOrders", "refundOrder", "-o", path)
    result = toolcharter("generate", path)
    assert result.exit_code == 2
    assert [
        re.search(r"'(\w+)' is still marked TODO", line)[1]
        for line in result.stderr.splitlines()
    ] == [
        "not_for",
        *DECISIONS,
    ]
    decide(path, "note", "items[].sku")
    built = build_contracts(path)
    refund = built.contracts["tools"][1]
    assert (built.package, refund["name"]) == ("shop_tools", "refund_order")
    assert list(refund["input_schema"]["properties"]) == ["order_id", "amount", "note"]
    assert refund["output"]["keep"] == {
        "id": True,
        "status": True,
        "items": {"sku": True},
        "amount": True,
    }


def test_init_without_operations_leaves_a_skeleton():
    assert toolcharter("init", "spec.json").exit_code == 0
    result = toolcharter("generate", "shop.overlay.yaml")
    assert "'operation' is still marked TODO" in result.stderr


def test_init_never_overwrites(tmp_path):
    (tmp_path / "shop.overlay.yaml").write_text("mine")
    result = toolcharter("init", "spec.json", "getOrder")
    assert result.exit_code == 2
    assert "--output" in result.stderr
    assert (tmp_path / "shop.overlay.yaml").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["getOrdr"], "Did you mean 'getOrder'?"),
        (["--package", "json"], "'json_tools'"),
    ],
)
def test_init_refuses_bad_arguments_and_writes_nothing(tmp_path, arguments, said):
    result = toolcharter("init", "spec.json", *arguments)
    assert result.exit_code == 2
    assert said in result.stderr
    assert not list(tmp_path.glob("*.yaml"))


AWKWARD = st.lists(
    st.sampled_from(
        [
            *"\n\r\x85\u2028\x00\t\"'\\#:&*{é😀 a1",
            "\n    level: write",
            "no",
            "null",
            ": ",
        ]
    ),
    max_size=5,
).map("".join)


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(AWKWARD)
def test_text_from_the_spec_stays_text(tmp_path, text):
    field = {"type": "string", "description": text, "enum": [text]}
    spec = one_operation(
        parameters=[parameter("q", schema=field)],
        returns=obj(**{f"n{text}o": field}),
        summary=f"A{text}",
        operationId=f"n{text}o",
    )
    spec["info"]["title"] = text
    (tmp_path / "spec.json").write_text(json.dumps(spec))
    path = tmp_path / "printed.yaml"
    path.write_bytes(
        toolcharter("init", "spec.json", "GET /things", "-o-").stdout_bytes
    )
    written = read_document(path, strict_keys=True).data
    assert written == yaml.safe_load(path.read_bytes())
    (found,) = written["tools"].values()
    assert (found["operation"], found["level"]) == (f"n{text}o", "read")
    assert (found["inputs"], found["output"]) == ({"q": None}, {f"n{text}o": None})


def test_from_a_live_giteas_spec_to_a_working_tool_in_four_commands(tmp_path):
    with Gitea() as gitea:
        repo = gitea.new_repo()
        found = toolcharter(
            "list", gitea.spec_url, "create", "issue", "--method", "post"
        )
        assert found.stdout.startswith("issueCreateIssue ")

        toolcharter("init", gitea.spec_url, "issueCreateIssue")
        path = tmp_path / "gitea.overlay.yaml"
        decide(path, "limit")
        text = path.read_text("utf-8").replace("approval: always", "approval: never")
        text = text.replace("Authorization}", 'Authorization, prefix: "token "}')
        path.write_text(text, "utf-8")

        result = toolcharter("generate", path.name)
        assert result.exit_code == 0, result.output

        arguments = json.dumps({"owner": gitea.owner, "repo": repo, "title": "Hello"})
        called = subprocess.run(
            [
                sys.executable,
                "-m",
                "gitea_tools",
                "call",
                "issue_create_issue",
                arguments,
            ],
            env=os.environ | {"GITEA_TOOLS_TOKEN": gitea.token},
            capture_output=True,
            check=False,
        )
        assert called.returncode == 0, called
        assert json.loads(called.stdout)["data"]["title"] == "Hello"
        assert [issue["title"] for issue in gitea.issues(repo)] == ["Hello"]


def save(tmp_path, spec):
    (tmp_path / "spec.json").write_text(json.dumps(spec))


def listed(*query):
    found = json.loads(toolcharter("list", *query, "--json").stdout)
    return [each["operation"] for each in found]


def started(*arguments):
    return yaml.safe_load(toolcharter("init", *arguments, "-o-").stdout)


def many_operations(**operations):
    """Each is a route and the keys of `one_operation`."""
    spec = one_operation() | {"paths": {}}
    for name, (route, keys) in operations.items():
        ((path, item),) = one_operation(route, operationId=name, **keys)[
            "paths"
        ].items()
        spec["paths"].setdefault(path, {}).update(item)
    return spec


def test_list_puts_the_best_match_first_and_reads_descriptions(tmp_path):
    file = {"type": "string", "description": "The file to upload."}
    spec = many_operations(
        getLog=("GET /log", {"description": "<p>Shows closed issues. Paged.</p>"}),
        editIssue=("PATCH /issues", {"body": obj(state="string")}),
        addAsset=("POST /assets", {"body": obj(data=file)}),
        uploadLogo=("PUT /logo", {}),
    )
    save(tmp_path, spec)
    assert listed("spec.json", "upload") == ["uploadLogo", "addAsset"]
    assert set(listed("spec.json", "close", "an", "issue")) == {"editIssue", "getLog"}
    assert listed("spec.json", "update issues") == ["editIssue"]
    assert toolcharter("list", "spec.json", "paged").stdout.endswith(
        "  Shows closed issues.\n"
    )


def test_list_on_real_specs(outside_spec):
    gitea = outside_spec("gitea.swagger.json")
    assert listed(gitea, "close issue")[0] == "issueEditIssue"
    assert "repoCreateReleaseAttachment" in listed(gitea, "upload")[:3]
    rows = toolcharter("list", outside_spec("stripe.json"), "refund", "--json").stdout
    summaries = {row["id"]: row["summary"] for row in json.loads(rows)}
    assert summaries["GetRefunds"].startswith("Returns a list of all refunds")


def array(items):
    return {"type": "array", "items": items}


TRUCK = obj(colour="string", id="string", name="string")


@pytest.mark.parametrize(
    ("reply", "prefix"),
    [
        (obj(content=array(TRUCK), number="integer", last="boolean"), "content[]."),
        (obj(object="string", data=array(TRUCK), has_more="boolean"), "data[]."),
        (obj(id="string", results=array(TRUCK), next_cursor="string"), "results[]."),
        (obj(status="string", message="string", data=TRUCK), "data."),
        (obj(ok="boolean", truck=TRUCK, meta=obj(id="string")), "truck."),
        (obj(messages=array(TRUCK), nextPageToken="string"), "messages[]."),
        (obj(depot_id="string", trucks=array(TRUCK)), "trucks[]."),
        (obj(id="integer", jsonrpc="string", result=TRUCK), "result."),
        (obj(_embedded=obj(trucks=array(TRUCK)), page=obj()), "_embedded.trucks[]."),
        (obj(edges=array(obj(cursor="string", node=TRUCK))), "edges[].node."),
        (obj(data=array(obj(id="string", attributes=TRUCK))), "data[].attributes."),
        (obj(id="string", name="string", total="integer", items=array(TRUCK)), ""),
        (array(TRUCK), ""),
    ],
)
def test_init_keeps_the_records_and_not_the_envelope(tmp_path, reply, prefix):
    save(tmp_path, one_operation(returns=reply))
    kept = started("spec.json", "op")["tools"]["op"]["output"]
    assert {f"{prefix}id", f"{prefix}name"} <= set(kept)
    assert len(kept) <= 4
    assert not {"number", "status", "meta.id"} & set(kept)


def test_init_stays_short_and_shares_inputs_without_widening_a_tool(tmp_path):
    wide = obj(id="string", name="string", **{f"field{n}": "string" for n in range(60)})
    owner, team = parameter("owner", "path"), parameter("team", required=True)
    optional = [parameter(f"option{n}") for n in range(30)]
    keys = {"parameters": [owner, team, *optional], "returns": wide}
    operations = {f"get{n}": (f"GET /{{owner}}/{n}", keys) for n in range(15)}
    keys = {"parameters": [owner, parameter("team")], "body": obj(state="string")}
    save(tmp_path, many_operations(**operations, edit=("PATCH /{owner}", keys)))
    path = tmp_path / "many.yaml"
    toolcharter("init", "spec.json", *operations, "edit", "-o", path)
    text = path.read_text("utf-8")
    assert len(text.splitlines()) < 250
    assert yaml.safe_load(text)["defaults"] == {"inputs": {"owner": None}}

    path.write_text(
        text.replace("does: TODO", "does: Does it.").replace(
            "max_tools: TODO", "max_tools: 16"
        )
    )
    decide(path)
    assert "repeatable' is still marked TODO" in toolcharter("generate", path).stderr
    path.write_text(path.read_text().replace("repeatable: TODO", "repeatable: true"))
    built = build_contracts(path)
    assert built.settings.toolcharter == 3
    first, *_, edit = (
        t["input_schema"]["properties"] for t in built.contracts["tools"]
    )
    assert (list(first), list(edit)) == (["owner", "team"], ["owner"])


def test_init_says_when_the_spec_declares_no_credential(tmp_path):
    spec = one_operation(returns=obj(ok="boolean", id="string"))
    save(tmp_path, spec)
    result = toolcharter("init", "spec.json", "op", "-o-")
    assert "no credential" in result.stderr
    assert "no credential" in result.stdout
    assert yaml.safe_load(result.stdout)["tools"]["op"]["success"] == "response.ok"
    spec["security"] = [{"key": []}]
    spec["components"]["securitySchemes"] = {
        "key": {"type": "http", "scheme": "bearer"}
    }
    save(tmp_path, spec)
    assert "no credential" not in toolcharter("init", "spec.json", "op", "-o-").output


def test_a_fastapi_operation_may_be_chosen_by_its_functions_name(tmp_path):
    spec = one_operation("GET /items", operationId="list_items_items_get")
    (path := tmp_path / "spec.json").write_text(json.dumps(spec))
    overlay = yaml.safe_load(toolcharter("init", path, "list_items", "-o-").stdout)
    assert overlay["tools"]["list_items"]["operation"] == "list_items_items_get"
