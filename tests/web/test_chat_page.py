"""The chat page in Chromium, with replays and with a real SDK against a loopback provider."""

import asyncio
import os
import signal
import sys
import threading
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import replace

import pytest
import pytest_asyncio
from playwright.async_api import expect

from forerun import DEFER, tool
from forerun.cli.samples import create_sample_tools
from forerun.cli.scenarios import SCENARIOS
from forerun.integrations.assistant import Assistant
from forerun.web import ChatApp
from tests.support.providers import STALL, Provider, code_call, text
from tests.support.web import Network, serve_app

pytestmark = pytest.mark.asyncio(loop_scope="module")

PHONE = {"width": 375, "height": 667}


class Chat:
    """A ChatApp in `page`. Its `send` tool needs approval, `deferred` defers, and `hang` never returns."""

    def __init__(self, page, stack, provider):
        self.page, self.provider, self.sent = page, provider, []
        self._stack = stack

    def create_context(self, approve):
        async def send(to: str, body: str = "") -> None:
            self.sent.append(to)

        async def hang() -> None:
            await asyncio.Event().wait()

        return {"send": tool(send, approve=approve), "deferred": tool(send, approve=lambda _: DEFER), "hang": hang}

    async def open_model(self, fences=False, **options):
        def create_assistant(executor):
            return Assistant(executor, "anthropic:m", fences=fences)

        await self._open_app(ChatApp(self.create_context, assistant=create_assistant, **options))

    async def open_replays(self):
        replays = [replace(scenario, tokens_per_second=4000) for scenario in SCENARIOS]
        await self._open_app(ChatApp(lambda approve: create_sample_tools(approve=approve, delay=0), replays=replays))

    async def send_message(self, message="Go"):
        await expect(self.page.get_by_role("button", name="Send", exact=True)).to_be_visible()
        await self.page.get_by_label("Message").fill(message)
        await self.page.keyboard.press("Enter")

    async def answer_with_code(self, code):
        self.provider.reply(code_call(code, id=f"call_{len(self.provider.requests)}"))
        self.provider.reply(text("Done."))
        await self.send_message()

    async def _open_app(self, app):
        self.app, self.network = await self._stack.enter_async_context(aclosing(app)), Network(app)
        url = await self._stack.enter_async_context(serve_app(self.network))
        self._stack.push_async_callback(self.page.close)
        await self.page.goto(f"{url}/?token={app.access.token}")
        await expect(self.page.locator(".chat-welcome")).to_be_visible()


@pytest.fixture
def provider(monkeypatch):
    with Provider() as provider:
        for name, value in provider.environment().items():
            monkeypatch.setenv(name, value)
        yield provider


@pytest_asyncio.fixture(loop_scope="module")
async def chat(page, provider):
    async with AsyncExitStack() as stack:
        yield Chat(page, stack, provider)


@asynccontextmanager
async def run_server(data_directory, *arguments, stop_signal=signal.SIGINT):
    environment = {name: value for name, value in os.environ.items() if name != "FORERUN_MODEL"}
    command = [sys.executable, "-m", "forerun", "serve", "--data-dir", str(data_directory), *arguments]
    server = await asyncio.create_subprocess_exec(*command, env=environment, stdout=-1, stderr=-1)
    try:
        yield (await server.stdout.readline()).decode().split()[-1]
    finally:
        server.send_signal(stop_signal)
        assert (await server.communicate())[1] == b""


def find_button(page, name):
    return page.get_by_role("button", name=name, exact=True)


async def double_click(page, button, interval_ms):
    """Two separate clicks at one position, which hit whatever is there at the time."""
    await expect(button).to_be_enabled()
    box = await button.bounding_box()
    for _ in range(2):
        await page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        await page.wait_for_timeout(interval_ms)


# Replays


