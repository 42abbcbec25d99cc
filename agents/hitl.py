"""Keeps a human in the loop: destructive requests, and a yes or no that no approval waits for."""

import re

from turnpost.agents._phrases import ASKING, GAP, PREAMBLE, alone, says
from turnpost.agents._team import colleagues, roster
from turnpost.contracts.agent import Agent, Context, DelegationRefused

_ANSWER = (
    r"(?:y|yes|yeah|yep|yup|approved?|i approve|confirm(?:ed)?|go ahead|do it|proceed"
    r"|n|no|nope|nah|deny|denied|reject(?:ed)?|cancel|abort|don['’]?t)"
)
_DESTROY = (
    r"(?:delete|drop|destroy|wipe|erase|purge|truncate|terminate|revoke|nuke|decommission"
    r"|tear down|shut down)"
)
# The verb alone says little: one can delete a paragraph, or drop a line.
_DESTRUCTIVE = (
    rf"{_DESTROY} (?:(?:all|every|of|the|this|that|these|those|my|our) )*(?:\S+ ){{0,2}}"
    r"(?:database|db|table|schema|record|data|backup|snapshot|volume|disk|bucket|file|log|cache"
    r"|queue|cluster|server|instance|vm|pod|container|namespace|deployment|environment|prod"
    r"|production|repo|repository|repositories|branch|account|user|token|key|credential|access"
    rf"|everything)(?:e?s)?(?:{GAP}|$)"
)
# Routing errs towards holding tools, so "drop the table and use bullets" comes here too.
_ABOUT_TEXT = (
    r"\b(?:bullet|decimal|paragraph|sentence|section|snippet|draft|answer|summary|slide)s?\b"
    r"|\bhow\b"
)
_WITHOUT_TOOLS = "Help with the request. You can change nothing outside this chat; claim no action."
_ASKS = re.compile(
    r"[?？؟](?!\w+=)|\b(?:let me know|if you(?: would|['’]d)? (?:like|want)|please confirm)\b",
    re.IGNORECASE,
)

NOTHING_WAITING = (
    "Nothing is waiting for your answer. If this was about an approval, it has expired, has been "
    "answered, or is for somebody else to decide."
)
NO_TOOL = "I have no tool here that could do that, so nothing was changed."


class Hitl(Agent):
    description = "Carries out requests to delete or destroy something, once a person approves"
    priority = 100
    claims = {"requires_approval": True}  # noqa: RUF012 (a Mapping, never changed)
    patterns = (
        alone(rf"{_ANSWER}(?:{GAP}+{_ANSWER})?"),
        # "Drop table syntax?" is a question, and "can you drop the table?" is not.
        rf"{PREAMBLE}(?:{ASKING}{_DESTRUCTIVE}|{_DESTRUCTIVE}[^?]*$)",
    )
    examples = (
        "yes, go ahead",
        "no, don't do that",
        "I approve",
        "delete the staging database",
        "drop the orders table in production",
        "wipe all customer records",
        "remove Dana's account permanently",
        "tear down the test cluster",
        "kill every running job on the build server",
        "revoke all of our API keys right now",
        "force push over the main branch",
        "get rid of last year's backups",
        "empty the uploads bucket",
        "shut down the payments service",
        "roll back the production deployment",
        "purge the dead-letter queue",
    )

    async def run(self, context: Context) -> str:
        try:
            if _only_answers(context):
                return await _pass_answer_on(context)
            asker = _asker(context)
            if asker in colleagues(context) and _answers_and_adds(context):
                return await context.delegate(asker, context.event.text, hold_tools=True)
            return await _carry_out(context)
        except DelegationRefused as refusal:
            return f"I could not hand that on: {refusal}"


def _only_answers(context: Context) -> bool:
    """Whether it adds no request of its own, as "no, wipe the other one" would."""
    word = rf"(?:{_ANSWER}|ok|okay|sure|sounds good|please|do that|that|it)"
    return says(context, alone(rf"{word}(?:{GAP}+{word}){{0,4}}"))


def _answers_and_adds(context: Context) -> bool:
    """As in "yes, the second one", which means something only to the agent that asked."""
    return says(context, rf"{PREAMBLE}{_ANSWER} ?[,.!]") and not says(context, _DESTRUCTIVE)


def _asker(context: Context) -> str:
    """The agent that spoke last, if it asked something."""
    last = next((said for said in reversed(context.history) if said.role == "assistant"), None)
    return last.agent if last and _ASKS.search(last.text) else ""


async def _pass_answer_on(context: Context) -> str:
    asker = _asker(context)
    if asker == context.agent.name:
        # The question came from the agent that a destructive request was handed to.
        return await _carry_out(context)
    if asker in colleagues(context):
        return await context.delegate(asker, context.event.text)
    return NOTHING_WAITING


async def _carry_out(context: Context) -> str:
    able = {
        name: agent
        for name, agent in colleagues(context).items()
        if agent.mcp or not all(tool.repeatable for tool in agent.tools)
    }
    chosen = await _choose(context, able) if len(able) > 1 else list(able)
    match chosen:
        case [] if says(context, _ABOUT_TEXT):
            return await context.ask(system=_WITHOUT_TOOLS, final=True)
        case []:
            return NO_TOOL
        case [name]:
            return await context.delegate(name, context.event.text, hold_tools=True)
        case _:
            return (
                "I could not tell which agent should do that, so nothing was changed. Ask again, "
                f"and name one of these:\n\n{roster(able[name] for name in chosen)}"
            )


async def _choose(context: Context, able: dict[str, Agent]) -> list[str]:
    """The agents that remain in question."""
    system = (
        "Do not carry out the request. Reply only with the name of the one agent that should, or "
        f"with `none` if it concerns none of them.\n\n{roster(able.values())}"
    )
    answer = await context.ask(system=system, tools=())
    if re.match(r"\W*none\b", answer, re.IGNORECASE):
        return []
    for text in (answer, context.event.text):
        if named := [name for name in able if _mentions(text, name)]:
            return named
    return list(able)


def _mentions(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text, re.IGNORECASE))


agent = Hitl()
