"""Measure the local tier: how long a decision takes, and how many model tokens it saves.

Needs the extra `local`. The agents and messages are those of a model-labelled help desk in data/.
The model is a stand-in that names the labelled agent and counts a token for every four characters.
"""

import asyncio
import csv
import json
import time
import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import median

from benchmarks.run import Run, print_header, print_row
from turnpost import config
from turnpost.contracts.agent import Agent
from turnpost.contracts.model import Completion, OnText, Prompt, Said
from turnpost.messages import Event
from turnpost.routing import Decision, Router, load_agents, parse_chat_request
from turnpost.routing.evaluation import private_message

DATA = Path(__file__).parent / "data"
SETTINGS = config.validate(tomllib.loads((DATA / "routing.toml").read_text("utf-8")), DATA)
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
    print_row(
        str(len(desk.agents[0].examples)),
        f"{len(right)} of {len(owned)}",
        sum(right),
        f"{sum(decision.tier == 'local' for decision in stray_decisions)} of {len(strays)}",
        f"{1 - spent / always:.0%}",
        f"{1 - (spent + strays_spent) / (always + strays_always):.0%}",
    )
    return 1 - spent / always


async def speed(desk: Desk, name: str, texts: Sequence[str], rounds: int) -> float:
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

    alone = min([median(await timed(events)) for _ in range(rounds)])
    cpu = min([await cpu_under_load() for _ in range(rounds)])
    print_row(name, alone, cpu)
    return alone


def labelled_messages() -> list[tuple[str, str]]:
    with (DATA / "routing.csv").open(encoding="utf-8", newline="") as file:
        return [(row["text"], row["agent"]) for row in csv.DictReader(file)]


async def measure(run: Run) -> None:
    cases, rounds = labelled_messages(), run.scaled(ROUNDS)
    print_header(
        "What the local tier saves",
        ["Examples for each agent"],
        ["Decided locally", "Right", "Strays taken", "Tokens saved", "Saved, counting strays"],
    )
    for examples in (10, 20, 40):
        desk = Desk(examples)
        saved = await savings(desk, cases)
    run.target("40 examples save 80% of the tokens", saved >= 0.8)

    figures = ["One at a time, median ms", f"CPU-ms each, {IN_FLIGHT} in flight"]
    print_header("A local decision", ["Messages"], figures)
    texts = [text for text, _ in cases]
    milliseconds = await speed(desk, "The help desk's", texts, rounds)
    await speed(desk, "4 KB", [(f"{text} " * 2000)[:4096] for text in texts], rounds)
    run.target("a local decision takes under 2 ms", milliseconds < 2)
