"""The fields that are read from GitHub's JSON, in webhooks and API answers alike."""

from datetime import datetime

from msgspec import Struct


class User(Struct):
    login: str
    type: str = "User"

    @property
    def id(self) -> str:
        return self.login.lower()

    @property
    def is_bot(self) -> bool:
        return self.type == "Bot"


class Numbered(Struct):
    id: int


class Written(Struct, kw_only=True):
    body: str | None = None
    user: User | None = None
    """None once the account is deleted."""


class Comment(Written, kw_only=True):
    """A comment, a comment on a line, or a review."""

    id: int
    created_at: datetime | None = None
    submitted_at: datetime | None = None
    in_reply_to_id: int | None = None
    path: str = ""
    line: int | None = None
    original_line: int | None = None
    diff_hunk: str | None = None

    @property
    def written_at(self) -> float:
        """Zero for a review that is still a draft."""
        moment = self.created_at or self.submitted_at
        return moment.timestamp() if moment else 0

    @property
    def root(self) -> int:
        """The first comment of its thread, the only one that takes replies."""
        return self.in_reply_to_id or self.id

    @property
    def location(self) -> str:
        # A push that changes the line takes its number away.
        if not self.line and self.original_line:
            return f"{self.path}, formerly line {self.original_line}"
        return f"{self.path} line {self.line}" if self.line else self.path


class Present(Struct):
    """An object of which nothing is read."""


class Issue(Written, kw_only=True):
    """An issue or a pull request."""

    number: int
    title: str = ""
    state: str = "open"
    changed_files: int = 0
    pull_request: Present | None = None


class ChangedFile(Struct):
    filename: str
    status: str = "modified"
    previous_filename: str | None = None
    patch: str | None = None
    """Absent if the file is binary, very large, or only renamed."""
