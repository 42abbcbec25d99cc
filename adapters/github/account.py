"""Who the bot is on GitHub."""

from msgspec import Struct

from turnpost.adapters.github.api import Api
from turnpost.adapters.github.mentions import Identity
from turnpost.adapters.github.payloads import User
from turnpost.adapters.github.settings import GitHubSettings

PERMISSIONS = {"contents": "read", "issues": "write", "metadata": "read", "pull_requests": "write"}
"""What an App asks for. `contents` is for agents that read the repository with the turn's token."""


class App(Struct):
    slug: str
    permissions: dict[str, str] = {}
    events: list[str] = []
    installations_count: int | None = None


async def whoami(settings: GitHubSettings, api: Api) -> Identity:
    if settings.app_id:
        return Identity(f"{(await api.get(App, 'app')).slug}[bot]")
    return Identity((await api.get(User, "user")).login)
