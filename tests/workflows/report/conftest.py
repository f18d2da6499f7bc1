"""Fixtures that open a report in a browser."""

import shutil

import pytest

from helpers.dependencies import require_programs

BROWSER_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    """Yield a headless Chromium."""
    require_programs("chromium")
    from playwright.sync_api import sync_playwright

    chromium_path = shutil.which("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path, args=BROWSER_FLAGS)


@pytest.fixture
def open_report(featsel, browser, tmp_path):
    """Yield a function that runs `featsel report` with its arguments, and returns the open page.

    On teardown, assert that the page requested no other resource and logged no message or error.
    """
    page = browser.new_page(offline=True)
    path = tmp_path / "report.html"
    requested_urls = set()
    console_messages = []
    page.on("request", lambda request: requested_urls.add(request.url))
    page.on("console", lambda message: console_messages.append(message.text))
    page.on("pageerror", lambda error: console_messages.append(error))

    def run_and_open(*arguments, max_bytes=700_000, **run_options):
        result = featsel("report", *arguments, "-o", path, **run_options)
        assert result.exit_status == 0, result.stderr
        assert result.stderr.count("\n") == 1, result.stderr
        assert path.stat().st_size < max_bytes
        page.goto(path.as_uri())
        return page

    yield run_and_open
    page.close()
    assert requested_urls <= {path.as_uri()}
    assert not console_messages
