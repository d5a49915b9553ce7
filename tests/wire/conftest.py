import asyncio
import json

import pytest

from tests.support.api import Reply


@pytest.fixture
def tools(package, api):
    """A client of the module's package that approves every write."""
    context = {"tenant": "t1"}
    with package.Tools(base_url=api.url, approver=lambda _: True, context=context) as t:
        yield t


@pytest.fixture
def send(tools, api):
    """Makes a call that must succeed, and returns the request that the API got."""

    def send(tool, /, **arguments):
        result = tools.call(tool, arguments)
        assert result["ok"], result
        return api.requests[-1]

    return send


@pytest.fixture
def ask(tools, api):
    """Makes a call that the API answers with `body`, and returns its result."""

    def ask(name, body, media_type="application/json", status=200, headers=(), **args):
        api.default = Reply(body, status, {"content-type": media_type, **dict(headers)})
        result = tools.call(name, args)
        json.dumps(result, allow_nan=False, ensure_ascii=False).encode()
        return result

    return ask


@pytest.fixture(params=["sync", "async"])
def call(request, package):
    def call(url, name, **options):
        options |= {"base_url": url, "approver": lambda _: True}
        if request.param == "async":
            return asyncio.run(package.AsyncTools(**options).call(name))
        with package.Tools(**options) as tools:
            return tools.call(name)

    return call
