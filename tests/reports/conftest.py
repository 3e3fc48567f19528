import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from snapval.reports import render


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        give_up = pytest.fail if os.environ.get("SNAPVAL_REQUIRE_LABS") == "1" else pytest.skip
        give_up("chromium is not on PATH (Debian: apt-get install chromium)")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens a result's report from disk. Any other request, or any error in the console, fails the test."""
    pages, complaints = [], []

    def open_(result, *, template=None, fragment="", width=1366, **options):
        path = tmp_path / f"report{len(pages)}.html"
        path.write_text(render(result, "html", template=template), encoding="utf-8")
        page = browser.new_page(viewport={"width": width, "height": 768}, offline=True, **options)
        pages.append(page)
        page.on("request", lambda request: request.url.startswith(path.as_uri()) or complaints.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.goto(path.as_uri() + fragment)
        return page

    yield open_
    for page in pages:
        page.close()
    assert complaints == []
