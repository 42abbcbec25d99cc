"""Measure the local tier: how long a decision takes, and how many model tokens it saves.

    python benchmarks/routing.py

Needs the extra `local`. The agents and messages are those of a model-labelled help desk in data/.
The model is a stand-in that names the labelled agent and counts a token for every four characters.
"""

import asyncio
import csv
import json
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import median

import uvloop

from turnpost import config
from turnpost.contracts.agent import Agent
from turnpost.contracts.model import Completion, OnText, Prompt, Said
from turnpost.messages import Event
from turnpost.routing import Decision, Router, load_agents, parse_chat_request
from turnpost.routing.evaluation import private_message

DATA = Path(__file__).parent / "data"
SETTINGS = config.load(DATA / "routing.toml")
IN_FLIGHT, ROUNDS = 64, 7


def event_of(text: str) -> Event:
    return parse_chat_request(private_message(text), SETTINGS.bot.name)[0]


class CountingModel:
    def __init__(self) -> None:
        self.tokens = 0
        self.label = ""

    async def complete(self, prompt: Prompt, on_text: OnText | None = None) -> Completion:
        classes = {"type": "question", "category": "business", "complexity": "low"}
        answer = json.dumps({"agent": self.label, **classes, "reasoning": "it fits this agent"})
        self.tokens += len(prompt.system + prompt.messages[0].text + answer) // 4
        return Completion(Said("assistant", answer))


class Desk:
    """The help desk's router, with the first `examples` examples of each agent."""

    def __init__(self, examples: int) -> None:
        self.agents: Sequence[Agent] = load_agents(SETTINGS)
        for agent in self.agents:
            agent.examples = agent.examples[:examples]
        self.router = Router(self.agents, SETTINGS)
        self.model = CountingModel()

    async def route(self, event: Event, label: str = "") -> Decision:
        self.model.label = label
        return await self.router.route(event, (), self.agents, self.model)

    async def tokens_for(self, cases: Sequence[tuple[str, str]]) -> tuple[int, list[Decision]]:
        self.model.tokens = 0
        decisions = [await self.route(event_of(text), label) for text, label in cases]
        return self.model.tokens, decisions


async def savings(desk: Desk, cases: Sequence[tuple[str, str]]) -> float:
    """Print what the local tier saves, and return the share for messages that have an agent."""
    owned = [case for case in cases if case[1]]
    strays = [case for case in cases if not case[1]]
    # Until it is started, a router has no local tier and asks the model every time.
    (always, _), (strays_always, _) = await desk.tokens_for(owned), await desk.tokens_for(strays)
    await desk.router.start()
    await desk.router.ready()
    spent, decisions = await desk.tokens_for(owned)
    strays_spent, stray_decisions = await desk.tokens_for(strays)
    right = [
        decision.agent.name == label
        for decision, (_, label) in zip(decisions, owned, strict=True)
        if decision.tier == "local"
    ]
    print(
        f"{len(desk.agents[0].examples)} examples each: {len(right)} of {len(owned)} decided "
        f"locally, {sum(right)} right; {sum(d.tier == 'local' for d in stray_decisions)} of "
        f"{len(strays)} strays taken; tokens saved {1 - spent / always:.1%}, with the strays "
        f"{1 - (spent + strays_spent) / (always + strays_always):.1%}"
    )
    return 1 - spent / always


async def speed(desk: Desk, name: str, texts: Sequence[str]) -> float:
    """Print the figures of the best round, and return the median time of a lone decision."""
    events = [event_of(text) for text in texts]

    async def timed(queue: Iterable[Event]) -> list[float]:
        times = []
        for event in queue:
            began = time.perf_counter()
            await desk.route(event)
            times.append((time.perf_counter() - began) * 1000)
        return times

    async def cpu_under_load() -> float:
        queue, began = iter(events), time.process_time()
        await asyncio.gather(*(timed(queue) for _ in range(IN_FLIGHT)))
        return (time.process_time() - began) * 1000 / len(events)

    alone = min([median(await timed(events)) for _ in range(ROUNDS)])
    cpu = min([await cpu_under_load() for _ in range(ROUNDS)])
    print(f"{name}: median {alone:.2f} ms alone; {cpu:.2f} CPU-ms each with {IN_FLIGHT} in flight")
    return alone


async def main(cases: Sequence[tuple[str, str]]) -> bool:
    for examples in (10, 20, 40):
        desk = Desk(examples)
        saved = await savings(desk, cases)
    texts = [text for text, _ in cases]
    milliseconds = await speed(desk, "the messages", texts)
    await speed(desk, "4 KB messages", [(f"{text} " * 2000)[:4096] for text in texts])
    return saved >= 0.8 and milliseconds < 2


if __name__ == "__main__":
    with (DATA / "routing.csv").open(encoding="utf-8", newline="") as file:
        labelled = [(row["text"], row["agent"]) for row in csv.DictReader(file)]
    sys.exit(0 if uvloop.run(main(labelled)) else 1)
