"""MCP servers in processes of their own, and a person at the client."""

import contextlib
import importlib
import json
import subprocess
import sys

from mcp import Client, StdioServerParameters
from mcp_types import ElicitResult

from tests.integrations.support import adapter

REVISIONS = {"2026-07-28": "auto", "2025-11-25": "legacy"}  # and the client's mode
YES = ElicitResult(action="accept", content={"approve": True})
NO = ElicitResult(action="decline")


class Person:
    """An elicitation callback that gives the answers in turn."""

    def __init__(self, *answers):
        self.answers, self.prompts = list(answers), []

    async def __call__(self, context, params):
        self.prompts.append(params.message)
        return self.answers.pop(0)


def outcome(reply):
    result = reply.structured_content
    assert json.loads(reply.content[0].text) == result
    assert reply.is_error is not result["ok"]
    if result["ok"]:
        return "replayed" if result.get("replayed") else "ok"
    return result["error"]["code"]


def connect(tools, person=None, mode="auto", **options):
    """A client of a server in memory."""
    server = adapter(tools, "mcp").create_server(tools, **options)
    return Client(server, mode=mode, elicitation_callback=person)


def run_command(package, *argv):
    """Runs `python -m <package>` in this process, and gives its exit status."""
    main = importlib.import_module("toolcharter_runtime.cli").main
    try:
        return main(package.Tools, package.AsyncTools, argv)
    except SystemExit as stop:
        return stop.code


def stdio_server(environment, *flags, package="shop_tools"):
    arguments = ["-m", package, "mcp", *flags]
    return StdioServerParameters(
        command=sys.executable, args=arguments, env=environment
    )


@contextlib.contextmanager
def http_server(environment, *flags, package="shop_tools"):
    """Yields the URL."""
    command = [sys.executable, "-m", package, "mcp", "--http", "--port", "0"]
    with subprocess.Popen(
        [*command, *flags], env=environment, stderr=subprocess.PIPE, encoding="utf-8"
    ) as server:
        try:
            announcement = server.stderr.readline()
            assert announcement.startswith("Serving MCP at http://127.0.0.1:")
            yield announcement.split()[-1]
        finally:
            server.kill()
