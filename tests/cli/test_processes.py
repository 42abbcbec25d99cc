"""`serve` and `chat` as real processes."""

import asyncio
import os
import pty
import re
import signal
import socket
import sys
from asyncio.subprocess import DEVNULL, PIPE, STDOUT
from contextlib import suppress

import pytest

from turnpost.config.sources import variable_for
from turnpost.http import NetworkError
from turnpost.testing import Answer

COMMAND = "from turnpost.cli import main; main()"
STUCK_TOOLS = """
import asyncio, os, threading
from turnpost import Agent, serve, tool
from turnpost.dispatch import Dispatcher

def hang():
    os.write(1, b"stuck\\n")
    threading.Event().wait()

@tool(description="Never returns")
def plain() -> None:
    hang()

@tool(description="Never returns")
async def threaded() -> None:
    await asyncio.to_thread(hang)

Dispatcher.grace_seconds = 0.1
serve(Agent(name="ops", tools=[plain, threaded]), port=0)
print("serve returned")
"""


@pytest.fixture
async def start():
    processes = []

    async def run(*arguments, script=COMMAND, stdin=DEVNULL, stdout=PIPE, **sections):
        variables = {
            variable_for(section, name): ",".join(value) if isinstance(value, list) else value
            for section, values in ({"routing": {"local": "false"}} | sections).items()
            for name, value in values.items()
        }
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-c", script, *arguments),
            env=os.environ | variables,
            stdin=stdin,
            stdout=stdout,
            stderr=STDOUT,
        )
        processes.append(process)
        return process

    yield run
    for process in processes:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


async def until(stream, words):
    return (await asyncio.wait_for(stream.readuntil(words.encode()), 60)).decode()


async def address_of(process):
    return re.search(r"listening on (\S+)\.", await until(process.stdout, " The console"))[1]


async def write_to(platform, url, http, conversation=None):
    webhook = platform.message("hello", conversation)
    await http.request("POST", f"{url}/webhooks/slack", headers=webhook.headers, body=webhook.body)


async def test_with_no_config_it_serves_and_says_what_to_do(start, http, tmp_path):
    server = await start("serve", "--chat", "--port=0")
    url = await address_of(server)
    assert "No platform is connected" in await until(server.stdout, "`turnpost init`")
    for path in ("healthz", "readyz"):
        assert (await http.request("GET", f"{url}/{path}")).status == 200
    assert (tmp_path / "turnpost.db").exists()
    server.terminate()
    assert await server.wait() == 0


@pytest.mark.skipif(sys.platform != "linux", reason="the policies are Linux's")
@pytest.mark.parametrize(("given", "used"), [("OTHER", "BATCH"), ("IDLE", "IDLE")])
async def test_only_the_default_scheduling_policy_is_changed(start, given, used):
    choose = f"import os; os.sched_setscheduler(0, os.SCHED_{given}, os.sched_param(0))"
    show = "async def show(): print(os.sched_getscheduler(0))"
    process = await start(script=f"from turnpost.app import run\n{choose}\n{show}\nrun(show())")
    assert int((await process.communicate())[0]) == getattr(os, f"SCHED_{used}")


async def test_a_port_in_use_is_named(start):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        server = await start("serve", f"--port={port}")
        output = (await server.communicate())[0].decode()
    assert server.returncode == 1
    assert output.startswith(f"turnpost: cannot listen on 127.0.0.1:{port}: another program")


async def test_a_running_turn_finishes_after_sigterm(start, fakes, http):
    slack, model, release = fakes["slack"], fakes["model"], asyncio.Event()
    model.will_say(Answer("Finished.", wait=release))
    server = await start(
        "serve",
        "--port=0",
        slack=slack.settings(),
        model=model.settings(),
        agents__ops={"patterns": "hello"},
    )
    url = await address_of(server)
    await write_to(slack, url, http)
    await model.until(lambda: model.prompts)
    server.terminate()
    with suppress(NetworkError):
        while True:
            await http.request("GET", f"{url}/healthz")
    release.set()
    assert await server.wait() == 0
    assert [post.text for post in slack.posts] == ["Finished."]


async def test_stuck_tools_do_not_keep_the_process_alive(start, fakes, http):
    slack, model = fakes["slack"], fakes["model"]
    model.will_say(Answer(calls=[("plain", {})]), Answer(calls=[("threaded", {})]))
    server = await start(script=STUCK_TOOLS, slack=slack.settings(), model=model.settings())
    url = await address_of(server)
    for number in (1, 2):
        await write_to(slack, url, http, slack.conversation(number))
        await until(server.stdout, "stuck\n")
    server.terminate()
    assert "serve returned" in (await server.communicate())[0].decode()
    assert server.returncode == 0


async def test_piped_lines_each_get_a_turn(start, fakes):
    echo = {"agents__echo": {"patterns": "."}, "limits": {"turns_per_minute": "1"}}
    chat = await start("chat", stdin=PIPE, model=fakes["model"].settings(), **echo)
    output, _ = await chat.communicate("\ufeffone\r\n\ntwo\x1b[2J\n/clear".encode())
    replies = [line for line in output.decode().splitlines() if line.startswith("turnpost> ")]
    assert replies[0] == "turnpost> You said: one"
    assert replies[1].startswith("turnpost> You said: two")
    assert replies[2:] == ["turnpost> Conversation history cleared."]
    assert (chat.returncode, b"\x1b" in output) == (0, False)


@pytest.mark.parametrize("leave", ["Ctrl-D", "Ctrl-C"])
async def test_in_a_terminal_it_prompts_until_the_person_leaves(start, leave):
    keyboard, terminal = pty.openpty()
    screen = asyncio.StreamReader()
    with os.fdopen(keyboard, "rb", 0) as pipe:
        transport, _ = await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(screen), pipe
        )
        chat = await start("chat", stdin=terminal, stdout=terminal)
        await until(screen, "you> ")
        os.write(keyboard, b"/clear\n")
        await until(screen, "Conversation history cleared.")
        await until(screen, "you> ")
        if leave == "Ctrl-D":
            os.write(keyboard, b"\x04")
        else:
            chat.send_signal(signal.SIGINT)
        assert await chat.wait() == 0
        transport.close()
    os.close(terminal)
