"""The FastAPI examples, read by the real `@ag-ui/client` and `ai` packages under Node."""

import asyncio
import json
import re
import runpy
import shutil
from pathlib import Path

import httpx
import pytest

from forerun.agent import encoding, events
from forerun.integrations import ag_ui, vercel
from tests.support.providers import STALL, code_call, text
from tests.support.web import serve_app

TESTS = Path(__file__).parents[1]
PATHS = {"ag_ui": "/agent", "vercel": "/api/chat"}
REFUNDS = """console.log(await refund("a", 5));
const outcomes = await Promise.allSettled([refund("b", 500), refund("c", 900)]);
console.log(outcomes.map((outcome) => outcome.status).join());
console.log(await refund("d", 700));
"""
VIEW = """const rows = ["first"];
mount(() => <ul>{rows.map((row) => <li key={row}>{row}</li>)}</ul>);
rows.push(await refund("a", 5));
"""


@pytest.fixture
def load_app(provider, monkeypatch):
    for name, value in (provider.environment() | {"FORERUN_MODEL": "openai-chat:m"}).items():
        monkeypatch.setenv(name, value)
    return lambda protocol: runpy.run_path(str(TESTS.parent / "examples" / f"{protocol}_fastapi.py"))["app"]


@pytest.fixture
def run_client(load_app, monkeypatch):
    if not (shutil.which("node") and (TESTS / "node_modules" / "ai").exists()):
        pytest.skip("needs Node and `npm install --prefix tests`")
    monkeypatch.setattr(encoding, "KEEP_ALIVE_SECONDS", 0.001)  # The clients must skip the comments.

    async def run_client(protocol, *decision_rounds):
        async with serve_app(load_app(protocol), lifespan="auto") as url:
            arguments = (
                TESTS / "agent" / "clients" / f"{protocol}.mjs",
                url + PATHS[protocol],
                json.dumps(decision_rounds),
            )
            process = await asyncio.create_subprocess_exec("node", *arguments, stdout=-1, stderr=-1)
            stdout, stderr = await process.communicate()
        assert (process.returncode, stderr.decode()) == (0, "")
        return json.loads(stdout)

    return run_client


async def test_ag_ui_client_receives_inner_calls_and_answers_interrupts(provider, run_client):
    provider.reply(text("On it."), code_call(REFUNDS))
    provider.reply(text("Done."))
    client = await run_client("ag_ui", [True, False], [True])
    messages = client["messages"]
    calls = {call["id"]: json.loads(call["function"]["arguments"]) for m in messages for call in m.get("toolCalls", ())}
    results = {message["toolCallId"]: message["content"] for message in messages if message["role"] == "tool"}
    assert [m["content"] for m in messages if m["role"] == "assistant" and m.get("content")] == ["On it.", "Done."]
    assert (calls.pop("call_1"), results.pop("call_1")) == ({"code": REFUNDS}, "R-a\nfulfilled,rejected\nR-d")
    outcomes = [(call["args"][0], json.loads(results[id])["outcome"]) for id, call in calls.items()]
    assert outcomes == [("a", "ok"), ("b", "ok"), ("c", "refused"), ("d", "ok")]
    assert [calls[interrupt["toolCallId"]]["args"][1] for interrupt in client["interrupts"]] == [500, 900, 700]
    assert ("".join(client["output"]), client["errors"]) == ("R-a\nfulfilled,rejected\nR-d\n", [])


async def test_vercel_client_receives_inner_calls_and_answers_approvals(provider, run_client):
    provider.reply(text("On it."), code_call(REFUNDS))
    provider.reply(text("Done."))
    client = await run_client("vercel", [True, False], [True])
    _, message = client["messages"]
    code_part, *call_parts = [part for part in message["parts"] if part["type"] == "dynamic-tool"]
    assert [part["text"] for part in message["parts"] if part["type"] == "text"] == ["On it.", "Done."]
    assert (code_part["input"], code_part["output"]) == ({"code": REFUNDS}, "R-a\nfulfilled,rejected\nR-d")
    assert [(part["state"], part.get("output")) for part in call_parts] == [
        ("output-available", "R-a"),
        ("output-available", "R-b"),
        ("output-denied", None),
        ("output-available", "R-d"),
    ]
    assert call_parts[1]["approval"]["descriptor"]["arguments"] == {"order_id": "b", "amount": 500}
    assert (client["errors"], client["clientCalls"]) == ([], [])


