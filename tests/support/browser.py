"""Fixtures for tests in a real browser."""

import shutil

import pytest
import pytest_asyncio
from playwright.async_api import async_playwright, expect

from tests.support.web import TIMEOUT_SECONDS


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not path:
        pytest.skip("the browser tests need chromium on PATH")
    expect.set_options(timeout=TIMEOUT_SECONDS * 1000)
    async with async_playwright() as playwright, await playwright.chromium.launch(executable_path=path) as browser:
        yield browser


@pytest_asyncio.fixture(loop_scope="module")
async def page(browser):
    """Fails its test on any error in the page: uncaught, from the content security policy, or one of React's."""
    async with await browser.new_context(locale="en-US") as context:
        context.set_default_timeout(TIMEOUT_SECONDS * 1000)
        errors = []
        context.on("weberror", lambda error: errors.append(error.error))
        context.on("console", lambda message: message.type == "error" and errors.append(message.text))
        yield await context.new_page()
        assert errors == []
