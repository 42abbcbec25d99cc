"""The refusals that the adapter tells apart."""

from turnpost.contracts.adapter import Refused


class Rejected(Refused):
    """Telegram found fault with the call. `reason` is its own wording, in lower case."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"Telegram refused: {reason}")
        self.reason = reason


class Migrated(Refused):
    def __init__(self, chat: int) -> None:
        super().__init__(f"the group has become the supergroup {chat}")
        self.chat = chat
