"""The client that openapi-python-client generates for the same operations.

It cannot build a model of GitHub's issue, so the reply is read as plain JSON.
"""

import json
import sys

from github_client import AuthenticatedClient
from github_client.api.issues import issuescreate, issuesget
from github_client.models import IssuescreateBody

from benchmarks.subjects.timing import ISSUE, new_issue, run

client = AuthenticatedClient(sys.argv[2], "bench")
connection = client.get_httpx_client()


def read() -> object:
    reply = issuesget.sync_detailed(*ISSUE.values(), client=client)
    return json.loads(reply.content)["number"]


def write() -> object:
    body = IssuescreateBody(**new_issue())
    reply = issuescreate.sync_detailed("octo", "hello", client=client, body=body)
    return json.loads(reply.content)["number"]


run(read, write, connection.close)
