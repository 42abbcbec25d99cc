"""Agents, their tools, and all that they are given for one turn."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Protocol, TypedDict, Unpack

from turnpost.contracts.model import Model, ToolSpec
from turnpost.logs import Explained
from turnpost.messages import Event, File, Json, Message, OutputFormat, Quote, Reply


class ToolError(Exception):
    """A call failed and had no unknown effect. The model is told this message."""


class OutcomeUnknown(Explained):
    """A call was cut off and may have had its effect. The person is told; it is not repeated."""


class Tool(ABC):
    spec: ToolSpec
    requires_approval = False
    repeatable = False
    """It changes nothing, so a call cut off by a crash may simply run again."""

    def check(self, arguments: Json) -> None:  # noqa: B027 (most tools take any arguments)
        """Raise `ToolError` if the arguments are wrong, before anybody is asked to approve them."""

    def needs_approval(self, arguments: Json, context: Context) -> bool:
        return self.requires_approval

    @abstractmethod
    async def call(self, arguments: Json, context: Context) -> str: ...


class _Metadata(TypedDict, total=False):
    name: str
    description: str
    patterns: Sequence[str]
    examples: Sequence[str]
    capabilities: Sequence[str]
    priority: int
    claims: Mapping[str, str | bool]
    pinned: Sequence[str]
    system_prompt: str
    tools: Sequence[Tool]
    knowledge: Sequence[str | Path]
    mcp: Sequence[str]
    model: str
    allow: Sequence[str]
    needs_model: bool


class Agent:
    """Metadata plus `run`. Set the metadata as arguments, or as attributes of a subclass."""

    name: str = ""
    """Default: the class's name, in lower case."""
    description: str = ""
    patterns: Sequence[str] = ()
    examples: Sequence[str] = ()
    capabilities: Sequence[str] = ()
    priority: int = 20
    claims: Mapping[str, str | bool] = {}
    """Classes of request that go to this agent, such as `{"complexity": "high"}`."""
    pinned: Sequence[str] = ()
    """Chats where it takes every request, such as `slack:C1`."""
    system_prompt: str = ""
    tools: Sequence[Tool] = ()
    knowledge: Sequence[str | Path] = ()
    mcp: Sequence[str] = ()
    optional_mcp: Sequence[str] = ()
    """MCP servers that it uses if they are configured."""
    model: str = ""
    allow: Sequence[str] = ()
    needs_model: bool = True
    """False if it can answer while no model is configured."""

    def __init__(self, **metadata: Unpack[_Metadata]) -> None:
        for key, value in metadata.items():
            if key not in _Metadata.__optional_keys__:
                known = ", ".join(sorted(_Metadata.__optional_keys__))
                raise TypeError(f"Agent has no argument {key!r}; it takes {known}")
            setattr(self, key, value)
        self.name = self.name or type(self).__name__.lower()

    def __repr__(self) -> str:
        return f"<agent {self.name}>"

    async def run(self, context: Context) -> str | Reply:
        return await context.ask(final=True)

    @property
    def reads_private(self) -> bool:
        return bool(self.tools or self.knowledge or self.mcp)

    def is_offered(self, event: Event) -> bool:
        if not self.allow:
            return not (event.public and self.reads_private)
        names = [f"{event.platform}:{event.chat}".lower(), event.requester.lower()]
        if event.public and self.reads_private:
            # Trusting a person is no reason to publish what the agent knows.
            return names[0] in (entry.lower() for entry in self.allow)
        return any(fnmatchcase(name, entry.lower()) for entry in self.allow for name in names)


@dataclass(frozen=True, slots=True)
class PlatformConfig:
    """The output format and the credentials for this turn."""

    output_format: OutputFormat
    platform: str = ""
    platform_token: str = field(default="", repr=False)
    model_url: str = ""
    model_key: str = field(default="", repr=False)
    model_name: str = ""


@dataclass(frozen=True, slots=True)
class Bot:
    name: str
    description: str = ""


class DelegationRefused(Explained):
    """The agent is not on offer here, or the turn has reached its limit of depth or cost."""


class Runtime(Protocol):
    """The orchestrator's side of `Context`."""

    @property
    def arguments(self) -> Sequence[str]:
        """The JSON arguments of this turn's tool calls so far."""

    @property
    def results(self) -> Sequence[str]:
        """What those calls returned."""

    async def ask(
        self,
        context: Context,
        text: str | None,
        system: str,
        data: Sequence[Quote],
        tools: Sequence[Tool] | None,
        final: bool,
    ) -> str: ...

    async def delegate(
        self, context: Context, agent: str, text: str, data: Sequence[Quote], hold_tools: bool
    ) -> str: ...


@dataclass(frozen=True, slots=True, kw_only=True)
class Context:
    agent: Agent
    event: Event
    history: Sequence[Message]
    """What came before the event, oldest first."""
    platform_config: PlatformConfig
    model: Model
    """Counts against the sender's limits, and defaults to the agent's own `model`."""
    bot: Bot
    agents: Sequence[Agent] = ()
    """All that are offered to this sender here."""
    background: Sequence[Quote] = ()
    """The pull request or issue, and passages of the agent's `knowledge`."""
    files: Sequence[File] = ()
    request: Event
    """What the person sent. It differs from `event` when another agent delegated a step."""
    callers: tuple[Agent, ...] = ()
    """The agents that delegated this step, outermost first."""
    holds_tools: bool = False
    """Every tool waits for approval."""
    runtime: Runtime = field(repr=False)

    async def ask(
        self,
        text: str | None = None,
        *,
        system: str = "",
        data: Sequence[Quote] = (),
        tools: Sequence[Tool] | None = None,
        final: bool = False,
    ) -> str:
        """Ask the model, running the tools that it calls, and return its answer.

        It sees the history, the background, `data`, and the event or else `text`. `system` replaces
        the agent's `system_prompt`; `tools` replaces its tools and MCP servers. Pass `final=True`
        if you will return the answer as it is: it may then be shown while it arrives.
        """
        return await self.runtime.ask(self, text, system, data, tools, final)

    async def delegate(
        self, agent: str, text: str, *, data: Sequence[Quote] = (), hold_tools: bool = False
    ) -> str:
        """Have another agent answer `text`, with `data` to read. Raises `DelegationRefused`."""
        return await self.runtime.delegate(self, agent, text, data, hold_tools)