async def test_comparison_plays_the_replay_in_two_panes(chat, page):
    await chat.open_replays()
    await page.get_by_role("switch").check()
    await page.get_by_role("button", name="Morning briefing").click()
    await expect(page.locator(".chat-views > header h2")).to_have_text(["Run while writing", "Wait, then run"])
    for pane in await page.locator(".chat-pane").all():
        await expect(pane.locator(".chat-prose strong")).to_have_text("today")
        await expect(pane.locator(".fr-view .text-2xl")).to_have_text(["4", "3", "09:30"])
        await expect(pane.get_by_label("Code")).to_contain_text("export default function Briefing")
        await expect(pane.get_by_label("Timeline").get_by_title("mail.list:")).to_have_count(1)
    await page.reload()
    await expect(page.get_by_role("switch")).to_be_checked()


async def test_form_and_approval_survive_a_reload(chat, page):
    await chat.open_replays()
    await page.get_by_role("button", name="Book a meeting").click()
    await expect(page.get_by_text("The code is waiting for your answer.")).to_be_visible()
    await expect(page.locator(".chat-code [aria-current]").first).to_contain_text("await ask(")
    await page.reload()
    await page.get_by_label("Title").fill("<b>Review</b>")
    await page.get_by_label("Start").select_option("14:00")
    await find_button(page, "Book half an hour").click()
    await expect(page.get_by_role("alertdialog")).to_contain_text("<b>Review</b>")
    await page.reload()
    await expect(page.get_by_role("definition").last).to_have_text('["design@example.com"]')
    await find_button(page, "Allow").click()
    await expect(page.locator(".fr-view")).to_have_text("<b>Review</b> is booked for 14:00.")


async def test_queued_handler_calls_are_one_list_and_each_outcome_is_reported(chat, page):
    await chat.open_replays()
    await page.get_by_role("button", name="Triage the inbox").click()
    await expect(page.get_by_text("finished")).to_be_visible()
    for index in (0, 1):
        await find_button(page, "Thank").nth(index).click()
    await expect(page.get_by_role("alertdialog")).to_contain_text("2 calls need approval")
    await find_button(page, "Deny").first.click()
    await expect(find_button(page, "Allow")).to_have_count(1)
    await find_button(page, "Allow").click()
    calls = page.get_by_label("Calls", exact=True).get_by_role("listitem")
    await expect(calls).to_contain_text(["design@example.com", "billing@example.com"])
    await expect(calls.locator("span")).to_have_text(["did not run", "done"])
    await expect(page.locator(".fr-view").get_by_text("Sent")).to_have_count(1)
    await expect(page.get_by_role("alert")).to_be_empty()
    await expect(page.locator(".chat-error")).to_have_count(0)


# Double clicks


@pytest.mark.parametrize("interval_ms", [120, 300])
async def test_double_click_on_allow_approves_one_call(chat, page, interval_ms):
    await chat.open_model()
    await chat.answer_with_code('await send("ann"); await send("bob");')
    await double_click(page, find_button(page, "Allow"), interval_ms)
    await expect(page.get_by_role("alertdialog")).to_contain_text("bob")
    await find_button(page, "Deny").click()
    await expect(page.get_by_label("Calls", exact=True).locator("span")).to_have_text(["done", "denied"])
    assert chat.sent == ["ann"]


async def test_double_clicks_on_send_and_stop_act_once(chat, page, provider):
    await chat.open_model()
    gate = threading.Event()
    provider.reply(code_call("hang();", gate, "console.log('still running');", STALL))
    await page.get_by_label("Message").fill("Go")
    await double_click(page, find_button(page, "Send"), 200)
    gate.set()
    await expect(page.locator(".chat-logs")).to_have_text("still running")
    await page.get_by_label("Message").fill("A draft")
    await double_click(page, find_button(page, "Stop"), 200)
    await expect(page.get_by_text("Stopped.", exact=True)).to_be_visible()
    await expect(page.get_by_label("Calls", exact=True)).to_contain_text("may have taken effect")
    await expect(page.get_by_label("Message")).to_have_value("A draft")
    assert len(provider.requests) == 1


# Approvals and handlers


async def test_calls_made_together_are_approved_together(chat, page):
    await chat.open_model()
    await chat.answer_with_code('await Promise.all([send("ann"), send("bob")]); await deferred("eve");')
    await expect(page.get_by_role("alertdialog")).to_contain_text("2 calls need approval")
    await find_button(page, "Allow all").click()
    await expect(page.get_by_role("alertdialog")).to_contain_text("eve")
    await find_button(page, "Allow").click()
    await expect(page.get_by_text("Done.")).to_be_visible()
    assert chat.sent == ["ann", "bob", "eve"]


