"""What holds for both providers."""

import asyncio

import msgspec
import pytest

from turnpost.contracts.model import (
    Completion,
    FilesRefused,
    ModelError,
    NoModel,
    Prompt,
    Said,
    ToolSpec,
)
from turnpost.messages import File
from turnpost.testing.model import Answer

HELLO = Prompt("Be brief.", [Said("user", "héllo 🙂")])
RESTART = ToolSpec("restart", "", {"type": "object", "properties": {"name": {"type": "string"}}})
PICTURE = File("cat.png", "image/png", b"\x89PNG")


async def test_a_prompt_is_answered_and_counted(model, fake):
    answer = await model.complete(HELLO)
    assert answer == Completion(Said("assistant", "You said: héllo 🙂"), 5, 5)
    [seen] = fake.prompts
    assert (seen.model, seen.system, seen.messages) == ("answer", "Be brief.", HELLO.messages)
    assert not seen.streamed


async def test_text_arrives_before_the_stream_ends(model, fake):
    pause, pieces = asyncio.Event(), []
    fake.will_say(Answer("one two", pause=pause, cut_short=True))
    answer = await model.complete(HELLO, lambda piece: (pieces.append(piece), pause.set()))
    assert pieces == ["one ", "two"]
    assert answer == Completion(Said("assistant", "one two"), 5, 2, cut_short=True)


@pytest.mark.parametrize("on_text", [None, len])
async def test_calls_survive_the_journal_and_are_answered(model, fake, on_text):
    given = [("restart", {"name": "wëb"}), ("restart", '{"name": ')]
    fake.will_say(Answer("On it.", calls=given))
    answer = await model.complete(Prompt("", HELLO.messages, [RESTART]), on_text)
    assert [(call.name, call.arguments) for call in answer.said.tool_calls] == given
    assert msgspec.json.decode(msgspec.json.encode(answer), type=Completion) == answer

    good, bad = answer.said.tool_calls
    results = [
        Said("tool", " ", call_id=good.id),
        Said("tool", "no", call_id=bad.id, is_error=True),
    ]
    # With no tools on offer, as when the turn has reached its limit of steps.
    await model.complete(Prompt("", [*HELLO.messages, answer.said, *results]), on_text)
    texts = [said.text for said in fake.prompts[1].messages[1:]]
    assert texts == ["On it.", "(no output)", "Error: no"]


async def test_images_and_pdfs_reach_the_model(model, fake):
    report = File("Q3 résumé.v2.pdf", "application/pdf", b"%PDF")
    await model.complete(Prompt("", [Said("user", "", (PICTURE, report))]))
    files = [(file.media_type, file.content) for file in fake.prompts[0].messages[0].files]
    assert files == [("image/png", b"\x89PNG"), ("application/pdf", b"%PDF")]


@pytest.mark.parametrize("refusal", [Answer(status=400), Answer("no image input", status=500)])
async def test_a_refusal_of_files_is_told_apart(model, fake, refusal):
    fake.will_say(refusal)
    with pytest.raises(FilesRefused):
        await model.complete(Prompt("", [Said("user", "look", (PICTURE,))]))


@pytest.mark.parametrize(
    "failure",
    [
        Answer("too many images a minute", status=429),
        Answer("out of provisioned throughput", status=503),
        Answer("big-vision is loading", status=503),
    ],
)
async def test_a_passing_failure_is_no_refusal_of_files(model_with, fake, failure):
    fake.will_say(failure, "a cat")
    prompt = Prompt("", [Said("user", "look", (PICTURE,))])
    assert (await model_with(name="big-vision").complete(prompt)).text == "a cat"


async def test_a_name_comes_from_the_prompt_or_the_settings(model_with, fake):
    named = Prompt("", HELLO.messages, model="arn:aws:bedrock:eu::profile/m.v1:0")
    for prompt in (HELLO, named):
        with pytest.raises(NoModel):
            await model_with(name="").complete(prompt)
    await model_with().complete(named)
    assert [seen.model for seen in fake.prompts] == ["arn:aws:bedrock:eu::profile/m.v1:0"]


async def test_passing_failures_are_retried(model, fake):
    fake.will_say(Answer(status=500), Answer(status=429), Answer(status=503), "at last")
    assert (await model.complete(HELLO)).text == "at last"


async def test_retries_end_and_the_sdk_adds_none(model, fake):
    fake.script = lambda _: Answer(status=500)
    with pytest.raises(ModelError, match="answered 500"):
        await model.complete(HELLO)
    assert len(fake.prompts) == 5


@pytest.mark.parametrize(
    ("refusal", "fix"),
    [
        (Answer("bad key for héllo", status=403), "check model.api_key"),
        (Answer("héllo", status=404), "check model.name"),
        (Answer("Input is too long: héllo", status=400), "use /clear"),
        (Answer("Invalid 'tools': array too long", status=400), "fewer tools"),
        (Answer("héllo", status=429, retry_after=60), "rate limit"),
    ],
)
async def test_a_lasting_failure_names_its_fix_and_quotes_nothing(model, fake, refusal, fix):
    fake.will_say(refusal)
    with pytest.raises(ModelError, match=fix) as failure:
        await model.complete(HELLO)
    assert "héllo" not in str(failure.value)
    assert len(fake.prompts) == 1


async def test_a_model_that_hangs_is_not_asked_again(model_with, fake):
    fake.script = lambda _: Answer(wait=asyncio.Event())
    with pytest.raises(ModelError, match=r"model\.timeout_seconds"):
        await model_with(timeout_seconds=0.05).complete(HELLO)
    assert len(fake.prompts) <= 1


async def test_the_fallback_answers_under_its_own_name(model_with, fake):
    fake.script = lambda seen: "spare here" if seen.model == "spare" else Answer(status=503)
    spare = {"name": "spare", "base_url": f"{fake.url}/v1", "api_key": fake.api_key}
    answer = await model_with(fallback=spare).complete(Prompt("", HELLO.messages, model="router"))
    assert answer.text == "spare here"
    assert [seen.model for seen in fake.prompts] == ["router"] * 3 + ["spare"]


async def test_both_causes_are_named_when_the_fallback_fails(model_with, fake):
    fake.will_say(Answer(status=404))
    model = model_with(fallback={"base_url": f"{fake.url}/v1", "api_key": "wrong"})
    with pytest.raises(ModelError, match=r"404.*401.*model\.fallback\.api_key"):
        await model.complete(HELLO)


async def test_a_model_that_may_not_stream_still_answers(model, fake):
    refusal = Answer("You are not allowed to stream this model", status=400)
    fake.script = lambda seen: refusal if seen.streamed else "whole"
    pieces = []
    for _ in range(2):
        await model.complete(HELLO, pieces.append)
    assert pieces == ["whole", "whole"]
    assert [seen.streamed for seen in fake.prompts] == [True, False, False]


async def test_an_endless_answer_is_refused(model, fake):
    fake.script = lambda _: "x" * 4_000_001
    with pytest.raises(ModelError, match="too long"):
        await model.complete(HELLO, len)


async def test_256_turns_wait_for_the_model_at_once(model, fake):
    release = asyncio.Event()
    fake.script = lambda seen: Answer(seen.last, wait=release)
    numbers = [str(number) for number in range(256)]
    answers = asyncio.gather(*(model.complete(Prompt("", [Said("user", n)])) for n in numbers))
    await fake.until(lambda: len(fake.prompts) == 256)
    release.set()
    assert [answer.text for answer in await answers] == numbers
