"""Every setting outside the platforms' own sections."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import (
    AfterValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    StringConstraints,
    field_validator,
    model_validator,
)

from turnpost.contracts.settings import (
    NO_SECRET,
    ConfigPath,
    Listed,
    PlatformSettings,
    Secret,
    Section,
    Url,
)
from turnpost.secrets import protect

OPENAI_URL = "https://api.openai.com/v1"

_CREDENTIAL = re.compile("key|token|secret|pass|auth|credential|cookie", re.IGNORECASE)


def _qualified(name: str) -> str:
    if ":" not in name:
        raise ValueError(f"put the platform first, as in slack:{name}")
    if re.search(r"[\s,;]", name):
        raise ValueError('it holds a space or a comma; write a list as ["slack:U1", "slack:U2"]')
    return name


type Qualified = Annotated[str, AfterValidator(_qualified)]


class BotSettings(Section):
    name: Annotated[str, StringConstraints(min_length=1)] = "turnpost"
    description: str = ""
    history_messages: NonNegativeInt = 10
    retention_days: NonNegativeInt = 90


class ServerSettings(Section):
    host: Annotated[str, StringConstraints(min_length=1)] = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = 8080
    public_url: Url = ""
    token: Secret = NO_SECRET

    def webhook_url(self, platform: str) -> str:
        return self.public_url and f"{self.public_url.rstrip('/')}/webhooks/{platform}"


class EndpointSettings(Section):
    provider: Literal["openai", "bedrock"] = "openai"
    name: str = ""
    base_url: Url = ""
    api_key: Secret = NO_SECRET
    region: str = ""
    max_tokens: PositiveInt | None = None
    timeout_seconds: PositiveFloat = 120

    @property
    def url(self) -> str:
        """Empty only for Bedrock's own address, which follows from the region."""
        return self.base_url or (OPENAI_URL if self.provider == "openai" else "")


class ModelSettings(EndpointSettings):
    router_name: str = ""
    fallback: EndpointSettings | None = None


class RoutingSettings(Section):
    local: bool = True
    local_model: str = "Xenova/all-MiniLM-L6-v2"


class DeliverySettings(Section):
    pace: bool = True


class LimitsSettings(Section):
    turns_per_minute: PositiveInt = 20
    tokens_per_day: PositiveInt = 500_000
    total_tokens_per_day: PositiveInt = 20_000_000
    concurrent_turns: PositiveInt = 256
    turn_seconds: PositiveFloat = 600
    tool_seconds: PositiveFloat = 120
    tool_steps: PositiveInt = 12
    tool_result_chars: PositiveInt = 30_000


class ApprovalsSettings(Section):
    approvers: Listed[Qualified] = ()
    allow_self: bool = True
    expires_minutes: PositiveFloat = 60


class AgentSettings(Section):
    description: str = ""
    system_prompt: str = ""
    examples: Listed[str] = ()
    patterns: tuple[str, ...] = ()
    capabilities: Listed[str] = ()
    priority: int = 20
    knowledge: Listed[ConfigPath] = ()
    mcp: Listed[str] = ()
    model: str = ""
    allow: Listed[Qualified] = ()
    pinned: Listed[Qualified] = ()


class McpSettings(Section):
    command: Listed[str] = ()
    env: Mapping[str, SecretStr] = {}
    url: Url = ""
    headers: Mapping[str, SecretStr] = {}
    auto_approve: Listed[str] = ()
    concurrency: PositiveInt = 32
    timeout_seconds: PositiveFloat = 60

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("set either command or url")
        return self

    @field_validator("env", "headers")
    @classmethod
    def _protect_credentials(cls, values: Mapping[str, SecretStr]) -> Mapping[str, SecretStr]:
        # Not every value: a folder's name must stay readable in a tool's results.
        for name, value in values.items():
            if _CREDENTIAL.search(name) and "${" in value.get_secret_value():
                raise ValueError(f"{name} names a variable that was not filled in; set it in .env")
            if _CREDENTIAL.search(name) or "@" in value.get_secret_value():
                protect(value.get_secret_value().removeprefix("Bearer "))
        return values


class ScheduleSettings(Section):
    cron: str
    timezone: ZoneInfo = ZoneInfo("UTC")
    agent: str = ""
    prompt: Annotated[str, StringConstraints(min_length=1)]
    to: Qualified

    @field_validator("cron")
    @classmethod
    def _parses(cls, cron: str) -> str:
        try:
            # A sixth would be read as seconds, and move every other field along.
            if len(cron.split()) != 5:
                raise CronSimError("Wrong number of fields")
            CronSim(cron, datetime.now().astimezone())
        except CronSimError as error:
            raise ValueError(f'{error}; write five fields, as in "0 9 * * MON"') from None
        return cron


class Settings(Section):
    database_url: str = "sqlite:///turnpost.db"
    agent_paths: Listed[ConfigPath] = ()
    builtin_agents: Listed[str] = ("simple", "info", "hitl", "researcher", "planner", "reviewer")
    bot: BotSettings = Field(default_factory=BotSettings)
    server: ServerSettings = Field(default_factory=ServerSettings)
    model: ModelSettings = Field(default_factory=ModelSettings)
    routing: RoutingSettings = Field(default_factory=RoutingSettings)
    delivery: DeliverySettings = Field(default_factory=DeliverySettings)
    limits: LimitsSettings = Field(default_factory=LimitsSettings)
    approvals: ApprovalsSettings = Field(default_factory=ApprovalsSettings)
    agents: Mapping[str, AgentSettings] = {}
    mcp: Mapping[str, McpSettings] = {}
    schedules: Mapping[str, ScheduleSettings] = {}

    # Filled in by `load`; no file can set them.
    platforms: Mapping[str, PlatformSettings] = {}
    """The section of each platform that is on."""
    folder: ConfigPath = Field(default=".", validate_default=True)
    """Where the config file is, and so where relative paths start."""
