"""Put a team's LLM agents on Telegram, Slack and GitHub."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from turnpost.app import create_app as create_app
    from turnpost.app import serve as serve
    from turnpost.contracts.agent import Agent as Agent
    from turnpost.contracts.agent import Context as Context
    from turnpost.contracts.agent import PlatformConfig as PlatformConfig
    from turnpost.contracts.agent import ToolError as ToolError
    from turnpost.messages import OutputFormat as OutputFormat
    from turnpost.messages import Reply as Reply
    from turnpost.models import BedrockLLM as BedrockLLM
    from turnpost.models import OpenAILLM as OpenAILLM
    from turnpost.routing import ChannelResponseRouter as ChannelResponseRouter
    from turnpost.routing import KeywordRouter as KeywordRouter
    from turnpost.routing import SlackResponseRouter as SlackResponseRouter
    from turnpost.tools import tool as tool

# Imported on first use, so that `turnpost --help` does not wait for the whole server to load.
_HOMES = {
    "Agent": "contracts.agent",
    "BedrockLLM": "models",
    "ChannelResponseRouter": "routing",
    "Context": "contracts.agent",
    "KeywordRouter": "routing",
    "OpenAILLM": "models",
    "OutputFormat": "messages",
    "PlatformConfig": "contracts.agent",
    "Reply": "messages",
    "SlackResponseRouter": "routing",
    "ToolError": "contracts.agent",
    "create_app": "app",
    "serve": "app",
    "tool": "tools",
}

if not TYPE_CHECKING:
    __all__ = [*_HOMES]

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'turnpost' has no attribute {name!r}")
        return getattr(import_module(f"turnpost.{_HOMES[name]}"), name)
