"""The console in Chromium, on a phone's screen."""

import shutil

import pytest
from playwright.async_api import async_playwright, expect

from turnpost import Agent, tool
from turnpost.testing.harness import TOKEN
from turnpost.testing.model import Answer
from turnpost.testing.server import PATIENCE

MARKUP = '</textarea></pre>"><script class=injected></script><img class=injected src=/x>'
TEXT = f"{MARKUP} {'unbroken' * 40}"


@tool(description="Restart a service", requires_approval=True)
def restart(name: str) -> str:
    return "restarted"


@pytest.fixture
async def page():
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    program = next(found, None)
    assert program, "Chromium is not installed; `make test` installs it"
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=program,
            args=["--disable-background-networking", "--disable-component-update"],
        )
        expect.set_options(timeout=PATIENCE * 1000)  # the default of 5 s would test the machine
        yield await browser.new_page(viewport={"width": 360, "height": 740})
        await browser.close()


async def test_an_operators_visit(harness, page):
    requested, complaints = [], []

    async def follow(label):
        await page.get_by_role("link", name=label, exact=True).first.press("Enter")

    async def check(heading, shown):
        await expect(page.get_by_role("heading", level=1)).to_have_text(heading)
        await expect(page.get_by_role("main")).to_contain_text(shown)
        await page.wait_for_load_state()
        assert await page.locator(".injected").count() == 0
        assert await page.evaluate("document.documentElement.scrollWidth") == 360

    async with harness(Agent(name="ops", tools=[restart]), platform="telegram") as bot:
        key = bot.platform.conversation()
        bot.platform.faults.append("refuse")
        bot.model.will_say(f"lost {TEXT}", Answer(calls=[("restart", {"name": TEXT})]), TEXT)
        await bot.ask(TEXT)
        await bot.ask("restart it")

        page.on("request", lambda request: requested.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        await page.goto(bot.url)
        await expect(page.get_by_label("Token")).to_be_focused()
        await page.keyboard.type(f"{TOKEN}\n")
        await check("Overview", "Failed parts 1")
        assert await page.evaluate("document.cookie") == ""
        await expect(page.get_by_role("img", name="Turns per hour")).to_be_visible()
        await page.keyboard.press("Tab")
        await expect(page.get_by_role("link", name="Skip to content")).to_be_in_viewport()

        for label, heading, shown in [
            ("Conversations", "Conversations", key),
            (key, key, MARKUP),
            ("Turns", "Turns", "approval"),
            ("Ignored", "Ignored events", "Nobody was turned away"),
            ("Approvals", "Waiting approvals", "<script class=injected>"),
            ("Failed parts", "Failed parts", MARKUP),
        ]:
            await follow(label)
            await check(heading, shown)
        await page.get_by_role("button", name="Retry").press("Enter")
        await check("Failed parts", "The part is queued")
        await bot.idle()
        assert bot.platform.posts[-1].text.startswith("lost")

        await follow("Playground")
        await page.get_by_label("Or ask an agent").fill(TEXT)
        await page.get_by_role("button", name="Ask").press("Enter")
        await check("Playground", "tokens in")
        await expect(page.get_by_label("Write a reply")).to_have_value(TEXT)
        await expect(page.get_by_role("region", name="Slack")).to_contain_text(MARKUP)

        await page.get_by_role("button", name="Sign out").press("Enter")
        await expect(page.get_by_label("Token", exact=True)).to_be_visible()
        # While the server still runs, since the page may not have finished loading.
        await page.wait_for_load_state()
        assert await page.context.cookies() == []
        assert all(url.startswith(f"{bot.url}/") for url in requested)
        assert [text for text in complaints if "401" not in text] == []
