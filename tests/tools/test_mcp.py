import asyncio
import json
import runpy
import socket
import sys
from contextlib import asynccontextmanager, nullcontext
from pathlib import Path

import psutil
import pytest
import uvicorn
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st
from network import Network
from starlette.responses import Response

from turnpost.config.settings import McpSettings
from turnpost.contracts.agent import OutcomeUnknown, ToolError
from turnpost.testing.server import FakeServer
from turnpost.tools.functions import VALID_NAME
from turnpost.tools.mcp import McpPool, ServerDown, tool_name

SCRIPT = str(Path(__file__).with_name("books_server.py"))
STDIO = [sys.executable, SCRIPT]


@pytest.fixture
async def pool_of(tmp_path):
    pools = []

    def make(**servers):
        settings = {name: McpSettings(**values) for name, values in servers.items()}
        pools.append(McpPool(settings, tmp_path))
        return pools[-1]

    yield make
    for pool in pools:
        await pool.close()


class Books:
    """The server over HTTP. `status` makes it answer as a gateway in front of it might."""

    def __init__(self):
        self.port, self.status, self.legacy, self.headers = 0, None, False, {}

    @asynccontextmanager
    async def running(self):
        self._app = runpy.run_path(SCRIPT)["build"]().streamable_http_app()
        config = uvicorn.Config(self._front, interface="asgi3", log_config=None, ws="none")
        server = uvicorn.Server(config)
        server.capture_signals = nullcontext
        with socket.create_server(("127.0.0.1", self.port)) as listener:
            self.port = listener.getsockname()[1]
            self.url = f"http://127.0.0.1:{self.port}/mcp"
            serving = asyncio.create_task(server.serve([listener]))
            try:
                yield self
            finally:
                for connection in list(server.server_state.connections):
                    connection.transport.abort()
                server.should_exit = True
                await serving

    async def _front(self, scope, receive, send):
        status = None
        if scope["type"] == "http":
            self.headers = dict(scope["headers"])
            too_new = self.legacy and self.headers.get(b"mcp-method") == b"server/discover"
            status = 400 if too_new else self.status
        await (Response(status_code=status) if status else self._app)(scope, receive, send)


@pytest.fixture
async def books():
    async with Books().running() as server:
        yield server


class Till(FakeServer):
    """A server of the 2025 protocol with one tool, whose calls `answer` answers."""

    def __init__(self, answer):
        super().__init__()
        self.calls, self._answer = 0, answer
        self.app.router.add_post("/mcp", self._add_slash)
        self.app.router.add_post("/mcp/", self._serve)

    async def _add_slash(self, request):
        raise web.HTTPTemporaryRedirect("/mcp/")

    async def _serve(self, request):
        match message := await request.json():
            case {"method": "initialize"}:
                about = {"serverInfo": {"name": "till", "version": "1"}, "capabilities": {}}
                result = about | {"protocolVersion": "2025-11-25"}
            case {"method": "tools/list"}:
                result = {"tools": [{"name": "pay", "inputSchema": {"type": "object"}}]}
            case {"method": "tools/call"}:
                self.calls += 1
                return await self._answer(request, {"jsonrpc": "2.0", "id": message["id"]})
            case _:
                return web.Response(status=400 if "id" in message else 202)
        return web.json_response({"jsonrpc": "2.0", "id": message["id"], "result": result})


async def tools_of(pool):
    return {tool.spec.name.removeprefix("books__"): tool for tool in await pool.tools("books")}


async def eventually(attempt):
    async with asyncio.timeout(30):
        while True:
            try:
                return await attempt()
            except ServerDown:
                await asyncio.sleep(0.02)


