import compileall
import contextlib
import shutil
from pathlib import Path

import pytest

from specs.unsteady_shop import UnsteadyShop
from tests.console.browser import (  # noqa: F401
    browser_for,
    chromium,
    console_url,
    person,
    web_server,
)
from tests.console.desk import desk, desk_package  # noqa: F401
from tests.console.support import PASSWORD, ConsoleUser, Site, console_of
from tests.support.postgres import Postgres
from tests.support.shop import shop_package
from toolcharter_runtime.integrations.console import accounts as account_files


@pytest.fixture(scope="session")
def shop_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("console")


@pytest.fixture(scope="session")
def package(shop_folder):
    package = shop_package(shop_folder, integrations=["console", "postgres"])
    compileall.compile_dir(shop_folder, quiet=1)  # for the many commands that follow
    return package


@pytest.fixture(scope="session")
def postgres_server():
    with Postgres() as server:
        yield server


@pytest.fixture
def ledger(request, tmp_path):
    """SQLite, unless the test is marked with `both_ledgers`."""
    if getattr(request, "param", "sqlite") == "postgres":
        return request.getfixturevalue("postgres_server").new_database()
    return str(tmp_path / "ledger.sqlite3")


@pytest.fixture
def site(package, ledger):
    with UnsteadyShop() as shop:
        settings = {"base_url": shop.url, "auth": shop.token, "ledger": ledger}
        with package.Tools(**settings) as tools:
            yield Site(shop, tools, settings)


@pytest.fixture(scope="session")
def saved_accounts(tmp_path_factory):
    path = tmp_path_factory.mktemp("accounts") / "accounts"
    account_files.save(path, "lead", PASSWORD)
    return path


@pytest.fixture
def accounts(saved_accounts, tmp_path):
    return Path(shutil.copy(saved_accounts, tmp_path))


@pytest.fixture
def user_named(package, site):
    """Gives a person at a console whose host knows them by a header."""

    def identify(request):
        return request.headers.get("x-person")

    with contextlib.ExitStack() as stack:

        def make(name="lead", tools=None, **settings):
            clients = tools or [site.tools]
            app = console_of(package).create_app(
                *clients, identify=identify, **settings
            )
            headers = {"x-person": name} if name else {}
            return stack.enter_context(ConsoleUser(app, headers=headers))

        yield make
