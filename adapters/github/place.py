"""The issue or pull request that a conversation's key names."""

from typing import NamedTuple, Self

from turnpost.messages import ConversationKey

REPOSITORY = r"[a-z0-9_-]+/(?!\.\.?(?::|$))[a-z0-9_.-]+"
KEY_PATTERN = rf"(?:pr|issue):{REPOSITORY}:[1-9][0-9]*"


class Place(NamedTuple):
    repository: str
    number: int
    is_pull: bool

    @classmethod
    def of(cls, conversation: ConversationKey) -> Self:
        _, kind, repository, number = conversation.split(":")
        return cls(repository, int(number), kind == "pr")

    @property
    def conversation(self) -> ConversationKey:
        kind = "pr" if self.is_pull else "issue"
        return ConversationKey(f"github:{kind}:{self.repository}:{self.number}")

    @property
    def issue(self) -> str:
        """Its path under the repository. A pull request is an issue too, with the same number."""
        return f"issues/{self.number}"

    @property
    def pull(self) -> str:
        return f"pulls/{self.number}"
