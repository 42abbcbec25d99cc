import asyncio
import time

import pytest
from aiohttp import web

from turnpost.adapters.github import GitHub, GitHubSettings
from turnpost.contracts.adapter import BadFormatting, Refused, Throttled
from turnpost.http import Unanswered
from turnpost.messages import Button, Remark, Reply
from turnpost.testing.server import FakeServer


async def test_a_reply_is_a_comment_without_buttons(github, fake, part):
    [content] = github.render(Reply("Type **yes**", buttons=(Button("Approve", "yes"),)))
    posted = await github.send(part(content))
    [post] = fake.posts
    assert (post.id, post.conversation, post.text) == (posted, fake.conversation(), "Type **yes**")


async def test_a_thread_is_answered_under_its_first_comment(github, fake, part):
    fake.line_comment("Odd.", mention=False)
    event = github.parse(fake.line_comment("why?"))
    await github.send(part("Because.", event.origin))
    root, _, answer = fake.issue(event.conversation).line_comments
    assert answer["in_reply_to_id"] == root["id"]


async def test_a_deleted_thread_is_answered_in_the_conversation(github, fake, part):
    event = github.parse(fake.line_comment("why?"))
    fake.issue(event.conversation).line_comments.clear()
    posted = await github.send(answer := part("Because.", event.origin))
    assert posted.startswith("issues/comments/")
    assert await github.find(answer) == posted


@pytest.mark.parametrize("write", ["message", "line_comment"])
async def test_a_part_replaces_a_post(github, fake, part, write):
    origin = github.parse(getattr(fake, write)("deploy")).origin
    first = await github.send(part("May I?", origin))
    assert await github.send(edit := part("Approved.", replaces=first)) == first
    assert [(post.earlier, post.text) for post in fake.posts] == [(["May I?"], "Approved.")]
    assert await github.find(edit) == first


async def test_a_post_that_is_gone_is_made_anew(github, fake, part):
    await github.send(part("Approved.", replaces="issues/comments/1"))
    assert [post.text for post in fake.posts] == ["Approved."]


@pytest.mark.parametrize("app", [False, True])
@pytest.mark.parametrize("kind", ["message", "line_comment", "review"])
async def test_a_post_whose_answer_was_lost_is_found(start, fake, part, app, kind):
    github = await start(app=app)
    write = fake.line_comment if kind == "line_comment" else fake.message
    for _ in range(120):
        event = github.parse(write("hello"))
    reply = Reply("Fine.", remarks=(Remark("basket.py", 2, "Why a float?"),))
    [content] = github.render_review(reply, event) if kind == "review" else github.render(reply)
    lost = part(content, event.origin)
    assert await github.find(lost) is None
    fake.faults.append("lost answer")
    with pytest.raises(Unanswered):
        await github.send(lost)
    assert await github.find(lost) == fake.posts[0].id


async def test_a_copied_marker_is_not_the_post(github, fake, part):
    unsent = part("Hello")
    fake.message(f"Hello\n\n<!-- turnpost:{unsent.id} -->", sender="eve", mention=False)
    assert await github.find(unsent) is None


@pytest.mark.parametrize(
    ("fault", "error"), [("throttle", Throttled), ("refuse", Refused), ("error", Unanswered)]
)
async def test_a_failed_post_is_tried_once(github, fake, part, fault, error):
    fake.faults.append(fault)
    with pytest.raises(error):
        await github.send(part("Hello"))
    assert fake.tries == 1


async def test_a_refused_body_arrives_as_code(github, fake, part):
    fake.faults.extend(["formatting", None, "formatting"])
    with pytest.raises(BadFormatting) as caught:
        await github.send(part("```\n@ben\n```"))
    [plain] = caught.value.plain
    await github.send(part(plain))
    assert fake.posts[0].text == "````\n```\n@ben\n```\n````"
    with pytest.raises(Refused):
        await github.send(part(plain))


@pytest.fixture
def answered(http, part):
    """Sends a part to an Enterprise server that gives this answer."""

    async def answered(**response):
        async def answer(_):
            return web.Response(**response)

        server = FakeServer()
        server.app.router.add_post("/api/v3/repos/acme/shop/issues/1/comments", answer)
        async with server:
            settings = GitHubSettings(token="t", api_url=f"{server.url}/api/v3/")
            return await GitHub(settings, http).send(part("Hello"))

    return answered


@pytest.mark.parametrize(
    ("status", "headers", "text", "seconds"),
    [
        (429, {"Retry-After": "7"}, "", 7),
        (429, {}, "", 60),
        (403, {}, '{"message": "You have exceeded a secondary rate limit."}', 60),
        (422, {}, '{"message": "Failed", "errors": ["was submitted too quickly"]}', 60),
    ],
)
async def test_each_rate_limit_gives_its_pause(answered, status, headers, text, seconds):
    with pytest.raises(Throttled) as caught:
        await answered(status=status, headers=headers, text=text)
    assert (caught.value.seconds, caught.value.scope) == (seconds, "")


async def test_a_spent_allowance_pauses_every_conversation(answered, github, fake):
    reset = int(time.time()) + 900
    spent = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(reset)}
    with pytest.raises(Throttled) as caught:
        await answered(status=403, headers=spent)
    assert time.time() + caught.value.seconds >= reset
    assert caught.value.scope == github.rates(fake.conversation(2))[0].scope


async def test_an_empty_answer_leaves_the_outcome_unknown(answered):
    with pytest.raises(Unanswered):
        await answered(status=201)


async def test_the_token_follows_no_redirect_to_another_origin(answered, fake):
    with pytest.raises(Refused, match=r"only to github\.api_url"):
        await answered(status=307, headers={"Location": f"{fake.url}/user"})
    assert fake.calls == []


async def test_a_circle_of_redirects_ends(answered):
    with pytest.raises(Refused, match="circle"):
        await answered(status=307, headers={"Location": "comments"})


@pytest.mark.parametrize("app", [False, True])
async def test_a_renamed_repository_is_followed(start, fake, part, app):
    fake.renamed["acme/shop"] = "acme/store"
    await (await start(app=app)).send(part("Hello"))
    assert fake.posts[0].conversation == "github:pr:acme/store:1"


@pytest.mark.parametrize("wait", [True, False], ids=["shown", "still on its way"])
async def test_eyes_show_until_the_turn_ends(github, fake, event, wait):
    showing = asyncio.create_task(github.show_progress(event))
    await (fake.until(lambda: fake.reactions) if wait else asyncio.sleep(0))
    showing.cancel()
    with pytest.raises(asyncio.CancelledError):
        await showing
    [comment] = fake.issue(event.conversation).comments
    assert fake.progress == [(f"issues/comments/{comment['id']}", "eyes")]
    assert fake.reactions == {}
