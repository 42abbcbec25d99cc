"""The local tier."""

from collections.abc import Sequence
from typing import NamedTuple

from turnpost.config import Settings
from turnpost.contracts.agent import Agent


class Guess(NamedTuple):
    agent: Agent
    reason: str


class LocalTier:
    def __init__(self, agents: Sequence[Agent], settings: Settings) -> None: ...
    def start(self) -> None: ...
    async def ready(self) -> None: ...
    def close(self) -> None: ...
    async def guess(self, text: str) -> Guess | None:
        return None
