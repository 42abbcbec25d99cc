"""Servers' oddities, and what must go back to them."""

import asyncio
import json
from base64 import b64encode

import msgspec
import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from turnpost.config.settings import ModelSettings
from turnpost.contracts.model import Completion, ModelError, Prompt, Said
from turnpost.http import Http
from turnpost.models import connect
from turnpost.testing.model import Answer, FakeModel, event_frame
from turnpost.testing.server import FakeServer

HELLO = Prompt("", [Said("user", "hello")])
EVENTS = "text/event-stream"


class Canned(FakeServer):
    """Sends the bodies that it is given, a few bytes at a time."""

    def __init__(self):
        super().__init__()
        self.answers, self.requests = [], []
        self.bytes_at_once = 7
        self.app.router.add_post("/{path:.*}", self._answer)

    async def _answer(self, request):
        self.requests.append(await request.json())
        content_type, body = self.answers.pop(0)
        response = web.StreamResponse(headers={"Content-Type": content_type})
        await response.prepare(request)
        for at in range(0, len(body), self.bytes_at_once):
            await response.write(body[at : at + self.bytes_at_once])
            await asyncio.sleep(0)
        return response


@pytest.fixture
async def canned():
    async with Canned() as server:
        yield server


@pytest.fixture
def ask(canned, http):
    def complete(prompt=HELLO, on_text=len, provider="openai"):
        settings = ModelSettings(provider=provider, name="m", base_url=canned.url, region="eu")
        return connect(settings, http).complete(prompt, on_text)

    return complete


def whole(**message):
    return "application/json", json.dumps({"choices": [{"message": message}]}).encode()


def events(*chunks, end="data: [DONE]"):
    lines = [f"data:{json.dumps(chunk, ensure_ascii=False)}\r\n\r\n" for chunk in chunks]
    return EVENTS, "".join([": keep-alive\r\n\r\n", *lines, end]).encode()


def delta(**fields):
    return {"choices": [{"delta": fields}]}


def frames(*named):
    return "application/vnd.amazon.eventstream", b"".join(event_frame(*each) for each in named)


def block(index, **fields):
    return "contentBlockDelta", {"contentBlockIndex": index, "delta": fields}


def answered(completion):
    """The next prompt of a turn that was resumed from its journal."""
    said = msgspec.json.decode(msgspec.json.encode(completion), type=Completion).said
    results = [Said("tool", "done", call_id=call.id) for call in said.tool_calls]
    return Prompt("", [*HELLO.messages, said, *results])


async def test_a_server_may_ignore_stream_and_omit_usage(canned, ask):
    canned.answers = [whole(content="x" * 400)]
    pieces = []
    answer = await ask(Prompt("y" * 800, HELLO.messages), pieces.append)
    assert pieces == ["x" * 400]
    assert (answer.input_tokens, answer.output_tokens) == pytest.approx((200, 100), abs=5)


@pytest.mark.parametrize(
    ("provider", "broken"),
    [
        ("openai", events(delta(content="wro"), {"error": {"message": "overloaded"}})),
        ("openai", events(delta(content="wro"), end='data: {"choi')),
        ("bedrock", frames(block(0, text="wro"), ("modelStreamErrorException", {"message": "x"}))),
        ("bedrock", frames(block(0, text="wro"))),
    ],
    ids=["openai-error", "openai-cut", "bedrock-error", "bedrock-cut"],
)
async def test_a_stream_that_fails_starts_over(canned, ask, provider, broken):
    good = {
        "openai": events(delta(content="right 🙂")),
        "bedrock": frames(block(0, text="right 🙂"), ("messageStop", {"stopReason": "end_turn"})),
    }
    canned.answers = [broken, good[provider]]
    pieces = []
    assert (await ask(on_text=pieces.append, provider=provider)).text == "right 🙂"
    assert pieces in (["wro", "", "right 🙂"], ["right 🙂"])


@pytest.mark.parametrize("bytes_at_once", [1, 1000])
@pytest.mark.parametrize("end", ["data: upstream closed\n\n", 'data: {"choices": {}}\n\n'])
async def test_an_error_in_a_stream_counts_whatever_follows_it(canned, ask, end, bytes_at_once):
    canned.bytes_at_once = bytes_at_once
    canned.answers = [
        events(delta(content="wro"), {"error": {"message": "overloaded"}}, end=end),
        events(delta(content="right "), delta(content="🙂")),
    ]
    assert (await ask()).text == "right 🙂"


