"""Two gates that can be given to `serve`, or called from a script with no server."""

import re
from collections.abc import Iterable
from typing import Protocol

from msgspec.structs import asdict

from turnpost.contracts.agent import Bot
from turnpost.contracts.model import Completion, Prompt
from turnpost.messages import Json
from turnpost.routing.addressing import bot_names, prose
from turnpost.routing.chat_request import read_messages
from turnpost.routing.gate import ChannelResponseRouter, Gate, Verdict, read_verdict, without_model
from turnpost.routing.gate_rules import rule

_EMPTY = Verdict(False, "there is no message")


class BlockingModel(Protocol):
    def complete(self, prompt: Prompt) -> Completion: ...


class SlackResponseRouter(ChannelResponseRouter):
    """The default gate, for every platform."""

    def __init__(
        self,
        llm_client: BlockingModel,
        agent_name: str = "Assistant",
        agent_description: str = "",
        model_id: str | None = None,
    ) -> None:
        self.llm_client = llm_client
        self.agent_name = agent_name
        self._gate = Gate(Bot(agent_name, agent_description), (), model_id or "")

    def should_agent_respond(self, messages: list[Json] | str) -> Json:
        """`messages` may also be a transcript of `[name]: text` lines."""
        return asdict(self._decide(messages) if messages else _EMPTY)

    def _decide(self, messages: list[Json] | str) -> Verdict:
        event, history, listening = read_messages(messages, self.agent_name)
        ruling = rule(event, history, bot_names(self.agent_name), listening=listening)
        if ruling.sure:
            return Verdict(ruling.respond, ruling.reason)
        prompt = self._gate.prompt(event, history, listening=listening)
        try:
            return read_verdict(self.llm_client.complete(prompt).text)
        except Exception as error:  # the client may be the user's own
            return without_model(ruling, error)


class KeywordRouter(ChannelResponseRouter):
    """Answers a person's message that names the bot or holds one of the keywords."""

    def __init__(self, agent_name: str, keywords: Iterable[str]) -> None:
        self.agent_name = agent_name
        self._keywords = {
            keyword: re.compile(
                rf"(?<!\w){re.escape(keyword)}(?:e?s|e?d|ing)?(?!\w)", re.IGNORECASE
            )
            for keyword in ([keywords] if isinstance(keywords, str) else keywords)
            if keyword
        }

    def should_agent_respond(self, messages: list[Json] | str) -> Json:
        """`messages` may also be a transcript of `[name]: text` lines."""
        return asdict(self._decide(messages) if messages else _EMPTY)

    def _decide(self, messages: list[Json] | str) -> Verdict:
        event, _, _ = read_messages(messages, self.agent_name)
        if event.sender.is_bot:
            return Verdict(False, "a bot wrote it")
        if event.addressed or bot_names(self.agent_name).named(prose(event.text)):
            return Verdict(True, "it names the bot")
        if event.for_another:
            return Verdict(False, "it is for somebody else")
        for keyword, pattern in self._keywords.items():
            if pattern.search(event.text):
                return Verdict(True, f"it holds the keyword {keyword}")
        return Verdict(False, "it holds no keyword")
