"""Slack: direct messages, mentions and threads, over webhooks or Socket Mode."""

from turnpost.adapters.slack.adapter import Slack
from turnpost.adapters.slack.settings import SlackSettings

__all__ = ["Slack", "SlackSettings"]