@pytest.mark.parametrize("name", ["send", "deferred"])
async def test_stop_withdraws_the_approval(chat, page, name):
    await chat.open_model()
    await chat.answer_with_code(f'await {name}("ann");')
    await expect(page.get_by_role("alertdialog")).to_be_visible()
    await find_button(page, "Stop").click()
    await expect(page.get_by_text("Stopped.", exact=True)).to_be_visible()
    await expect(page.get_by_role("alertdialog")).to_have_count(0)
    assert chat.sent == []


# Persistence


async def test_denied_deferred_call_is_labelled_denied(chat, page):
    await chat.open_model()
    await chat.answer_with_code('await deferred("ann").catch(() => {});')
    await find_button(page, "Deny").click()
    await expect(page.get_by_text("denied", exact=True)).to_be_visible()


async def test_stop_cancels_a_handler(chat, page, provider):
    await chat.open_model()
    await chat.answer_with_code("mount(<Button onClick={() => hang()}>Wait</Button>);")
    await expect(page.get_by_text("Done.")).to_be_visible()
    await find_button(page, "Wait").click()
    await find_button(page, "Stop").click()
    await expect(page.get_by_text("it may have taken effect")).to_be_visible()
    provider.reply(text("Noted."))
    await chat.send_message()
    await expect(page.get_by_text("Noted.")).to_be_visible()
    assert "hang()" in str(provider.get_conversation()[-2])


async def test_outage_keeps_the_view_and_tells_the_model_what_a_handler_did(chat, page, provider):
    await chat.open_model(linger=0)
    await chat.answer_with_code(
        'let n = 0; mount(() => <button onClick={() => send("ann", `${++n}`)}>Mail {n}</button>);'
    )
    await expect(page.get_by_text("Done.")).to_be_visible()
    await find_button(page, "Mail 0").click()
    await find_button(page, "Allow").click()
    await expect(page.get_by_label("Calls", exact=True)).to_contain_text("done")
    chat.network.disconnect()
    notice = page.get_by_role("alert").locator("p")
    await expect(notice).to_contain_text("connection was lost")
    assert (await notice.bounding_box())["y"] < (await page.get_by_label("Transcript").bounding_box())["y"]
    chat.network.reconnect()
    await expect(notice).to_have_count(0)
    await chat.answer_with_code("console.log(n);")
    await expect(page.locator(".chat-logs")).to_have_text("1")
    await expect(find_button(page, "Mail 1")).to_be_visible()
    assert "acted in a view" in provider.sent()
    assert chat.sent == ["ann"]


async def test_deleting_asks_first_and_tells_a_duplicated_tab(chat, page, provider):
    await chat.open_model()
    provider.reply(text("Hello."))
    await chat.send_message("First topic")
    await expect(page.get_by_text("Hello.")).to_be_visible()
    duplicate = await page.context.new_page()
    await duplicate.goto(page.url)
    await find_button(duplicate, "New chat").click()
    await find_button(duplicate, "History").click()
    await find_button(duplicate, "Delete First topic").click()
    await find_button(duplicate, "Keep").click()
    await page.reload()
    await expect(page.get_by_text("Hello.")).to_be_visible()
    address = page.url
    await find_button(duplicate, "Delete First topic").click()
    await find_button(duplicate, "Delete forever").click()
    await expect(duplicate.get_by_text("There is no conversation yet.")).to_be_visible()
    await expect(page.get_by_role("alert")).to_have_text("The conversation was deleted.")
    await duplicate.goto(address)
    await expect(duplicate.get_by_role("alert")).to_have_text("That conversation no longer exists.")
    await duplicate.close()


