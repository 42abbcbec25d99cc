"""What agents that work through other agents, or in parallel, have in common."""

import asyncio
from collections.abc import Coroutine, Iterable
from typing import Any

from turnpost.contracts.agent import Agent, Context, OutcomeUnknown


def colleagues(context: Context) -> dict[str, Agent]:
    """The agents that can take a step without the work going in a circle."""
    busy = {agent.name for agent in (context.agent, *context.callers)}
    return {agent.name: agent for agent in context.agents if agent.name not in busy}


def roster(agents: Iterable[Agent]) -> str:
    return "\n".join(
        f"- `{agent.name}`: {agent.description}".removesuffix(": ") for agent in agents
    )


async def together[Result](work: Iterable[Coroutine[Any, Any, Result]]) -> list[Result]:
    """Results in the order given. A failure stops the rest, and is raised as itself."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(each) for each in work]
    except ExceptionGroup as failures:
        # Of all failures, the person must hear of a call that may have had its effect.
        raise max(failures.exceptions, key=lambda e: isinstance(e, OutcomeUnknown)) from None
    return [task.result() for task in tasks]
