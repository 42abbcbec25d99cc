"""Summarises and reviews a pull request, or a diff that was pasted or attached."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from msgspec import structs

from turnpost.agents._diffs import changed_paths, has_diff, numbered
from turnpost.agents._phrases import END, REQUEST, alone
from turnpost.contracts.agent import Agent, Context
from turnpost.messages import Event, Message, Quote, Remark, Reply

NOTHING_TO_REVIEW = (
    "I see nothing to review. Mention me on the pull request, or paste or attach a diff."
)

_VERB = (
    r"(?:(?:re-?|code )?review|summari[sz]e|summary|sum up|explain|describe|check|critique"
    r"|(?:(?:take|have) a )?look (?:at|over)|(?:give me|write) an? (?:\S+ )?(?:summary|review))"
)
_CODE = re.compile(r"[\n`{(;]")
# Models dress the line up as a list item, a heading, bold text or code.
_REMARK = re.compile(
    r"^[ \t#*`\d.-]{0,12}REMARK[ :*`]{1,6}([^\n:]{1,300}?)`?: ?L?(\d{1,9})(?:[-–]\d+)?"
    r"(?:[`*:]{1,4}(?=\s|$))?(?: [-–—](?= ))?",
    re.MULTILINE,
)


class Reviewer(Agent):
    description = "Summarises and reviews a pull request or a diff, and answers questions on it"
    priority = 45
    system_prompt = """\
You are a careful code reviewer. Judge only what you were shown, and say so if the change, or part
of it, is missing. If asked for a summary, say what changes and why. If asked a question, answer it.

Only if asked for a review: give your verdict in a few sentences, then a remark for each real
problem, the gravest first: bugs, security, lost data, missing tests. Skip praise and matters of
taste; no remarks is a fine result. End your reply with the remarks, each in this form:

REMARK path/to/file.py:42
What is wrong, and how to fix it.

In a diff, each line of the new file starts with its number and a bar, as in `42|+code`. Copy that
number. For a removed line, use the nearest numbered one. If the code has no path or numbers, put
your points in the verdict."""
    patterns = (
        rf"{REQUEST}{_VERB}(?: of)? (?:this|that|the|my|our) (?:pr|pull request|merge request)\b",
        rf"{REQUEST}{_VERB}(?: of)? (?:pr|pull request) ?#?\d",
        rf"{REQUEST}{_VERB}(?: of)? (?:this|these|the|my|the following|the attached) "
        rf"(?:diff|patch|changes|commits?)(?:{END}|[:\n]| for\b)",
        rf"{REQUEST}review (?:this|my|the following) code\b",
        alone(r"(?:re-?|code )?review(?: this| it| again)?|ptal"),
        rf"{REQUEST}what(?: does|['’]s in| changed in) (?:this|the) (?:pr|pull request|diff)\b",
        r"(?m)^@@ -\d+(?:,\d+)? \+\d+(?:,\d+)? @@",
    )
    examples = (
        "please review this pull request",
        "summarise this PR",
        "what does this change do?",
        "any bugs in this diff?",
        "is this safe to merge?",
        "look over my patch",
        "do these changes introduce a security problem?",
        "are tests missing from this PR?",
        "give me feedback on this commit",
        "which files should I read first in this pull request?",
        "does this break backwards compatibility?",
        "I pushed the fixes, take another look",
        "tl;dr of the changes on this branch",
        "do a code review of the attached file",
        "what is risky about this refactoring?",
    )

    async def run(self, context: Context) -> str | Reply:
        if not _has_material(context):
            return NOTHING_TO_REVIEW
        answer = await _with_line_numbers(context).ask()
        paths = {path for text in _texts(context) for path in changed_paths(text)}
        return _review(answer, paths)


def _said(context: Context) -> list[Message | Event]:
    return [*context.history, context.request, context.event]


def _texts(context: Context) -> Iterator[str]:
    yield from (quote.text for quote in context.background)
    for message in _said(context):
        yield message.text
        yield from (quote.text for quote in message.quotes)


def _has_material(context: Context) -> bool:
    return bool(
        context.background
        or context.files
        or _CODE.search(context.event.text + context.request.text)
        or any(said.quotes or "```" in said.text or has_diff(said.text) for said in _said(context))
    )


def _with_line_numbers(context: Context) -> Context:
    """Numbers each diff where it stands; a numbered copy would double the tokens."""
    background = context.background
    if context.callers and context.request.text != context.event.text:
        # A delegated step names the diff that the person pasted, but seldom repeats it.
        background = [*background, Quote("the person's request", context.request.text)]
    return replace(
        context,
        background=_numbered_quotes(background),
        history=[_numbered_message(message) for message in context.history],
        event=_numbered_message(context.event),
    )


def _numbered_message[Said: (Message, Event)](said: Said) -> Said:
    return structs.replace(said, text=numbered(said.text), quotes=_numbered_quotes(said.quotes))


def _numbered_quotes(quotes: Sequence[Quote]) -> tuple[Quote, ...]:
    return tuple(Quote(quote.label, numbered(quote.text)) for quote in quotes)


def _review(answer: str, paths: Collection[str]) -> str | Reply:
    verdict, *fields = _REMARK.split(answer)
    remarks = tuple(
        Remark(_meant(path.strip(), paths), int(line), text.strip())
        for path, line, text in zip(fields[::3], fields[1::3], fields[2::3], strict=True)
        if text.strip()
    )
    if not remarks:
        return answer
    return Reply(verdict.strip() or "Here are my remarks.", remarks=remarks)


def _meant(path: str, paths: Collection[str]) -> str:
    """Models keep git's `b/`, or give the file's name alone."""
    if path in paths:
        return path
    tail = "/" + re.sub(r"^[ab.]/", "", path)
    matches = [known for known in paths if f"/{known}".endswith(tail)]
    return min(matches, key=len) if len(matches) == 1 or tail[1:] in matches else path


agent = Reviewer()
