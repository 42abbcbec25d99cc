"""The tables. Times are seconds since 1970; a change here needs a revision in `migrations/`."""

import sqlalchemy as sa

from turnpost.messages import ConversationKey, PostId
from turnpost.store.sql import JsonText, Row, table


def _where_set(name: str, column: str) -> sa.Index:
    present = sa.text(f"{column} IS NOT NULL")
    return sa.Index(name, column, sqlite_where=present, postgresql_where=present)


@table(
    "conversations",
    _where_set("conversations_due", "due_at"),
    _where_set("conversations_held", "holder"),
    sa.CheckConstraint("holder IS NULL OR due_at IS NULL", name="held_or_due"),
    sa.CheckConstraint("queued >= 0 AND unsent >= 0", name="counts"),
    small=True,
)
class ConversationRow(Row):
    key: ConversationKey
    epoch: int
    """Rises whenever history changes other than by growing."""
    active_at: float
    holder: str | None = None
    """Who runs its steps now. One column, so there cannot be two."""
    lease: int = 0
    """Rises with every step claimed or revoked. A step with an older one writes nothing."""
    due_at: float | None = None
    """When to look at it next, if it has work and no holder."""
    not_before: float = 0
    last_seq: int = 0
    """Numbers its events and parts."""
    queued: int = 0
    unsent: int = 0
    messages: int = 0
    claimed_seq: int = 0
    """The last event of the turn under way, so that another attempt gets the same events."""
    attempts: int = 0
    caught_up_at: float | None = None
    """When the platform's own record of the thread was read, or made off limits by `/clear`."""
    cleared_at: float = 0
    draft_id: str | None = None
    """The part that shows an unfinished answer. The next reply replaces its post."""
    draft_post: PostId | None = None


@table("receipts", small=True)
class Receipt(Row):
    """Drops repeats of an event. Holds no text, so it may outlive the event."""

    key: str
    at: float


@table("inbox", key=2)
class InboxRow(Row):
    conversation: ConversationKey
    seq: int
    ref: str
    """The reference id of the turn that starts with it."""
    kind: str
    person: str
    at: float
    event: JsonText
    stopped: int = 0
    """How many events this `/stop` took out of the queue."""


@table("history", key=2)
class HistoryRow(Row):
    conversation: ConversationKey
    position: int
    person: str
    """Who wrote it, or whom it answers."""
    at: float
    message: JsonText


@table(
    "outbox",
    sa.CheckConstraint("state IN ('pending', 'sending', 'failed')", name="part_state"),
    key=3,
)
class OutboxRow(Row):
    """A part that is not yet sent. Once it is, the row goes."""

    conversation: ConversationKey
    seq: int
    piece: int
    """Above 0 in the plain pieces of a part whose formatting was refused."""
    id: str
    person: str
    at: float
    content: JsonText
    origin: JsonText
    position: int = 0
    replaces: PostId | None = None
    approval: str | None = None
    """The call that it asks approval for."""
    state: str = "pending"
    tries: int = 0
    first_tried_at: float | None = None
    error: str = ""


@table("turns", sa.Index("turns_at", "at"), key=2)
class TurnRow(Row):
    """What was decided in a turn, and why."""

    conversation: ConversationKey
    seq: int
    ref: str
    person: str
    at: float
    outcome: str = "answered"
    """Or `silent`, `command`, `approval`, `limited`, `failed`."""
    gate: str = ""
    agent: str = ""
    tier: str = ""
    reason: str = ""
    error: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0


@table("runs", sa.Index("runs_conversation", "conversation"))
class RunRow(Row):
    """What a request started from, kept while it may be resumed or retried."""

    id: str
    conversation: ConversationKey
    person: str
    at: float
    start: JsonText
    failed_at: float | None = None


@table("journal", key=2)
class JournalRow(Row):
    """A model's answer or a tool's result, to be replayed if the run starts again."""

    run: str
    step: str
    value: JsonText


@table(
    "calls",
    sa.Index("calls_conversation", "conversation", "state"),
    sa.UniqueConstraint("run", "step", name="one_call_for_each_step"),
)
class CallRow(Row):
    """A tool call and its approval: the audit trail."""

    id: str
    run: str
    step: str
    conversation: ConversationKey
    person: str
    agent: str
    tool: str
    arguments: str
    at: float
    state: str
    """`waiting`, then `approved`, `denied`, `expired` or `cancelled`; `running`, then `done`,
    `failed` or `unknown`."""
    expires_at: float | None = None
    """Set if it needed approval."""
    shown_at: float | None = None
    post: PostId | None = None
    decided_by: str | None = None
    decided_at: float | None = None
    decided_in: str | None = None
    """The reference id of the turn that took the answer."""
    ended_at: float | None = None

    @property
    def code(self) -> str:
        """What people type to name its approval."""
        return self.id[:6]

    @property
    def in_doubt(self) -> bool:
        """It may have had its effect, and there is no result to show for it."""
        return self.state in ("running", "unknown")


@table("usage", small=True)
class UsageRow(Row):
    key: str
    """The UTC day and the person, or `*` for everybody: `2027-01-05 slack:U1`."""
    tokens: int = 0
    told_at: float | None = None
    """When the person was told that a daily limit is reached."""


@table("meters", small=True)
class MeterRow(Row):
    """The recent uses of something that has a rate limit."""

    key: str
    marks: JsonText = "[]"
    held_until: float = 0
    at: float = 0


@table("ignored", key=2, small=True)
class IgnoredRow(Row):
    """Counts the events of somebody who may not use the bot. Holds none of their text."""

    conversation: ConversationKey
    person: str
    reason: str
    at: float
    events: int = 1


@table("notes", small=True)
class Note(Row):
    """A small fact that replicas share, such as a paired admin or a schedule's last tick."""

    key: str
    value: str
    at: float
