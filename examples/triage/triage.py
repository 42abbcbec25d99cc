"""Counts the errors in a pasted or attached log, so that the model reads only the tally."""

import re
from collections import Counter

from turnpost import Agent, Context
from turnpost.contracts.model import Prompt, Said


class Triage(Agent):
    description = "Finds the most frequent errors in a log, and says where to look first"
    patterns = (r"^triage\b",)
    examples = ("what is going wrong in this log?", "which error is the most common here?")

    async def run(self, context: Context) -> str:
        log = "\n".join([context.event.text, *(quote.text for quote in context.event.quotes)])
        # Without their numbers, errors that differ only in an id count as one.
        errors = Counter(re.sub(r"\d+", "N", error) for error in re.findall(r"ERROR:? (.+)", log))
        if not errors:
            return "I see no `ERROR` lines. Paste the log, or attach it."

        tally = "\n".join(f"- {count}× {error}" for error, count in errors.most_common(5))
        task = "In two sentences, say which of these errors to look at first, and why."
        advice = await context.model.complete(Prompt(task, [Said("user", tally)]))
        return f"{tally}\n\n{advice.text}"
