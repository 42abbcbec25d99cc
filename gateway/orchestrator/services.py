"""What all turns share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from turnpost.access import Access
from turnpost.background import Background
from turnpost.config import Settings
from turnpost.contracts.agent import Agent, Bot
from turnpost.contracts.model import Model
from turnpost.knowledge import Library
from turnpost.messages import Event
from turnpost.metrics import Metrics
from turnpost.routing import Gate, Router
from turnpost.store import Store
from turnpost.store.steps import Steps
from turnpost.tools.mcp import McpPool


@dataclass(frozen=True, slots=True, kw_only=True)
class Services:
    settings: Settings
    bot: Bot
    store: Store
    steps: Steps
    access: Access
    metrics: Metrics
    background: Background
    model: Model
    agents: Sequence[Agent]
    gate: Gate
    router: Router
    mcp: McpPool
    libraries: Mapping[str, Library]
    """Of each agent that has `knowledge`."""

    def offered(self, event: Event) -> list[Agent]:
        return [agent for agent in self.agents if agent.is_offered(event)]
