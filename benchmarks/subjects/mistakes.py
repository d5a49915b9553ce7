"""Makes an agent's usual mistakes with one subject: `python -m … SUBJECT URL SPEC`.

Each goes to a repository of its own name, so that the server can count what arrives.
It prints the bytes of the five definitions and of the result for one issue.
"""

import asyncio
import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from benchmarks.subjects.timing import ISSUE

subject, url, spec = sys.argv[1:]
MISTAKES: list[tuple[str, dict[str, Any]]] = [
    # The control: a subject that refused everything would look careful.
    ("list", {"owner": "o", "repo": "valid", "state": "open"}),
    ("list", {"owner": "o", "repo": "wrong-enum", "state": "opened"}),
    ("create", {"owner": "o", "repo": "misspelt", "title": "Bug", "bdy": "Text"}),
    *[("create", {"owner": "o", "repo": "twice", "title": "Bug"})] * 2,
]


def ours() -> tuple[object, object]:
    from github_tools import Tools

    with Tools(base_url=url, approver=lambda _: True) as tools:
        for job, arguments in MISTAKES:
            tools.call("list_issues" if job == "list" else "create_issue", arguments)
        return tools.definitions("anthropic"), tools.get_issue(**ISSUE)


async def fast_mcp(*, strict: bool) -> tuple[object, object]:
    import httpx2
    from fastmcp import Client, FastMCP

    document = json.loads(Path(spec).read_bytes())
    http = httpx2.AsyncClient(base_url=url)
    # The benchmark's server gives every operation the same reply.
    server = FastMCP.from_openapi(
        document, client=http, validate_output=False, strict_input_validation=strict
    )
    async with Client(server) as client:
        for job, arguments in MISTAKES:
            name = "issueslist_for_repo" if job == "list" else "issuescreate"
            await client.call_tool(name, arguments, raise_on_error=False)
        definitions = [
            {
                "name": t.name,
                "description": t.description,
                "input_schema": t.input_schema,
            }
            for t in await client.list_tools()
        ]
    return definitions, (await server.call_tool("issuesget", ISSUE)).structured_content


def python_client() -> tuple[object, object]:
    from github_client import Client
    from github_client.api.issues import issuescreate, issuesget, issueslist_for_repo
    from github_client.models import IssuescreateBody, IssueslistForRepoState

    client = Client(url)
    for job, arguments in MISTAKES:
        with suppress(TypeError, ValueError):  # it refuses by raising these
            if job == "list":
                typed = arguments | {
                    "state": IssueslistForRepoState(arguments["state"])
                }
                issueslist_for_repo.sync_detailed(client=client, **typed)
            else:
                fields = dict(arguments)
                where = fields.pop("owner"), fields.pop("repo")
                body = IssuescreateBody(**fields)
                issuescreate.sync_detailed(*where, client=client, body=body)
    reply = issuesget.sync_detailed(*ISSUE.values(), client=client)
    return None, json.loads(reply.content)


if subject in ("fast_mcp", "strict_fast_mcp"):
    shown = asyncio.run(fast_mcp(strict=subject == "strict_fast_mcp"))
else:
    shown = {"ours": ours, "python_client": python_client}[subject]()
texts = [json.dumps(each, separators=(",", ":")) if each else "" for each in shown]
print(*(len(text.encode()) for text in texts))
