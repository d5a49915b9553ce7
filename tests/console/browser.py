"""People in Chromium, at a console that is served on loopback."""

import contextlib
import re
import socket
import threading
from types import SimpleNamespace

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from tests.support import needs
from toolcharter_runtime.integrations.console import create_app

OFFLINE = ["--disable-background-networking", "--disable-component-update"]
OFFLINE += ["--disable-sync", "--disable-quic", "--disable-gpu", "--no-first-run"]
OFFLINE += ["--no-proxy-server", "--host-resolver-rules=MAP console.test 127.0.0.1"]
PHONE = {"width": 320, "height": 640}

expect.set_options(timeout=30_000)


@contextlib.contextmanager
def served(app):
    config = uvicorn.Config(app, lifespan="off", log_level="warning", log_config=None)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


# While Playwright runs, its thread has an event loop, which other modules must not see.
@pytest.fixture(scope="module")
def chromium():
    program = needs.program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture
def browser_for(chromium):
    """Gives a new browser's page. An error in the script fails the test."""
    troubles = []

    def note(message):  # This covers whatever the security policy blocked.
        if "Failed to load resource" not in message.text:
            troubles.append(message.text)

    with contextlib.ExitStack() as stack:

        def make(url, **options):
            context = stack.enter_context(chromium.new_context(base_url=url, **options))
            page = context.new_page()
            page.on("pageerror", lambda error: troubles.append(error))
            page.on("console", note)
            if options.get("java_script_enabled", True):
                # The clock stands still, so a page learns of a change only when the
                # test calls `refresh`, however slow the machine is.
                page.clock.pause_at("2100-01-01")
            return page

        yield make
    assert troubles == [], troubles


@pytest.fixture(scope="module")
def web_server():
    """One server for a module. Each test gives it the `app` of its own ledgers."""
    server = SimpleNamespace()

    async def app(scope, receive, send):
        await server.app(scope, receive, send)

    with served(app) as server.url:
        yield server


@pytest.fixture
def console_url(site, desk, web_server):
    def identify(request):
        return request.headers["x-person"], request.headers.get("x-role")

    web_server.app = create_app(site.tools, desk, identify=identify)
    return web_server.url


@pytest.fixture
def person(console_url, browser_for):
    """Gives one person's page, open at an address."""

    def make(name, address="/", role=None, **options):
        headers = {"x-person": name} | ({"x-role": role} if role else {})
        page = browser_for(console_url, extra_http_headers=headers, **options)
        page.goto(address)
        return page

    return make


def button(part, name):
    return part.locator("button", has_text=re.compile(f"^{name}$"))


def press(part, name, notice, role="status"):
    """Presses a button of a page or a card, and waits for the notice."""
    page = getattr(part, "page", part)
    page.wait_for_load_state()  # A page shows before its script has run.
    # A button that has just appeared ignores the pointer for a moment, but not a key.
    button(part, name).press("Enter")
    expect(page.locator(f"[role={role}]", has_text=notice)).to_be_visible()
    page.wait_for_load_state()


def card(page, text):
    return page.locator("article", has_text=text)


def refresh(page):
    """Lets the page's timer run out, and waits until it has asked the console."""
    with page.expect_response(lambda reply: reply.request.method == "GET"):
        page.clock.fast_forward(5000)