async def test_restarted_command_continues_an_open_approval_at_the_same_address(page, provider, tmp_path):
    send = 'await mail.send({ to: "ann@example.com", subject, body: "Hi" });'
    provider.reply(code_call(f'const subject = (await mail.read("m2")).subject; mount(<b>{{subject}}</b>); {send}'))
    provider.reply(text("It is **sent**."))
    arguments = tmp_path, "--model", "anthropic:m", "--ask", "mail.*", "--allow", "mail.read"
    async with run_server(*arguments, stop_signal=signal.SIGTERM) as address:
        await page.goto(address)
        await expect(page.locator(".chat-welcome")).to_be_visible()
        await page.get_by_label("Message").fill("Reply to billing")
        await page.keyboard.press("Enter")
        await expect(page.get_by_role("alertdialog")).to_contain_text("Invoice 2041 is paid")
        conversation_url = page.url
        await page.goto("about:blank")
    async with run_server(*arguments) as new_address:
        assert new_address == address
        await page.goto(conversation_url)
        await expect(page.locator(".fr-view")).to_have_text("Invoice 2041 is paid")
        await find_button(page, "Allow").click()
        await expect(page.locator(".chat-prose strong")).to_have_text("sent")
        await page.close()
    assert "Reply to billing" in provider.sent()
    assert all(path.stat().st_mode & 0o077 == 0 for path in tmp_path.iterdir())


async def test_command_offers_replays_without_a_model(page, tmp_path):
    async with run_server(tmp_path, "--ask", "mail.*") as address:
        await page.goto(address)
        await page.get_by_role("button", name="Morning briefing").click()
        await expect(page.get_by_role("alertdialog")).to_contain_text("mail.list")
        await page.close()


# Layout


async def test_reload_keeps_the_draft_and_shows_the_end_of_the_transcript(chat, page, provider):
    await chat.open_model()
    provider.reply(text("A line.\n\n" * 80, "The end."))
    await chat.send_message()
    await expect(page.get_by_text("The end.")).to_be_in_viewport()
    await page.get_by_label("Message").fill("Half a thought")
    await page.reload()
    await expect(page.get_by_text("The end.")).to_be_in_viewport()
    await expect(page.get_by_label("Message")).to_have_value("Half a thought")


async def test_each_view_stays_reachable_and_a_form_scrolls_into_sight(chat, page):
    await chat.open_model()
    await chat.answer_with_code("mount(<div style={{ height: 2000 }}><h2>First view</h2></div>);")
    await expect(page.get_by_text("Done.")).to_be_visible()
    await chat.answer_with_code('await ask(<Form><Input name="a" label="Amount" /><Button>OK</Button></Form>);')
    await expect(page.get_by_label("Amount")).to_be_in_viewport()
    await page.get_by_role("button", name="Show this reply").first.click()
    await expect(page.get_by_role("heading", name="First view")).to_be_in_viewport()
    await find_button(page, "Show the form").click()
    await expect(page.get_by_label("Amount")).to_be_in_viewport()


async def test_fenced_code_and_prose_keep_their_order(chat, page, provider):
    await chat.open_model(fences=True)
    provider.reply(text("One.\n```ts\nconst a = {};\n```\nTwo.\n```ts\na.b.c;\n```\n"))
    provider.reply(text("Three."))
    await chat.send_message()
    expected = ["One.", "const a = {};", "Two.", "a.b.c;", "Three."]
    await expect(page.locator(".chat-prose, .chat-code")).to_have_text(expected)
    await expect(page.locator("[data-failed]")).to_have_text("a.b.c;")
    await expect(page.locator(".chat-error")).to_contain_text("TypeError: Cannot read")


async def test_slow_and_empty_replies_are_announced(chat, page, provider):
    await chat.open_model()
    provider.reply(text(gate := threading.Event()))
    await chat.send_message()
    await expect(page.get_by_text("Waiting for the model")).to_be_visible()
    gate.set()
    await expect(page.get_by_text("The model's reply was empty.")).to_be_visible()


async def test_phone_has_no_empty_pane_and_shows_the_buttons_of_a_long_approval(chat, page):
    await page.set_viewport_size(PHONE)
    await chat.open_model()
    await chat.answer_with_code('await send("ann", "A line\\n".repeat(200));')
    for name in ("Allow", "Deny"):
        await expect(find_button(page, name)).to_be_in_viewport(ratio=1)
    await expect(page.get_by_role("alertdialog")).to_be_in_viewport(ratio=1)
    await expect(page.locator(".chat-views")).to_be_hidden()
    assert await page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
