import pytest


@pytest.fixture
def tools(package, api):
    """A client of the module's package that approves every write."""
    context = {"tenant": "t1"}
    with package.Tools(base_url=api.url, approver=lambda _: True, context=context) as t:
        yield t
