from collections.abc import Callable
from uuid import uuid4

from turnpost.adapters.plain.render import render
from turnpost.contracts.adapter import Adapter, Parsed, Part, Refused, Webhook
from turnpost.contracts.settings import PlatformSettings
from turnpost.http import Http
from turnpost.messages import ConversationKey, Event, Json, Person, PostId, Reply


class Api(Adapter[PlatformSettings]):
    """Its replies go back to the caller, so it takes no webhook and posts nothing."""

    name = "api"

    def verify(self, webhook: Webhook, now: float) -> bool:
        return False

    def parse(self, webhook: Webhook) -> Parsed:
        return None

    @classmethod
    def render(cls, reply: Reply) -> list[Json]:
        return render(reply.text)

    async def send(self, part: Part) -> PostId:
        raise Refused("the API has nowhere to post")


class Terminal(Api):
    name = "terminal"
    conversation = ConversationKey("terminal:you")

    def __init__(self, show: Callable[[str], None]) -> None:
        super().__init__(PlatformSettings(admins=("you",)), Http())
        self._show = show

    def event(self, line: str) -> Event:
        return Event(
            key=f"terminal:{uuid4()}",
            conversation=self.conversation,
            chat="you",
            sender=Person("you", "you"),
            text=line.strip(),
            private=True,
        )

    async def send(self, part: Part) -> PostId:
        self._show(part.content["text"])
        return PostId(part.id)
