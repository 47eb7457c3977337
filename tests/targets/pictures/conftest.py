import pytest
from support import need_module, need_tool


@pytest.fixture(scope="module")
def browser():
    with need_module("playwright.sync_api").sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(
            executable_path=need_tool("chromium"), args=quiet
        )


@pytest.fixture
def page(browser):
    """A page that fails the test on any script error or request."""
    context = browser.new_context(
        offline=True, permissions=["clipboard-read", "clipboard-write"]
    )
    page, problems = context.new_page(), []
    page.set_default_timeout(15_000)
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda r: r.url.startswith("http") and problems.append(r.url))
    yield page
    context.close()
    assert problems == []
