"""The least that any at-most-once write costs: httpx2 and one row of SQLite.

The row is claimed durably before the request, and gets the result after it.
"""

import json
import os
import sqlite3
import sys

import httpx2

from benchmarks.subjects.timing import ISSUES_PATH, new_issue, run

client = httpx2.Client(base_url=sys.argv[2], headers={"Authorization": "Bearer bench"})
ledger = sqlite3.connect(os.environ["GITHUB_TOOLS_LEDGER"], isolation_level=None)
ledger.execute("PRAGMA journal_mode = WAL")
ledger.execute("CREATE TABLE IF NOT EXISTS writes (key TEXT PRIMARY KEY, result TEXT)")


def write() -> None:
    key = os.urandom(16).hex()
    ledger.execute("PRAGMA synchronous = FULL")
    ledger.execute("INSERT INTO writes VALUES (?, NULL)", (key,))
    reply = client.post(ISSUES_PATH, json=new_issue()).raise_for_status()
    result = json.dumps({"number": reply.json()["number"]})
    ledger.execute("PRAGMA synchronous = NORMAL")
    ledger.execute("UPDATE writes SET result = ? WHERE key = ?", (result, key))


run(write, write, ledger.close)
