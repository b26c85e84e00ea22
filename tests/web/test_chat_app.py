"""ChatApp over real sockets."""

import asyncio
import json
from contextlib import aclosing

import psutil
import pytest
from pydantic_ai.models.function import FunctionModel
from websockets import ConnectionClosed

from forerun import SessionStore, tool
from forerun.integrations.assistant import Assistant
from forerun.web import ChatApp, Replay
from forerun.web.chat.markdown import parse_markdown
from forerun.web.chat.transcript import MAX_HANDLER_SERIES, Transcript
from tests.support.web import TIMEOUT_SECONDS

COUNTER = "let n = 0; mount(() => <button onClick={() => n++}>count {n}</button>);"
FORM = "const { a } = await ask(<Form><Input name='a' /><Button>OK</Button></Form>); console.log(a);"
CODES = [COUNTER, FORM, "await send();", "await hang();"]
REPLAYS = [Replay(title=code, prompt="Go.", code=code, after="Done.", tokens_per_second=1e6) for code in CODES]


def create_context(approve):
    async def hang():
        await asyncio.Event().wait()

    return {"send": tool(lambda: None, approve=approve), "hang": hang}


async def start_chat(site, **options):
    app = ChatApp(create_context, **({"replays": REPLAYS} if "assistant" not in options else {}), **options)
    await site.start(await site.stack.enter_async_context(aclosing(app)))


def apply_patches(document, patches):
    holder = {"": document}
    for patch in patches:
        *keys, last = patch["path"].split("/")
        parent = holder
        for key in keys:
            parent = parent[int(key) if isinstance(parent, list) else key]
        last = int(last) if isinstance(parent, list) else last
        if patch["op"] == "remove":
            del parent[last]
        elif patch["op"] == "add" and isinstance(parent, list):
            parent.insert(last, patch["value"])
        else:
            parent[last] = patch["value"]
    return holder[""]


class Client:
    """What a page knows."""

    def __init__(self, socket):
        self.socket, self.state, self.view, self.conversations, self.response = socket, None, {}, None, None

    @property
    def pane(self):
        return self.state["panes"][0] if self.state and self.state["panes"] else {}

    async def wait_until(self, condition):
        async with asyncio.timeout(TIMEOUT_SECONDS):
            while not condition():
                message = json.loads(await self.socket.recv())
                self.state = apply_patches(self.state, message.get("state", []))
                self.view = apply_patches(self.view, message.get("view", []))
                self.conversations = message.get("conversations", self.conversations)
                self.response = message if "responseTo" in message else self.response

    async def send_request(self, **request):
        self.response = None
        await self.socket.send(json.dumps({"id": 1, **request}))
        await self.wait_until(lambda: self.response)
        return self.response["error"]

    async def play_replay(self, code, until):
        assert await self.send_request(type="replay", index=CODES.index(code), compare=False) is None
        await self.wait_for_text(until)

    async def wait_for_text(self, text):
        await self.wait_until(lambda: text in json.dumps([self.view, self.state and self.state | {"replayTitle": ""}]))

    async def act(self, name, value=None):
        await self.wait_until(lambda: any(name in node["props"] for node in self.view.values()))
        handler = next(node["props"][name] for node in self.view.values() if name in node["props"])
        return await self.send_request(type="act", pane=0, handler=handler, value=value)


async def connect_client(site, visitor="a", conversation="0", query=""):
    client = Client(await site.open_socket(f"visitor={visitor * 32}&conversation={conversation * 32}&{query}"))
    await client.wait_until(lambda: client.state and client.state["isLoaded"] and client.conversations is not None)
    return client


async def test_malformed_ids_are_refused(site):
    await start_chat(site)
    with pytest.raises(ConnectionClosed, match=r"1008.*visitor"):
        await connect_client(site, "?")


async def test_visitors_cannot_see_or_delete_each_others_conversations(site):
    await start_chat(site)
    first = await connect_client(site, "a")
    await first.play_replay(COUNTER, until="Done.")
    second = await connect_client(site, "b")
    assert (second.conversations, second.pane) == ([], {})
    assert await second.send_request(type="delete", conversation="0" * 32) is None
    assert await first.act("onClick") is None
    await (await connect_client(site, "a")).wait_for_text("count 1")


async def test_user_function_identifies_and_refuses_users(site):
    await start_chat(site, user=lambda connection: connection.query_params.get("name"))
    await (await connect_client(site, "a", query="name=ann")).play_replay(COUNTER, until="Done.")
    assert len((await connect_client(site, "b", "1", query="name=ann")).conversations) == 1
    with pytest.raises(ConnectionClosed, match="may not use"):
        await connect_client(site)


async def test_full_server_unloads_an_unattended_conversation_before_it_refuses(site):
    await start_chat(site, max_visitors=1)
    first = await connect_client(site, "a")
    with pytest.raises(ConnectionClosed, match="too many"):
        await connect_client(site, "b")
    await first.socket.close()
    assert (await connect_client(site, "b")).state["isLoaded"]


