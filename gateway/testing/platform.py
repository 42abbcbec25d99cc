"""What the fakes of all platforms share, so that one test can run on each."""

import asyncio
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from aiohttp import web

from turnpost.contracts.adapter import Webhook
from turnpost.messages import Button, ConversationKey, Json
from turnpost.testing.server import FakeServer

type Fault = Literal["throttle", "refuse", "formatting", "error", "lost answer", "stall"]
"""How a post goes wrong. With the last two it takes effect, but the gateway never hears so."""


@dataclass(slots=True)
class Post:
    """A message of the bot's, as it stands after any edits."""

    id: str
    conversation: ConversationKey
    text: str
    """What a reader sees; on GitHub, the Markdown without hidden markers."""
    payload: Json
    buttons: tuple[Button, ...] = ()
    earlier: list[str] = field(default_factory=list)
    """Its text before each edit."""


class FakePlatform(FakeServer, ABC):
    """Knows the people `ana`, `ben` and `eve`, and makes up any other that a test names."""

    name: ClassVar[str]

    def __init__(self) -> None:
        super().__init__()
        self.posts: list[Post] = []
        self.faults: deque[Fault | None] = deque()
        """One for each of the next tries to post or edit; None lets a try through."""
        self.tries = 0
        self.retry_after = 1

    @abstractmethod
    def settings(self) -> Json:
        """The platform's section of the config: this server, its secrets, and everyone allowed."""

    @abstractmethod
    def person_id(self, name: str) -> str:
        """As `allow` and `admins` spell it."""

    @abstractmethod
    def conversation(self, number: int = 1, *, shared: bool = False) -> ConversationKey:
        """A private chat, or a shared one. Each number is another chat."""

    @abstractmethod
    def message(
        self,
        text: str,
        conversation: ConversationKey | None = None,
        *,
        sender: str = "ana",
        mention: bool = True,
    ) -> Webhook:
        """A signed webhook. In a shared conversation, `mention` opens the text with the bot's."""

    def posts_in(self, conversation: ConversationKey) -> list[Post]:
        return [post for post in self.posts if post.conversation == conversation]

    @abstractmethod
    def refusal(self, fault: Fault) -> web.Response:
        """The platform's own answer for `throttle`, `refuse` and `formatting`."""

    async def try_post(self, post: Callable[[], web.Response]) -> web.Response:
        """Run a handler that posts or edits, subject to the next fault."""
        self.tries += 1
        match fault := self.faults.popleft() if self.faults else None:
            case None:
                return post()
            case "error":
                return web.Response(status=502, text="Bad Gateway")
            case "lost answer":
                post()
                return web.Response(status=504, text="Gateway Timeout")
            case "stall":
                post()
                self.changed()
                return await asyncio.Future[web.Response]()
            case _:
                return self.refusal(fault)
