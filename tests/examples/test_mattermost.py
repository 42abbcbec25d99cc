"""The fourth platform, found through the entry point that its pyproject.toml declares."""

import json
import tomllib
from itertools import count

import pytest
from aiohttp import web
from markdown_it import MarkdownIt

from turnpost.config import adapter_type, installed_platforms
from turnpost.contracts.adapter import Webhook
from turnpost.messages import Reply
from turnpost.testing import FakePlatform, Post


class FakeMattermost(FakePlatform):
    name = "mattermost"

    def __init__(self):
        super().__init__()
        self.stored = {}
        self._ids = (f"p{number:025}" for number in count())
        self.app.router.add_get("/api/v4/users/{id}", self._user)
        self.app.router.add_get("/api/v4/posts/{id}", self._post)
        self.app.router.add_get("/api/v4/channels/{id}/posts", self._channel)
        self.app.router.add_post("/api/v4/posts", self._create)

    def settings(self):
        return {"url": self.url, "token": "bot-token", "webhook_token": "hook", "allow": ["*"]}

    def person_id(self, name):
        return name.ljust(26, "0")

    def conversation(self, number=1, *, shared=False):
        return f"mattermost:c{number:025}"

    def message(self, text, conversation=None, *, sender="ana", mention=True, root_id=""):
        channel = (conversation or self.conversation()).partition(":")[2]
        post = self._store(sender, {"channel_id": channel, "root_id": root_id, "props": {}})
        payload = {
            "token": "hook",
            "channel_id": channel,
            "post_id": post["id"],
            "user_id": post["user_id"],
            "user_name": sender,
            "text": f"@turnbot {text}" if mention else text,
        }
        return Webhook({"Content-Type": "application/json"}, json.dumps(payload).encode())

    def refusal(self, fault):
        status = 429 if fault == "throttle" else 403
        return web.Response(status=status, headers={"Retry-After": "0"})

    def _store(self, sender, post):
        post |= {"id": next(self._ids), "user_id": self.person_id(sender)}
        return self.stored.setdefault(post["id"], post)

    async def _user(self, request):
        if request.headers["Authorization"] != "Bearer bot-token":
            raise web.HTTPUnauthorized
        name = request.match_info["id"].rstrip("0")
        name = "turnbot" if name == "me" else name
        user = {"id": self.person_id(name), "username": name, "is_bot": name.endswith("bot")}
        return web.json_response(user)

    async def _post(self, request):
        return web.json_response(self.stored[request.match_info["id"]])

    async def _channel(self, request):
        return web.json_response({"posts": self.stored})

    async def _create(self, request):
        post = await request.json()

        def create():
            self._store("turnbot", post)
            key = f"mattermost:{post['channel_id']}"
            self.posts.append(Post(post["id"], key, post["message"], post))
            return web.json_response(post, status=201)

        return await self.try_post(create)


@pytest.fixture(autouse=True)
def installed(examples, tmp_path, monkeypatch):
    """Puts on the path what an installer would: the module, and its entry points."""
    package = examples / "mattermost"
    project = tomllib.loads((package / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    [(group, points)] = project["entry-points"].items()
    metadata = tmp_path / "site/turnpost_mattermost-0.dist-info"
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text(f"Name: {project['name']}\nVersion: 0\n")
    lines = [f"[{group}]", *map(" = ".join, points.items())]
    (metadata / "entry_points.txt").write_text("\n".join(lines))
    monkeypatch.syspath_prepend(metadata.parent)
    monkeypatch.syspath_prepend(package)
    installed_platforms.cache_clear()
    yield
    installed_platforms.cache_clear()


async def test_a_thread_is_answered_once_with_history_commands_and_the_api(harness):
    async with harness(platform=FakeMattermost()) as bot:
        bot.model.will_say("Hello.", "You are Ana.")
        await bot.ask("I am Ana")
        root = next(iter(bot.platform.stored))
        follow_up = bot.platform.message("who am I?", root_id=root)
        assert [await bot.deliver(follow_up), await bot.deliver(follow_up)] == [200, 200]
        await bot.idle()
        posts = [(post.text, post.payload["root_id"]) for post in bot.platform.posts]
        assert posts == [("Hello.", root), ("You are Ana.", root)]
        assert "I am Ana" in bot.model.prompts[-1].text

        assert "Commands" in await bot.ask("/help")
        await bot.request("/api/send", {"to": bot.platform.conversation(), "text": "Deployed."})
        await bot.idle()
        assert bot.platform.posts[-1].text == "Deployed."


async def test_forgeries_bots_and_other_talk_get_no_answer(harness):
    async with harness(platform=FakeMattermost()) as bot:
        forged = bot.platform.message("hi").body.replace(b'"hook"', b'"guess"')
        assert await bot.deliver(Webhook({}, forged)) == 401
        assert await bot.deliver(Webhook({}, b"\xff")) == 401
        assert await bot.ask("hi", sender="otherbot") == ""
        assert await bot.ask("@turnbot2 hi", mention=False) == ""
    assert not bot.model.prompts


async def test_a_throttled_post_whose_answer_is_then_lost_appears_once(harness):
    async with harness(platform=FakeMattermost()) as bot:
        bot.model.will_say("Once.")
        bot.platform.faults += ["throttle", "lost answer"]
        assert await bot.ask("hi") == "Once."


def rendered(markdown):
    return [part["message"] for part in adapter_type("mattermost").render(Reply(markdown))]


@pytest.mark.parametrize(
    "markdown",
    [
        "## Plan\n\n**Bold**, *italic*, `a_b` and [a link](https://example.com/a_(b)).",
        "1. one\n2. two\n   - nested\n\n> quoted",
        "````md\n```\n@channel\n```\n````",
        r"\*not bold\* and \<b\>",
    ],
)
def test_formatting_is_kept(markdown):
    [message] = rendered(markdown)
    assert MarkdownIt().render(message) == MarkdownIt().render(markdown)


def test_a_reply_pings_nobody_loads_nothing_and_is_split():
    [message] = rendered("@channel ![x](https://example.com/x.png) wow\\![y](https://example.com)")
    assert "@channel" not in message
    assert "<img" not in MarkdownIt().render(message)
    parts = rendered("word " * 10_000)
    assert max(map(len, parts)) <= 16_383
    assert " ".join(parts).split() == ["word"] * 10_000