async def test_one_process_serves_500_calls_and_is_replaced_when_it_dies(
    pool_of, tmp_path, monkeypatch
):
    monkeypatch.setenv("NO_PROXY", "inside.test")
    pool = pool_of(books={"command": STDIO, "env": {"SHELF": "top"}, "concurrency": 20})

    async def turn():
        return await (await tools_of(pool))["crowd"].call({"size": 20}, None)

    answers = await asyncio.gather(*(turn() for _ in range(500)))
    tools = await tools_of(pool)
    describe = tools[tool_name("books", "shelf.describe")]
    first = json.loads(await describe.call({}, None))
    assert answers == [f"process {first['pid']}, peak 20"] * 500
    assert first["folder"] == str(tmp_path)
    assert (first["env"]["SHELF"], first["env"]["NO_PROXY"]) == ("top", "inside.test")
    assert "AWS_SECRET_ACCESS_KEY" not in first["env"]

    with pytest.raises(OutcomeUnknown, match="broke off"):
        await tools["crash"].call({}, None)
    second = json.loads(await describe.call({}, None))
    assert second["pid"] != first["pid"]
    await pool.close()
    assert not psutil.pid_exists(second["pid"])


async def test_tools_are_described_checked_and_called(pool_of, books):
    settings = {"url": books.url, "headers": {"X-Key": "open-sesame"}, "auto_approve": ["add"]}
    tools = await tools_of(pool_of(books=settings))
    add = tools["add"]
    assert (add.spec.name, add.spec.description) == ("books__add", "Add two numbers.")
    assert [name for name, tool in tools.items() if not tool.requires_approval] == ["add"]
    with pytest.raises(ToolError, match="argument b"):
        add.check({"a": 1, "b": "two"})
    assert await add.call({"a": 1, "b": 2}, None) == "3"
    assert books.headers[b"x-key"] == b"open-sesame"
    with pytest.raises(ToolError, match="no such book"):
        await tools["refuse"].call({}, None)


async def test_waiting_for_a_slot_is_not_timed(pool_of, books):
    pool = pool_of(books={"url": books.url, "concurrency": 1, "timeout_seconds": 1})
    tools = await tools_of(pool)
    calls = [tools["hang"].call({}, None), tools["add"].call({"a": 1, "b": 2}, None)]
    hung, added = await asyncio.gather(*calls, return_exceptions=True)
    assert isinstance(hung, OutcomeUnknown)
    assert added == "3"


@pytest.mark.parametrize(("status", "failure"), [(401, ToolError), (504, OutcomeUnknown)])
async def test_a_gateways_error_tells_whether_the_call_may_have_run(
    pool_of, books, status, failure
):
    add = (await tools_of(pool_of(books={"url": books.url})))["add"]
    books.status = status
    with pytest.raises(failure):
        await add.call({"a": 1, "b": 2}, None)
    books.status = None
    assert await add.call({"a": 1, "b": 2}, None) == "3"


@pytest.mark.parametrize("path", ["/mcp/", "/mcp"])
@pytest.mark.parametrize(
    ("status", "content_type", "body"),
    [
        (504, "text/html", "<h1>Gateway Timeout</h1>"),
        (202, "text/plain", ""),
        (200, "text/html", "<h1>Paid</h1>"),
        (200, "application/json", '{"jsonrpc": "2.0", "resu'),
        (200, "text/event-stream", "data: paid\n\n"),
    ],
)
async def test_a_call_with_no_readable_answer_may_have_run(
    pool_of, path, status, content_type, body
):
    async def answer(request, envelope):
        return web.Response(status=status, content_type=content_type, text=body)

    async with Till(answer) as till:
        pay = (await tools_of(pool_of(books={"url": till.url + path})))["pay"]
        with pytest.raises(OutcomeUnknown):
            await pay.call({}, None)
    assert till.calls == 1


async def test_a_call_whose_stream_cannot_be_resumed_may_have_run(pool_of):
    async def answer(request, envelope):
        listener.close()
        response = web.Response(text="id: 1\nretry: 0\ndata:\n\n", content_type="text/event-stream")
        for other in runner.server.connections:
            if other is not request.protocol:
                other.force_close()
        response.force_close()
        return response

    runner = web.AppRunner(Till(answer).app)
    await runner.setup()
    listener = await asyncio.get_running_loop().create_server(runner.server, "127.0.0.1", 0)
    url = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}/mcp/"
    try:
        pay = (await tools_of(pool_of(books={"url": url})))["pay"]
        with pytest.raises(OutcomeUnknown, match="broke off"):
            await pay.call({}, None)
    finally:
        await runner.cleanup()