@pytest.mark.parametrize("bytes_at_once", [1, 7, 1000])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(("indent", "gap"), [(None, "\n\n"), (2, "\n\n"), (None, "\n")])
async def test_events_may_be_laid_out_in_any_way(canned, ask, indent, gap, newline, bytes_at_once):
    written = [json.dumps(delta(content=text), indent=indent) for text in ("a", "b", "\ud83d")]
    body = "".join(f"data: {each.replace('\n', '\ndata: ')}{gap}" for each in [*written, "[DONE]"])
    canned.bytes_at_once = bytes_at_once
    canned.answers = [(EVENTS, body.replace("\n", newline).encode())]
    assert (await ask()).text == "ab\ufffd"


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (("text/html", b"<html>"), "usually ends in /v1"),
        (("application/json", b'{"hello": 1}'), "usually ends in /v1"),
        (events(delta(content="a"), end="data: b\n\ndata: [DONE]\n\n"), "usually ends in /v1"),
        (events({"error": {"code": 429, "type": "insufficient_quota"}}), "billing"),
        (events({"choices": [{"finish_reason": "content_filter"}]}), "content filter"),
    ],
    ids=["html", "json", "event", "quota", "filter"],
)
async def test_an_answer_that_is_none_is_explained(canned, ask, answer, cause):
    canned.answers = [answer]
    with pytest.raises(ModelError, match=cause):
        await ask()


@pytest.mark.parametrize(
    "marks", [[{}] * 2, [{"index": 0}] * 2, [{"index": 0, "id": "a"}, {"index": 0, "id": "b"}]]
)
async def test_calls_are_told_apart_without_proper_indexes(canned, ask, marks):
    functions = [{"name": "one", "arguments": {"n": 1}}, {"name": "two", "arguments": ""}]
    pieces = [mark | {"function": each} for mark, each in zip(marks, functions, strict=True)]
    canned.answers = [events(*(delta(tool_calls=[piece]) for piece in pieces))]
    calls = (await ask()).said.tool_calls
    assert [(call.name, call.arguments) for call in calls] == [("one", {"n": 1}), ("two", {})]
    assert len({call.id for call in calls}) == 2


async def test_reasoning_goes_back_to_an_openai_server(canned, ask):
    call = {"id": "a", "type": "function", "function": {"name": "f", "arguments": "{}"}}
    call["extra_content"] = {"google": {"thought_signature": "sig"}}
    message = {"content": None, "reasoning_content": "hm", "tool_calls": [call]}
    canned.answers = [whole(**message), whole(content="ok")]
    await ask(answered(await ask()))
    assert canned.requests[1]["messages"][1] == {"role": "assistant"} | message


async def test_signed_reasoning_goes_back_to_bedrock_alone(canned, ask):
    hidden, use = b64encode(b"\xff\x00").decode(), {"toolUseId": "t", "name": "f"}
    stream = frames(
        block(0, reasoningContent={"signature": "sig"}),
        block(1, text="Looking."),
        block(2, reasoningContent={"redactedContent": hidden}),
        ("contentBlockStart", {"contentBlockIndex": 3, "start": {"toolUse": use}}),
        ("messageStop", {"stopReason": "tool_use"}),
    )
    canned.answers = [stream, stream, whole(content="ok")]
    prompt = answered(await ask(provider="bedrock"))
    await ask(prompt, provider="bedrock")
    assert canned.requests[1]["messages"][1]["content"] == [
        {"reasoningContent": {"reasoningText": {"text": "", "signature": "sig"}}},
        {"text": "Looking."},
        {"reasoningContent": {"redactedContent": hidden}},
        {"toolUse": use | {"input": {}}},
    ]
    await ask(prompt)
    assert set(canned.requests[2]["messages"][1]) == {"role", "content", "tool_calls"}


async def test_a_servers_demands_are_learnt_once(fake, http):
    def picky(seen):
        if "max_tokens" in seen.body:
            return Answer("Use 'max_completion_tokens' instead", status=400)
        if "stream_options" in seen.body:
            return Answer("Extra inputs are not permitted: stream_options", status=422)
        if [said.role for said in seen.messages] != ["user", "assistant", "user"]:
            return Answer("Conversation roles must alternate", status=400)
        return f"{seen.body['max_completion_tokens']} {seen.last}"

    fake.script = picky
    model = connect(ModelSettings(**fake.settings(), max_tokens=9), http)
    prompt = Prompt("", [Said("assistant", "hi"), Said("user", "a"), Said("user", "b")])
    assert [(await model.complete(prompt, len)).text for _ in range(2)] == ["9 a\nb"] * 2
    assert len(fake.prompts) == 5


async def test_a_retry_waits_as_long_as_it_is_asked_to(fake, http, monkeypatch):
    pauses = []

    async def record(seconds):
        pauses.append(seconds)

    fake.script = lambda _: Answer(status=429, retry_after=6)
    with monkeypatch.context() as patch, pytest.raises(ModelError, match="rate limit"):  # noqa: PT012
        patch.setattr(asyncio, "sleep", record)
        await connect(ModelSettings(**fake.settings()), http).complete(HELLO)
    assert pauses == [6, 6]


def test_bedrock_takes_any_history_and_loses_no_text():
    saids = st.builds(Said, st.sampled_from(["user", "assistant"]), st.text(" \na", max_size=2))
    with asyncio.Runner() as runner:
        fake = runner.run(FakeModel().__aenter__())
        model = connect(ModelSettings(**fake.settings("bedrock")), Http())

        @given(st.lists(saids, max_size=6))
        def check(history):
            runner.run(model.complete(Prompt(" ", history)))
            seen = [said for said in fake.prompts[-1].messages if "(" not in said.text]
            assert seen == [said for said in history if said.text.strip()]

        try:
            check()
        finally:
            runner.run(fake.__aexit__())
