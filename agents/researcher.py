"""Splits a question, has workers read the web in parallel, and merges their notes with sources."""

from msgspec import Struct

from turnpost.agents._phrases import REQUEST
from turnpost.agents._sources import FetchSource, pages_read, urls_in, with_links_only_to
from turnpost.agents._team import together
from turnpost.contracts.agent import Agent, Context
from turnpost.contracts.model import ModelError
from turnpost.foreign import json_in
from turnpost.messages import Quote

MOST_WORKERS = 4
NO_SOURCES = "I could not read any source, so this answer is unverified."

_SPLIT = (
    f"Split the request into at most {MOST_WORKERS} questions that can be researched separately; "
    "one is enough for a simple request. Each must make sense by itself, and keep any address "
    'that it concerns. Reply with JSON alone: {"questions": ["..."]}'
)
_WORK = (
    "Research the one question that you are given. Search if you have a tool for it, then fetch "
    "the best pages: a search result is a lead, not a source. Write short notes of what each page "
    "says, under its exact address. If you could read nothing, say so."
)
_MERGE = (
    "Answer the request from the researchers' notes. Lead with the conclusion, and say where the "
    "notes disagree or leave a gap. Link each claim to its page, using only addresses under "
    "`pages read`. Add no list of sources."
)


class _Split(Struct):
    questions: list[str]


class Researcher(Agent):
    description = "Researches a question on the web, reads pages, and answers with its sources"
    priority = 60
    tools = (FetchSource(),)
    optional_mcp = ("search",)
    patterns = (
        rf"{REQUEST}research(?::|\s(?:the|an?|how|what|whether|why|which|who|if|this)\s)",
        rf"{REQUEST}(?:do (?:some|a little) research|fact[- ]?check|search (?:the web|online))\b",
        rf"{REQUEST}find(?: me)? (?:\S+ )?(?:sources|papers|studies|articles) (?:on|about)\b",
        rf"{REQUEST}(?:read|summari[sz]e)(?: this(?: page| article)?)?:? <?https?://",
    )
    examples = (
        "research the best vector databases for us",
        "find out what changed in the latest PostgreSQL release",
        "look up the current pricing of the big cloud providers",
        "what does the evidence say about four-day weeks? cite sources",
        "compare Kafka and NATS, with references",
        "search the web for reports of this outage",
        "what is the latest news on the EU AI Act?",
        "find recent papers about retrieval evaluation",
        "is this claim true? check it against reliable sources",
        "read this article and tell me the main points",
        "dig into who our competitors are and what they offer",
        "survey the open-source options for feature flags",
        "what are people saying online about the new licence?",
        "gather statistics on remote work, with links",
    )

    async def run(self, context: Context) -> str:
        questions = await _split(context)
        notes = await together(_work(context, question) for question in questions)
        read = pages_read(context, "\n".join([context.event.text, *(note.text for note in notes)]))
        data = [*notes, Quote("pages read", "\n".join(read) or "none")]
        answer = await context.ask(system=_MERGE, data=data, tools=())
        answer = with_links_only_to([*read, *urls_in(context.request.text)], answer)
        if not read:
            return f"*{NO_SOURCES}*\n\n{answer}"
        return "\n".join([answer, "", "**Sources**", "", *(f"- <{url}>" for url in read)])


async def _split(context: Context) -> list[str]:
    split = json_in(await context.ask(system=_SPLIT, tools=()), _Split)
    questions = dict.fromkeys(filter(None, map(str.strip, split.questions if split else ())))
    return list(questions)[:MOST_WORKERS] or [context.event.text]


async def _work(context: Context, question: str) -> Quote:
    whole = [Quote("the whole request", context.event.text)]
    try:
        notes = await context.ask(question, system=_WORK, data=whole)
    except ModelError:
        notes = "This question could not be researched."
    return Quote(f"notes on: {question}", notes)


agent = Researcher()
