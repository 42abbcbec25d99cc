"""How a chat and its topic are written in a conversation's key."""

from turnpost.messages import ConversationKey, Json

KEY_PATTERN = r"-?[1-9][0-9]{0,18}(?::[1-9][0-9]{0,9})?"
_GENERAL_TOPIC = "1"


def key_of(chat: int, topic: int | None = None) -> ConversationKey:
    return ConversationKey(f"telegram:{chat}:{topic}" if topic else f"telegram:{chat}")


def address_of(conversation: ConversationKey) -> Json:
    """The parameters that aim a call at this conversation."""
    chat, _, topic = conversation.removeprefix("telegram:").partition(":")
    # Telegram refuses a call that names a forum's General topic.
    if not topic or (topic == _GENERAL_TOPIC and is_group(int(chat))):
        return {"chat_id": int(chat)}
    return {"chat_id": int(chat), "message_thread_id": int(topic)}


def is_group(chat: int) -> bool:
    return chat < 0


def scope_of(chat: int) -> str:
    """The topics of a chat share its rate limits."""
    return f"telegram:{chat}"
