"""Turns a signed webhook into an event, if it mentions the bot."""

import hmac
import re
from urllib.parse import parse_qsl

from msgspec import Struct, field

from turnpost.adapters.github.mentions import Identity
from turnpost.adapters.github.payloads import Comment, Issue, User
from turnpost.adapters.github.place import REPOSITORY, Place
from turnpost.contracts.adapter import Webhook
from turnpost.foreign import read_json
from turnpost.messages import Event, Json, Person, Quote

NEW_TEXT = {
    "issue_comment": "created",
    "issues": "opened",
    "pull_request": "opened",
    "pull_request_review": "submitted",
    "pull_request_review_comment": "created",
}
"""The kinds of webhook that can mention the bot, each with the action that brings its text."""

_LONGEST_TEXT = 262_144  # four times what GitHub lets people write
_HUNK_CHARS = 6_000
_OPENING_QUOTE = re.compile(r"(?:>.*\n)++ *+\n")
_REPOSITORY = re.compile(REPOSITORY)


class _Repository(Struct):
    full_name: str
    private: bool | None = None


class _Earlier(Struct):
    text: str | None = field(name="from", default=None)


class _Changes(Struct):
    body: _Earlier | None = None


class _Payload(Struct):
    action: str
    repository: _Repository
    sender: User
    issue: Issue | None = None
    pull_request: Issue | None = None
    comment: Comment | None = None
    review: Comment | None = None
    changes: _Changes | None = None


def is_signed(webhook: Webhook, secret: bytes) -> bool:
    given = webhook.headers.get("X-Hub-Signature-256", "")
    expected = f"sha256={hmac.digest(secret, webhook.body, 'sha256').hex()}"
    return bool(secret) and given.isascii() and hmac.compare_digest(given, expected)


def parse(webhook: Webhook, bot: Identity) -> Event | None:
    kind = webhook.headers.get("X-GitHub-Event", "")
    if kind not in NEW_TEXT:
        return None
    payload = _read(webhook)
    issue = payload.issue or payload.pull_request
    written = issue if NEW_TEXT[kind] == "opened" else payload.comment or payload.review
    if issue is None or written is None:
        raise ValueError(f"the {kind} webhook lacks its subject")

    sender = payload.sender
    if sender.is_bot or sender.id == bot.login or not _brings_text(kind, payload, bot):
        return None
    # Whoever edits or moves another's text has not said it, so it must not count as their request.
    if written.user is None or written.user.id != sender.id:
        return None
    if (text := bot.request_in(_bounded(written.body))) is None:
        return None

    text, quotes = _apart_from_quote(text.replace("\r\n", "\n"), bot)
    place = _place(payload, issue)
    serial = written.id if isinstance(written, Comment) else issue.number
    return Event(
        # The same for an edit as for the original, so that one text is answered once.
        key=f"{place.conversation}:{kind}:{serial}",
        conversation=place.conversation,
        chat=place.repository,
        sender=Person(sender.id, sender.login),
        text=text,
        public=not payload.repository.private,
        addressed=True,
        quotes=_hunk(written) + quotes,
        origin=(origin := _origin(kind, written, place)),
        branch=str(origin.get("thread", "")),
    )


def _read(webhook: Webhook) -> _Payload:
    body = webhook.body
    if webhook.headers.get("Content-Type", "").startswith("application/x-www-form-urlencoded"):
        body = dict(parse_qsl(body.decode(), max_num_fields=8)).get("payload", "").encode()
    return read_json(body, _Payload)


def _brings_text(kind: str, payload: _Payload, bot: Identity) -> bool:
    """Whether the text is new, or was edited and did not mention the bot before."""
    if payload.action != "edited":
        return payload.action == NEW_TEXT[kind]
    earlier = payload.changes.body if payload.changes else None
    return earlier is not None and not bot.is_mentioned(_bounded(earlier.text))


def _apart_from_quote(text: str, bot: Identity) -> tuple[str, tuple[Quote, ...]]:
    """After "Quote reply", the request still opens with its command or its `yes`."""
    quoted = _OPENING_QUOTE.match(text)
    if not quoted or (request := bot.request_in(text[quoted.end() :])) is None:
        return text, ()
    lines = (line[1:].removeprefix(" ") for line in quoted[0].rstrip().split("\n"))
    return request, (Quote("quoted text", "\n".join(lines)),)


def _bounded(text: str | None) -> str:
    if text and len(text) > _LONGEST_TEXT:
        raise ValueError(f"the text is longer than {_LONGEST_TEXT:,} characters")
    return text or ""


def _place(payload: _Payload, issue: Issue) -> Place:
    repository = payload.repository.full_name.lower()
    if not _REPOSITORY.fullmatch(repository) or issue.number < 1:
        raise ValueError("the payload names no valid issue or pull request")
    is_pull = issue is payload.pull_request or issue.pull_request is not None
    return Place(repository, issue.number, is_pull)


def _hunk(written: Comment | Issue) -> tuple[Quote, ...]:
    if not isinstance(written, Comment) or not written.diff_hunk:
        return ()
    # A hunk ends at the line in question, so its end is the part to keep.
    hunk = written.diff_hunk
    shown = hunk if len(hunk) <= _HUNK_CHARS else f"[earlier lines left out]\n{hunk[-_HUNK_CHARS:]}"
    return (Quote(f"code under discussion, {written.location}", shown),)


def _origin(kind: str, written: Comment | Issue, place: Place) -> Json:
    """`source` is what to react to, and `thread` the comment to reply under."""
    match kind, written:
        case "issue_comment", Comment():
            return {"source": f"issues/comments/{written.id}"}
        case "pull_request_review_comment", Comment():
            return {"source": f"pulls/comments/{written.id}", "thread": written.root}
        case _:
            # The API takes no reactions to a review, so its pull request stands in.
            return {"source": place.issue}
