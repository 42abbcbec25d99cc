"""Plans complex work, has other agents do the steps, and merges what they return."""

from collections.abc import Sequence

from msgspec import Struct

from turnpost.agents._phrases import REQUEST
from turnpost.agents._team import colleagues, roster, together
from turnpost.contracts.agent import Agent, Context, DelegationRefused
from turnpost.contracts.model import ModelError
from turnpost.foreign import json_in
from turnpost.messages import Quote

MOST_STEPS = 5

_PLAN = f"""\
Split the request into at most {MOST_STEPS} steps for the agents below; use as few as will do.
Each task must make sense by itself. Steps are numbered from 1. In "after", list the earlier steps
that must finish first; a step is shown their results. The other steps run at the same time.
If the person wants a plan rather than its execution, no step may change anything. Leave out a
final summing-up step, and give no steps at all if you can answer well alone.

Reply with JSON alone: {{"steps": [{{"agent": "name", "task": "what to do", "after": []}}]}}

Agents:
"""
_MERGE = (
    "Other agents have worked on the request, and the data holds their results. Write the one "
    "answer that the person needs. Keep the sources that they cite. Say which steps were not done, "
    "and claim no action that the results do not show."
)


class _Step(Struct):
    task: str
    agent: str = ""
    after: list[int] | int | None = None


class _Plan(Struct):
    steps: list[_Step]


class Planner(Agent):
    description = "Plans complex work of several steps, and coordinates other agents to do it"
    priority = 40
    claims = {"complexity": "high"}  # noqa: RUF012 (a Mapping, never changed)
    system_prompt = (
        "You plan complex work. Give concrete steps in order, with what each depends on and the "
        "main risks. You have carried out none of them, so do not claim to."
    )
    patterns = (
        rf"{REQUEST}(?:help (?:me|us) )?plan (?:out|an?|the|my|our|how)\s",
        rf"{REQUEST}(?:make|create|draft|write|build|give|put together|come up with)(?: me| us)? "
        r"an? (?:\S+ ){0,2}(?:plan|roadmap) (?:for|to)\b",
        rf"{REQUEST}break .{{1,80}} into (?:\S+ )?(?:steps|tasks|phases|milestones)\b",
    )
    examples = (
        "plan our migration from MySQL to PostgreSQL",
        "break this project down into milestones",
        "put together a roadmap for next quarter",
        "work out the steps to split the monolith into services",
        "design a rollout strategy, with risks and a way back",
        "research three vendors, compare them, then draft a recommendation",
        "first review the change, then write release notes and an announcement",
        "we launch in six weeks: what has to happen, and in what order?",
        "organise a two-day offsite: agenda, budget and travel",
        "prepare a full onboarding programme for new engineers",
        "figure out how to halve our cloud bill and prioritise the work",
        "coordinate the upgrade across all our teams",
        "outline a disaster recovery strategy from start to finish",
        "turn these goals into tasks with dependencies",
    )

    async def run(self, context: Context) -> str:
        steps = await _plan(context)
        if not steps:
            return await context.ask(final=True)
        results = await _carry_out(context, steps[:MOST_STEPS])
        results += [_not_done(step, "the plan was too long") for step in steps[MOST_STEPS:][:20]]
        try:
            return await context.ask(system=_MERGE, data=results, final=True)
        except ModelError:
            # The steps may have had effects, so the person must still learn how they ended.
            return "\n\n".join(f"**{result.label}**\n\n{result.text}" for result in results)


async def _plan(context: Context) -> list[_Step]:
    if not (team := colleagues(context)):
        return []
    answer = await context.ask(system=_PLAN + roster(team.values()))
    plan = json_in(answer, _Plan)
    return [step for step in plan.steps if step.task.strip()] if plan else []


async def _carry_out(context: Context, steps: Sequence[_Step]) -> list[Quote]:
    """Runs in rounds, so that steps start in the same order when the turn is replayed."""
    needs = [_needs(step, index) for index, step in enumerate(steps)]
    results: dict[int, Quote] = {}
    done: set[int] = set()

    async def attempt(index: int) -> Quote:
        step = steps[index]
        if not done.issuperset(needs[index]):
            return _not_done(step, "a step that it depends on was not done")
        try:
            answer = await _take(context, step, [results[earlier] for earlier in needs[index]])
        except DelegationRefused:
            return _not_done(step, "this turn could delegate no further")
        except ModelError:
            return Quote(_title(step), "Not finished: the model failed partway.")
        done.add(index)
        return Quote(_title(step), answer)

    while waiting := [index for index in range(len(steps)) if index not in results]:
        ready = [index for index in waiting if results.keys() >= set(needs[index])]
        results.update(zip(ready, await together(map(attempt, ready)), strict=True))
    return [results[index] for index in range(len(steps))]


def _needs(step: _Step, index: int) -> list[int]:
    """Only earlier steps count, so no plan can wait for itself. Unsaid means all of them."""
    if step.after is None:
        return list(range(index))
    numbers = [step.after] if isinstance(step.after, int) else step.after
    return [earlier for earlier in range(index) if earlier + 1 in numbers]


async def _take(context: Context, step: _Step, earlier: Sequence[Quote]) -> str:
    for name in colleagues(context):
        if name.lower() == step.agent.strip("`@ ").lower():
            return await context.delegate(name, step.task, data=earlier)
    # The model named an agent that does not exist.
    return await context.ask(step.task, data=earlier)


def _title(step: _Step) -> str:
    return f"Step: {' '.join(step.task.split())[:200]}"


def _not_done(step: _Step, reason: str) -> Quote:
    return Quote(_title(step), f"Not done: {reason}.")


agent = Planner()
