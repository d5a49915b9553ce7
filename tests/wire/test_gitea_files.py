"""Files on a real Gitea: read as text, edited as text, and uploaded by name."""

import base64

import httpx2

from tests.support.gitea import Gitea
from tests.support.packages import read_tool, write_tool

AUTH = {"type": "header", "name": "Authorization", "prefix": "token ", "env": "TOKEN"}
PLACE = {"owner": {"context": "owner"}, "repo": {"context": "repo"}}
FILE = PLACE | {"filepath": {"slashes": True}}
TEXT = {"content": {"encode": "base64"}}
TOOLS = {
    "read_file": read_tool(
        operation="repoGetContents",
        inputs=FILE,
        output={"sha": None, "content": {"decode": "base64"}},
    ),
    "read_raw": read_tool(operation="repoGetRawFile", inputs=FILE),
    "create_file": write_tool(operation="repoCreateFile", inputs=FILE | TEXT),
    "edit_file": write_tool(
        operation="repoUpdateFile", inputs=FILE | TEXT | {"sha": None}
    ),
    "release": write_tool(
        operation="repoCreateRelease", inputs=PLACE | {"tag_name": None}, output=["id"]
    ),
    "upload": write_tool(
        operation="repoCreateReleaseAttachment",
        inputs=PLACE | {"id": None, "attachment": {"filename": "args.file_name"}},
        extra_inputs={"file_name": {"type": "string", "required": True}},
        output=["name", "browser_download_url"],
    ),
}


def data(result):
    assert result["ok"], result
    return result["data"]


def test_an_agent_reads_edits_and_uploads_files(generate):
    first, asset = '{"versão": 1.10}\n', bytes(range(256))
    edited, path = first.replace("1.10", "1.20"), "conf/app version.json"
    with Gitea() as gitea, httpx2.Client(trust_env=False) as http:
        package = generate(http.get(gitea.spec_url).json(), TOOLS, auth=AUTH)
        context = {"owner": gitea.owner, "repo": gitea.new_repo()}
        with package.Tools(
            base_url=gitea.url,
            auth=gitea.token,
            context=context,
            approver=lambda _: True,
        ) as tools:
            data(tools.create_file(filepath=path, content=first))
            found = data(tools.read_file(filepath=path))
            assert found["content"] == first
            data(tools.edit_file(filepath=path, content=edited, sha=found["sha"]))
            assert data(tools.read_raw(filepath=path)) == edited

            uploaded = tools.upload(
                id=data(tools.release(tag_name="v1"))["id"],
                attachment=base64.b64encode(asset).decode(),
                file_name="relatório.zip",
            )
        assert data(uploaded)["name"] == "relatório.zip"
        assert http.get(data(uploaded)["browser_download_url"]).content == asset