async def test_a_servers_own_error_is_told_to_the_model(pool_of):
    async def answer(request, envelope):
        return web.json_response(envelope | {"error": {"code": -32000, "message": "no funds"}})

    async with Till(answer) as till:
        pay = (await tools_of(pool_of(books={"url": f"{till.url}/mcp"})))["pay"]
        with pytest.raises(ToolError, match="no funds"):
            await pay.call({}, None)


async def test_a_large_result_arrives_over_a_stream(pool_of):
    receipt = "x" * 2_000_000

    async def answer(request, envelope):
        message = envelope | {"result": {"content": [{"type": "text", "text": receipt}]}}
        return web.Response(
            text=f"data: {json.dumps(message)}\n\n", content_type="text/event-stream"
        )

    async with Till(answer) as till:
        pay = (await tools_of(pool_of(books={"url": f"{till.url}/mcp/"})))["pay"]
        assert await pay.call({}, None) == receipt


async def test_a_server_that_forgot_its_session_gets_each_call_again(pool_of):
    books = Books()
    books.legacy = True
    async with books.running():
        add = (await tools_of(pool_of(books={"url": books.url})))["add"]
        assert b"mcp-session-id" in books.headers
    async with books.running():
        sums = await asyncio.gather(*(add.call({"a": 1, "b": b}, None) for b in range(3)))
    assert sums == ["1", "2", "3"]


async def test_a_server_that_is_down_is_left_alone_and_then_found_again(pool_of, books):
    pool = pool_of(books={"url": books.url})
    books.status = 401
    with pytest.raises(ServerDown, match=r"401; check mcp\.books\.headers"):
        await pool.tools("books")
    books.status = None
    with pytest.raises(ServerDown):
        await pool.tools("books")
    assert "add" in await eventually(lambda: tools_of(pool))


async def test_a_call_to_a_stopped_server_is_known_not_to_have_run(pool_of):
    async with Books().running() as books:
        add = (await tools_of(pool_of(books={"url": books.url})))["add"]
    with pytest.raises(ToolError, match=r"is down.*mcp\.books\.url"):
        await add.call({"a": 1, "b": 2}, None)


async def test_a_silent_server_holds_up_no_other(pool_of, books):
    silent = {"command": [sys.executable, "-c", "import sys; sys.stdin.read()"]}
    pool = pool_of(silent=silent, books={"url": books.url})
    waiting = asyncio.create_task(pool.tools("silent"))
    assert await (await tools_of(pool))["add"].call({"a": 1, "b": 2}, None) == "3"
    assert not waiting.done()
    await pool.close()
    with pytest.raises(ServerDown):
        await waiting


@pytest.mark.parametrize(
    ("servers", "cause"),
    [
        ({}, r"add \[mcp\.books\]"),
        ({"books": {"command": ["./missing"]}}, r"cannot run \./missing"),
        ({"books": {"command": [sys.executable, "-c", "pass"]}}, r"run mcp\.books\.command"),
    ],
)
async def test_a_server_that_cannot_start_says_why(pool_of, servers, cause):
    with pytest.raises(ServerDown, match=cause):
        await pool_of(**servers).tools("books")


async def test_the_proxy_and_certificates_are_honoured(pool_of, books, monkeypatch, tmp_path):
    async with Network(monkeypatch, tmp_path) as network:
        settings = {"url": await network.front(books.url)}
        with pytest.raises(ServerDown, match="SSL_CERT_FILE"):
            await tools_of(pool_of(books=settings))
        network.trust()
        for no_proxy, proxied in [("localhost", False), ("", True)]:
            network.use_proxy(no_proxy)
            assert "add" in await tools_of(pool_of(books=settings))
            assert bool(network.tunnels) == proxied


NAMES = st.text("ab_-.é", min_size=1, max_size=4) | st.text(min_size=1, max_size=90)


@given(st.sets(st.tuples(NAMES, NAMES), max_size=20))
def test_names_are_valid_and_distinct(pairs):
    pairs |= {("a_", "b"), ("a", "_b"), ("a__b", "c"), ("a", "b__c")}
    names = {tool_name(*pair) for pair in pairs}
    assert len(names) == len(pairs)
    assert all(map(VALID_NAME.fullmatch, names))
