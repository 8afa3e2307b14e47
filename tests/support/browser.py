"""A real Chromium that reaches nothing but this machine, and labelling in it by hotkey."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

from support import need

NAMES = ("chromium", "chromium-browser", "google-chrome")
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, NAMES)), None)
    need(program, "Chromium on PATH")
    with sync_playwright() as playwright:
        started = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield started
        started.close()


# Not for the session: while Playwright is up, its event loop stops `asyncio.run` in other tests.
@pytest.fixture
def page():
    with chromium() as browser:
        yield new_page(browser)


def new_page(browser, width=1400, height=900, **options):
    """A page with its own cookies. `blocked` lists its outside requests, `errors` its crashes."""
    page = browser.new_context(viewport={"width": width, "height": height}, **options).new_page()
    page.set_default_timeout(90_000)
    page.blocked, page.errors = [], []

    def outside(url):
        parts = urlsplit(url)
        return parts.scheme != "file" and parts.hostname not in ("127.0.0.1", "localhost")

    def block(route):
        page.blocked.append(route.request.url)
        route.abort()

    page.context.route(outside, block)
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    return page


def log_in(page, account):
    """`account` is a Studio, for its owner, or an Annotator."""
    page.goto(f"{account.url}/user/login/")
    page.fill("#email", account.login)
    page.fill("#password", account.password)
    page.click("button[type=submit]")
    page.wait_for_url(lambda url: "/user/login" not in url, wait_until="commit")


def open_tasks(page, url):
    """Follow the link that a push gives, to the first task."""
    page.goto(url)
    page.get_by_role("button", name="Label All Tasks").click()
    page.wait_for_selector('[data-testid="phrase:0"]')


def label_by_hotkey(page, *keys, send="Control+Enter"):
    """Press the keys, then submit (or skip, with Control+Space), and wait until it is saved."""
    for key in keys:
        page.keyboard.press(key)
    with page.expect_response(is_annotation) as saved:
        page.keyboard.press(send)
    assert saved.value.ok


def is_annotation(response):
    return response.request.method in ("POST", "PATCH") and "/annotations" in response.url
