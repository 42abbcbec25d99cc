"""Tells of the bot, its owner and its agents, and of turnpost from the manual. Needs no model."""

import asyncio
import re
from functools import cache
from importlib.resources import files
from pathlib import Path

from turnpost.agents._phrases import GREETING, REQUEST, THANKS, alone, says
from turnpost.agents._team import roster
from turnpost.contracts.agent import Agent, Context
from turnpost.knowledge import CITE_RULE, Library
from turnpost.messages import Quote

_ABOUT_THE_BOT = alone(
    r"help|who are you|what are you|what(?:['’]s| is) your name|introduce yourself"
    r"|tell me about (?:yourself|your (?:owner|creator))"
    r"|who (?:made|built|created|owns|runs|maintains) (?:you|this bot)"
    r"|who(?:['’]s| is) your (?:owner|creator|maintainer)"
    r"|what (?:else )?(?:can|do) you (?:do|help(?: me)? with)(?: for me| here)?"
    r"|(?:what|which) agents (?:are there|are available|do you have)|list (?:your|the) agents"
)
_CODE_OR_WRAP = re.compile(r"(?P<code>(?s:```.*?```))|(?<=[^\s|])\n *+(?![\n|>#]|[-*] |\d+\. |```)")
_ADD_A_MODEL = "No model is set up yet, so I can only quote my manual. `turnpost init` adds one."


class Info(Agent):
    description = "Tells about this bot, its owner and its agents, and how to set up turnpost"
    priority = 50
    needs_model = False
    patterns = (
        _ABOUT_THE_BOT,
        rf"{REQUEST}(?:what is|how (?:do|can) (?:i|we) (?:install|configure|set up)) turnpost\b",
        r"^(?:how|what|where|which)\b.{0,80}\bturnpost(?:\.toml| (?:init|serve|doctor|audit))\b",
    )
    examples = (
        "who are you?",
        "what can you do for me?",
        "are you a bot or a person?",
        "who runs this bot?",
        "tell me about your owner",
        "which agents are available here?",
        "what commands do you understand?",
        "how do you decide which agent answers?",
        "do you remember our conversations?",
        "how long do you keep my messages?",
        "what is turnpost?",
        "how do I connect this bot to Slack?",
        "how do I add my own agent to the bot?",
        "how do I change the model that you use?",
        "which settings go in turnpost.toml?",
        "how do I let a colleague talk to you?",
    )

    async def run(self, context: Context) -> str:
        if not context.platform_config.model_name:
            return f"{await _without_model(context)}\n\n*{_ADD_A_MODEL}*"
        system = (
            "Answer questions about yourself, your owner and your agents from this introduction, "
            f"and invent nothing beyond it:\n\n{_introduction(context)}\n\n"
            f"For questions about turnpost, you have passages of its manual. {CITE_RULE}"
        )
        return await context.ask(system=system, data=await _look_up(context), final=True)


async def _without_model(context: Context) -> str:
    if says(context, alone(THANKS)):
        return "You're welcome."
    if says(context, alone(rf"{GREETING}|how are you|/start")) or not context.event.text.strip():
        return f'Hello! I am {context.bot.name}. Try asking "How do I connect Slack?"'
    if says(context, _ABOUT_THE_BOT):
        return _introduction(context)
    match await _look_up(context):
        case [best, *_]:
            return f"{_unwrapped(best.text)}\n\nSource: `{best.label}`"
        case _:
            return "I found nothing about that in my manual."


def _unwrapped(passage: str) -> str:
    """In a reply every line end shows, and the manual's are only where its page was full."""
    return _CODE_OR_WRAP.sub(lambda found: found["code"] or " ", passage)


def _introduction(context: Context) -> str:
    paragraphs = (
        f"I am {context.bot.name}, a bot that runs on turnpost.",
        context.bot.description,
        f"My agents here:\n\n{roster(context.agents or [context.agent])}",
        "`/help` lists my commands.",
    )
    return "\n\n".join(filter(None, paragraphs))


async def _look_up(context: Context) -> list[Quote]:
    return await asyncio.to_thread(lambda: _manual().search(context.event.text))


@cache
def _manual() -> Library:
    # An editable install makes each page a link.
    return Library([Path(str(files("turnpost.manual")))], outside_links=True)


agent = Info()