async def test_ag_ui_client_applies_view_patches(provider, run_client):
    provider.reply(code_call(VIEW))
    provider.reply(text("Done."))
    [view] = [message for message in (await run_client("ag_ui"))["messages"] if message["role"] == "activity"]
    assert ("first" in str(view["content"]), "R-a" in str(view["content"])) == (True, True)


async def test_vercel_client_receives_view_patches_and_keeps_the_final_view(provider, run_client):
    provider.reply(code_call(VIEW))
    provider.reply(text("Done."))
    client = await run_client("vercel")
    [view] = [part["data"] for part in client["messages"][1]["parts"] if part["type"] == "data-view"]
    patches = [patch for part in client["data"] if part["type"] == "data-view-patch" for patch in part["data"]]
    assert (patches[0]["path"], "R-a" in str(patches), "R-a" in str(view)) == ("", True, True)


@pytest.mark.parametrize("protocol", PATHS)
async def test_stream_error_inside_a_call_reaches_the_client_by_class_name(provider, run_client, protocol):
    provider.reply(text("On it."), code_call('console.log("\\ud800"); await refund("a', closed=False), ending="error")
    client = await run_client(protocol)
    [error] = client["errors"]
    assert error.startswith("The turn failed with Model")
    assert "Overloaded" not in json.dumps(client)


@pytest.mark.parametrize(
    ("module", "body", "message"),
    [
        (ag_ui, [], "threadId"),
        (ag_ui, {"threadId": "t", "runId": "r", "messages": []}, "user message"),
        (ag_ui, {"threadId": "t", "runId": "r", "resume": [{"interruptId": "a", "status": "resolved"}]}, "approved"),
        (
            ag_ui,
            {"threadId": "t", "runId": "r", "messages": [{"role": "user", "content": [{"type": "image"}]}]},
            "only text",
        ),
        (vercel, {"id": "c", "messages": [{"role": "user", "parts": [{"type": "file"}]}]}, "only text"),
        (vercel, {"id": "c", "trigger": "regenerate-message", "messages": []}, "second time"),
        (
            vercel,
            {
                "id": "c",
                "messages": [
                    {
                        "role": "assistant",
                        "parts": [{"state": "approval-responded", "approval": {"id": "a", "approved": "no"}}],
                    }
                ],
            },
            "approval responses",
        ),
    ],
)
def test_invalid_request_raises_value_error(module, body, message):
    with pytest.raises(ValueError, match=message):
        module.parse_request(body)


async def test_idle_response_has_keep_alive_comments(monkeypatch):
    monkeypatch.setattr(encoding, "KEEP_ALIVE_SECONDS", 0.001)
    gate, texts = asyncio.Event(), []

    async def generate_events():
        await gate.wait()
        yield events.TextDelta("late")

    async for chunk in vercel.encode_turn(generate_events()):
        texts.append(chunk)
        if texts.count(": keep-alive\n\n") == 2:
            gate.set()
    assert "late" in texts[-2]


@pytest.mark.parametrize("protocol", PATHS)
async def test_example_routes_stop_the_turn_and_dispatch_actions(provider, load_app, protocol):
    provider.reply(code_call("let n = 0; mount(() => <button onClick={() => n += 7}>{n}</button>);"))
    provider.reply(text("Stalled", STALL))
    message = {"role": "user", "content": "Go", "parts": [{"type": "text", "text": "Go"}]}
    body = {"id": "c", "threadId": "c", "runId": "r", "messages": [message]}
    async with (
        serve_app(load_app(protocol), lifespan="auto") as url,
        httpx.AsyncClient(base_url=url, timeout=None) as client,
    ):
        path, received = PATHS[protocol], ""
        async with client.stream("POST", path, json=body) as response:
            async for line in response.aiter_lines():
                received += line
                if "Stalled" in line:
                    await client.post(f"{path}/c/stop")
        assert "cancelled" in received
        handler = re.findall(r'onClick"(?::|,"value":)"([^"]+)"', received)[-1]
        tree = (await client.post(f"{path}/c/actions", json={"handler": handler})).json()
        assert ["7"] in [node["children"] for node in tree.values()]
        assert (await client.post(f"{path}/c/actions", json={"handler": "none"})).status_code == 409
