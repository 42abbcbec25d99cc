import inspect
from dataclasses import dataclass, field

import pytest

from turnpost.contracts.agent import Bot, Context, PlatformConfig
from turnpost.messages import ConversationKey, Event, OutputFormat, Person


@dataclass
class Asked:
    context: Context
    text: str
    system: str
    data: list


@dataclass
class Script:
    """A runtime that plays `answers` in order, and has `team` answer for other agents.

    An answer is a text, an exception to raise, or a function of what was asked.
    """

    answers: list = field(default_factory=list)
    team: dict = field(default_factory=dict)
    asked: list = field(default_factory=list)
    delegated: list = field(default_factory=list)
    handed_over: list = field(default_factory=list)
    results: list = field(default_factory=list)

    async def run(self, agent, text, *, model_name="test", quotes=(), **given):
        event = Event(
            key="1",
            conversation=ConversationKey("slack:T1:C1"),
            chat="C1",
            sender=Person("U1", "ana"),
            text=text,
            quotes=quotes,
        )
        context = Context(
            agent=agent,
            event=event,
            platform_config=PlatformConfig(OutputFormat.PLAIN, model_name=model_name),
            model=None,
            bot=Bot("turnbot", "Run by the platform team."),
            runtime=self,
            **{"history": (), "request": event} | given,
        )
        return await agent.run(context)

    async def ask(self, context, text, system, data, tools, final):
        self.asked.append(Asked(context, text or context.event.text, system, list(data)))
        return await _play(self.answers.pop(0), self.asked[-1])

    async def delegate(self, context, agent, text, data, hold_tools):
        self.delegated.append((agent, text, hold_tools))
        self.handed_over.append(list(data))
        return await _play(self.team[agent], text)


async def _play(answer, question):
    if isinstance(answer, BaseException):
        raise answer
    result = answer(question) if callable(answer) else answer
    return await result if inspect.isawaitable(result) else result


@pytest.fixture
def script():
    return Script()
