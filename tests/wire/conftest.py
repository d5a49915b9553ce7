import asyncio

import pytest


@pytest.fixture
def tools(package, api):
    """A client of the module's package that approves every write."""
    context = {"tenant": "t1"}
    with package.Tools(base_url=api.url, approver=lambda _: True, context=context) as t:
        yield t


@pytest.fixture(params=["sync", "async"])
def call(request, package):
    def call(url, name, **options):
        options |= {"base_url": url, "approver": lambda _: True}
        if request.param == "async":
            return asyncio.run(package.AsyncTools(**options).call(name))
        with package.Tools(**options) as tools:
            return tools.call(name)

    return call
