"""Telegram: private chats, groups and topics, by webhook or long polling."""

from turnpost.adapters.telegram.adapter import Telegram
from turnpost.adapters.telegram.settings import TelegramSettings

__all__ = ["Telegram", "TelegramSettings"]
