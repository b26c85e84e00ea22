"""ViewApp over real sockets: access control, static files and requests."""

import asyncio
import json
import mimetypes

import pytest
from websockets import ConnectionClosed

from forerun import StreamingExecutor
from forerun.ui import UI
from forerun.web import Access, ViewApp
from tests.support.web import receive_until, send_request


async def start_view(site, code="", **options):
    executor = await site.stack.enter_async_context(StreamingExecutor(**{"ui": True, **options}))
    assert (await executor.run(code).result).error is None
    await site.start(ViewApp(executor))
    return executor


def get_click_handler(executor):
    return next(node["props"]["onClick"] for node in executor.ui.snapshot().values() if "onClick" in node["props"])


async def test_page_requires_token_host_and_origin(site):
    await site.start(ViewApp(StreamingExecutor(ui=True)))
    path = f"/?token={site.app.access.token}"
    refused = [
        await site.get("/"),
        await site.get("/?token=%C3%A9"),
        await site.get(path, host="rebound.example"),
        await site.get(path, host="localhost.rebound.example:80"),
        await site.get(path, origin="http://localhost:1"),
    ]
    assert [response.status_code for response in refused] == [403] * 5
    assert (await site.get(path, host="localhost")).status_code == 200


async def test_page_has_strict_content_security_policy(site):
    await site.start(ViewApp(StreamingExecutor(ui=UI(origins=["https://images.example"]))))
    headers = (await site.get(f"/?token={site.app.access.token}")).headers
    policy = headers["content-security-policy"]
    assert headers["referrer-policy"] == "no-referrer"
    assert "default-src 'none'" in policy and "img-src data: https://images.example;" in policy
    assert "unsafe" not in policy


async def test_paths_outside_static_files_are_not_found(site):
    await site.start(ViewApp(StreamingExecutor(ui=True)))
    for path in ["missing", "static/", "static/missing.js", "static/%2e%2e/access.py"]:
        assert (await site.get(path)).status_code == 404, path


async def test_scripts_require_host_but_no_token(site):
    await site.start(ViewApp(StreamingExecutor(ui=True)))
    for path in ["components.js", "static/view.js"]:
        responses = [await site.get(path, host=host) for host in ("localhost", "rebound.example")]
        assert [response.status_code for response in responses] == [200, 403], path


async def test_media_types_do_not_depend_on_system_registry(site, monkeypatch):
    mimetypes.init()
    for suffix in (".js", ".css"):
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")
    await site.start(ViewApp(StreamingExecutor(ui=True)))
    assert (await site.get("static/view.js")).headers["content-type"].startswith("text/javascript")
    assert (await site.get("static/view.css")).headers["content-type"].startswith("text/css")


@pytest.mark.parametrize(
    ("options", "expected_reason"),
    [({"token": ""}, "token"), ({"origin": "http://localhost:1"}, "origin"), ({"origin": "null"}, "origin")],
)
async def test_refused_socket_gets_only_the_reason(site, options, expected_reason):
    await site.start(ViewApp(StreamingExecutor(ui=True)))
    with pytest.raises(ConnectionClosed, match=f"1008.*{expected_reason}"):
        await (await site.open_socket(**options)).recv()


async def test_resolver_gives_each_user_their_own_executor(site):
    executors = {name: await site.stack.enter_async_context(StreamingExecutor(ui=True)) for name in ("ada", "bob")}

    async def resolve_executor(connection):
        return executors.get(connection.query_params["user"])

    await site.start(ViewApp(resolve_executor, access=Access(token=None, origins=["http://localhost:5173"])))
    assert (await site.get("/?user=eve")).status_code == 403
    with pytest.raises(ConnectionClosed, match="no view"):
        await (await site.open_socket("user=eve")).recv()
    session_keys = []
    for name in ("ada", "bob", "ada"):
        await executors[name].run(f"mount(<p>{name}</p>, {{ id: 'name' }});").result
        socket = await site.open_socket(f"user={name}", origin="http://localhost:5173")
        session_keys.append(json.loads(await socket.recv())["session"])
        assert f'["{name}"]' in await socket.recv()
    assert session_keys[0] == session_keys[2] != session_keys[1]


async def test_handler_error_is_returned_and_socket_closes_with_executor(site):
    executor = await start_view(site, "mount(<button onClick={() => { throw Error('no'); }} />);")
    socket = await site.open_socket()
    assert await send_request(socket, handler=get_click_handler(executor)) == "Error: no"
    await executor.aclose()
    with pytest.raises(ConnectionClosed, match="ended"):
        await receive_until(socket, "never")


async def test_unknown_handler_is_reported_as_stale_and_malformed_request_closes_socket(site):
    await site.start(ViewApp(StreamingExecutor(ui=True)))
    socket = await site.open_socket()
    await socket.send(json.dumps({"id": 7, "handler": "1:1:onClick"}))
    response = await receive_until(socket, "responseTo")
    assert (response["responseTo"], response["reason"]) == (7, "stale")
    await socket.send(b"[")
    with pytest.raises(ConnectionClosed, match="JSON object"):
        await receive_until(socket, "never")


async def test_handler_finishes_after_its_socket_closes(site):
    started, released = asyncio.Event(), asyncio.Event()

    async def wait_for_release():
        started.set()
        await released.wait()

    code = "let text = 'a'; mount(() => <p onClick={async () => { await wait(); text = 'b'; }}>{text}</p>);"
    executor = await start_view(site, code, context={"wait": wait_for_release})
    socket = await site.open_socket()
    await socket.send(json.dumps({"id": 1, "handler": get_click_handler(executor)}))
    await started.wait()
    await socket.close()
    socket = await site.open_socket()
    released.set()
    assert (await receive_until(socket, '"b"'))["view"]


@pytest.mark.parametrize(
    ("create", "expected_message"),
    [
        (lambda: ViewApp(StreamingExecutor()), "ui=True"),
        (lambda: Access(hosts="localhost"), "must be a list"),
        (lambda: Access(token=""), "token must be"),
        (lambda: Access(hosts=["app.example:80"]), "not a host name"),
        (lambda: Access(hosts=["*"]), "not a host name"),
        (lambda: Access(origins=["http://localhost:5173/"]), "not an origin"),
        (lambda: Access(origins=["null"]), "not an origin"),
    ],
)
def test_invalid_option_is_named(create, expected_message):
    with pytest.raises((TypeError, ValueError), match=expected_message):
        create()
