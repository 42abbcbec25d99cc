"""The two ways to reach an MCP server, each able to tell whether a call could have run."""

import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import anyio
import httpx2
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from turnpost.config.settings import McpSettings

REFUSALS = (401, 403, 429)
"""The statuses which show that a call did not run."""

_ANSWER_TYPES = ("application/json", "text/event-stream")
_NETWORK_VARIABLES = ("HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "SSL_CERT_FILE")

type _Streams = tuple[Any, Any]


class HttpRefusal(httpx2.RequestError):
    def __init__(self, status: int) -> None:
        super().__init__(f"HTTP {status}")
        self.status = status


@asynccontextmanager
async def over_stdio(
    settings: McpSettings, folder: Path, on_exit: Callable[[], None]
) -> AsyncIterator[_Streams]:
    env = {name: value for name, value in os.environ.items() if name.upper() in _NETWORK_VARIABLES}
    env |= {name: value.get_secret_value() for name, value in settings.env.items()}
    command, *args = settings.command
    server = StdioServerParameters(command=command, args=args, env=env, cwd=folder)
    relay, relayed = anyio.create_memory_object_stream[Any]()
    # What a server prints may hold arguments and secrets, so it stays out of the log.
    with Path(os.devnull).open("w") as nowhere, relay, relayed:  # noqa: ASYNC230
        async with (
            stdio_client(server, nowhere) as (read, write),
            anyio.create_task_group() as group,
        ):

            async def notice_exit() -> None:
                # The SDK would not tell a call to a dead server from one that died with it.
                with relay:
                    try:
                        async for message in read:
                            await relay.send(message)
                    except anyio.BrokenResourceError, anyio.ClosedResourceError:
                        pass
                    on_exit()

            group.start_soon(notice_exit)
            yield relayed, write
            group.cancel_scope.cancel()


@asynccontextmanager
async def over_http(settings: McpSettings) -> AsyncIterator[_Streams]:
    client = httpx2.AsyncClient(
        headers={name: value.get_secret_value() for name, value in settings.headers.items()},
        # Each call has its own time-out, and the pool has its own bound.
        timeout=httpx2.Timeout(None, connect=10),
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=settings.concurrency),
        event_hooks={"response": [_raise_refusal]},
    )
    async with (
        client,
        streamable_http_client(
            settings.url,
            http_client=client,
            max_sse_event_size=None,  # as for JSON and stdio; the default is 1 MiB
            keep_open_on_network_error=True,
        ) as streams,
    ):
        yield streams


async def _raise_refusal(response: httpx2.Response) -> None:
    """The SDK would make a gateway's 504, or its page of HTML, look like the tool's answer."""
    status, request = response.status_code, response.request
    readable = response.headers.get("Content-Type", "").lower().startswith(_ANSWER_TYPES)
    no_answer = status >= 500 or status == 202 or (response.is_success and not readable)
    if request.method == "POST" and (
        status in REFUSALS or (no_answer and b'"tools/call"' in await request.aread())
    ):
        raise HttpRefusal(status)
