"""Conversation keys: `slack:<team>:<channel>[:<thread_ts>]`."""

from turnpost.messages import ConversationKey

KEY_PATTERN = r"[A-Z0-9]+:[A-Z0-9]+(?::[0-9]+\.[0-9]+)?"


def key_of(team: str, channel: str, thread: str = "") -> ConversationKey:
    return ConversationKey(f"slack:{team}:{channel}:{thread}".removesuffix(":"))


def place_of(conversation: ConversationKey) -> tuple[str, str]:
    """The channel, and the thread's `ts` or nothing."""
    channel, _, thread = conversation.split(":", 2)[2].partition(":")
    return channel, thread


def is_direct(channel: str) -> bool:
    # `app_mention` has no `channel_type`, and neither have commands and presses.
    return channel.startswith("D")