async def test_unattended_conversation_frees_its_worker_and_is_restored(site):
    await start_chat(site, linger=0)
    client = await connect_client(site)
    await client.play_replay(COUNTER, until="Done.")
    await client.act("onClick")
    workers = psutil.Process().children()
    await client.socket.close()
    async with asyncio.timeout(TIMEOUT_SECONDS):
        while all(worker.is_running() for worker in workers):
            await asyncio.sleep(0.01)
    client = await connect_client(site)
    await client.act("onClick")
    await client.wait_for_text("count 2")


async def restart_during(site, tmp_path, code, until):
    await start_chat(site, store=SessionStore(tmp_path / "chat.db"))
    await (await connect_client(site)).play_replay(code, until)
    await site.app.aclose()
    await start_chat(site, store=SessionStore(tmp_path / "chat.db"))
    return await connect_client(site)


async def test_open_form_survives_a_restart(site, tmp_path):
    client = await restart_during(site, tmp_path, FORM, until='"ask": true')
    assert await client.act("onSubmit", {"a": "answer"}) is None
    await client.wait_for_text('"logs": "answer')
    await client.wait_for_text("Done.")


async def test_call_that_a_restart_interrupted_is_reported_as_unknown(site, tmp_path):
    client = await restart_during(site, tmp_path, "await hang();", until='"running"')
    *_, run, notice = client.pane["entries"]
    assert [call["outcome"] for call in run["calls"]] == ["unknown"]
    assert (notice["text"], client.pane["isBusy"]) == ("The server stopped before this reply ended.", False)


async def test_second_server_shows_the_transcript_and_cannot_change_it(site, tmp_path):
    await start_chat(site, store=SessionStore(tmp_path / "chat.db"))
    await (first := await connect_client(site)).play_replay(COUNTER, until="Done.")
    await start_chat(site, store=SessionStore(tmp_path / "chat.db"), options={"lock_timeout": 0})
    second = await connect_client(site)
    assert "another server" in second.state["problem"]
    assert second.pane["entries"][0]["text"] == "Go."
    assert "another server" in await second.send_request(type="delete", conversation="0" * 32)
    assert await first.act("onClick") is None


async def test_times_exclude_the_wait_for_the_user(site, monkeypatch):
    clock = [0]
    monkeypatch.setattr("forerun.web.chat.stopwatch.monotonic", lambda: clock[0])
    await start_chat(site)
    client = await connect_client(site)
    await client.play_replay("await send();", until='"waiting"')
    await client.wait_until(lambda: client.pane["approvals"] and client.pane["entries"][-1]["spans"][0][3] is not None)
    clock[0] = 100
    keys = [client.pane["approvals"][0]["key"]]
    assert await client.send_request(type="decide", pane=0, keys=keys, isApproved=True) is None
    await client.wait_until(lambda: "end" in client.pane["times"])
    assert client.pane["times"]["end"] == 0


async def test_bad_requests_get_an_error_response(site):
    await start_chat(site)
    client = await connect_client(site)
    assert await client.send_request(type="replay", index=-1, compare=False) == "There is no such replay."
    await client.play_replay(COUNTER, until="Done.")
    assert await client.send_request(type="ask", text="Hello") == "No model is configured."
    assert "no longer waiting" in await client.send_request(type="decide", pane=0, keys=[[]], isApproved=True)
    assert "not open" in await client.send_request(type="act", pane=5)
    assert "no interrupted" in await client.send_request(type="resume", pane=0)
    assert "not a request" in await client.send_request(type=None)


async def test_failed_answer_tells_the_log_more_than_the_page(site, caplog):
    async def fail(_messages, _info):
        raise OSError("the key is SECRET")
        yield

    await start_chat(site, assistant=lambda executor: Assistant(executor, FunctionModel(stream_function=fail)))
    client = await connect_client(site)
    assert "between 1 and" in await client.send_request(type="ask", text=" ")
    await client.send_request(type="ask", text="Hello")
    await client.wait_for_text("failed with OSError")
    assert "SECRET" not in str(client.state)
    assert "SECRET" in caplog.text


def test_long_series_of_handler_results_keeps_the_latest_and_a_count():
    transcript = Transcript(lambda: 0)
    transcript.add_prompt("Go.")
    for index in range(MAX_HANDLER_SERIES + 3):
        transcript.add_handler_entry({"kind": "handler", "logs": str(index)})
    prompt, notice, *series = transcript.get_state()
    assert (prompt["text"], notice["omittedCount"], series[0]["logs"], len(series)) == (
        "Go.",
        3,
        "3",
        MAX_HANDLER_SERIES,
    )


def test_prose_has_no_markup_images_or_unsafe_links():
    link, strong = ["a", {"href": "https://a.example"}, "b"], ["strong", {}, "e"]
    expected = [["p", {}, "<b>a</b> !", link, " ", "c", " ", strong, "\\u202e"]]
    assert parse_markdown("<b>a</b> ![b](https://a.example) [c](/d) **e**\u202e") == expected
    assert parse_markdown("*a " * 500 + "b" + "* c" * 500)[0][2].startswith("*a *a")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"context": {}}, "must be a function"),
        ({"replays": ()}, "either assistant or replays"),
        ({"options": {"timeout": -1}}, "timeout"),
        ({"store": "chat.db"}, "must be a SessionStore"),
        ({"options": {"session_id": "a"}}, "cannot have store or session_id"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ChatApp(**{"context": create_context, "replays": REPLAYS} | options)
