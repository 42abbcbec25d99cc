"""What agents that work through other agents, or in parallel, have in common."""

import asyncio
import json
import re
from collections.abc import Coroutine, Iterable
from itertools import islice
from typing import Any

import msgspec

from turnpost.contracts.agent import Agent, Context, OutcomeUnknown

# Unlike msgspec, it reads a value out of the middle of a text, and takes line breaks in strings.
_decoder = json.JSONDecoder(strict=False)
_OBJECT_START = re.compile(r'\{\s*"')
_MOST_TRIES = 20


def colleagues(context: Context) -> dict[str, Agent]:
    """The agents that can take a step without the work going in a circle."""
    busy = {agent.name for agent in (context.agent, *context.callers)}
    return {agent.name: agent for agent in context.agents if agent.name not in busy}


def roster(agents: Iterable[Agent]) -> str:
    return "\n".join(
        f"- `{agent.name}`: {agent.description}".removesuffix(": ") for agent in agents
    )


def json_in[Shape](answer: str, shape: type[Shape]) -> Shape | None:
    """The first object of this shape, whatever prose or fences the model put around it."""
    for start in islice(_OBJECT_START.finditer(answer), _MOST_TRIES):
        try:
            value, _ = _decoder.raw_decode(answer, start.start())
            return msgspec.convert(value, shape, strict=False)
        except ValueError, RecursionError, msgspec.ValidationError:
            continue
    return None


async def together[Result](work: Iterable[Coroutine[Any, Any, Result]]) -> list[Result]:
    """Results in the order given. A failure stops the rest, and is raised as itself."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(each) for each in work]
    except ExceptionGroup as failures:
        # Of all failures, the person must hear of a call that may have had its effect.
        raise max(failures.exceptions, key=lambda e: isinstance(e, OutcomeUnknown)) from None
    return [task.result() for task in tasks]
