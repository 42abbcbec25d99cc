"""Which agents there are, whether the bot should speak, and which agent answers."""

from turnpost.routing.channel_routers import KeywordRouter, SlackResponseRouter
from turnpost.routing.chat_request import parse_chat_request
from turnpost.routing.gate import ChannelResponseRouter, Gate, Verdict
from turnpost.routing.registry import load_agents
from turnpost.routing.router import Decision, Router

__all__ = [
    "ChannelResponseRouter",
    "Decision",
    "Gate",
    "KeywordRouter",
    "Router",
    "SlackResponseRouter",
    "Verdict",
    "load_agents",
    "parse_chat_request",
]
