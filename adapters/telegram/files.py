"""What a message carries besides text, and how to fetch it."""

from operator import attrgetter
from typing import TYPE_CHECKING

from turnpost.adapters import read_at_most
from turnpost.adapters.telegram.payloads import Content, Media
from turnpost.contracts.adapter import Refused
from turnpost.http import Unanswered
from turnpost.messages import Attachment

if TYPE_CHECKING:
    from turnpost.adapters.telegram.api import Api

_UNKNOWN_TYPE = "application/octet-stream"
# The field, then the name and type to assume. An animation also fills `document`, so it is first.
_FILES = (
    ("animation", "animation.mp4", "video/mp4"),
    ("document", "file", _UNKNOWN_TYPE),
    ("voice", "voice-message.ogg", "audio/ogg"),
    ("audio", "audio.mp3", "audio/mpeg"),
    ("video", "video.mp4", "video/mp4"),
    ("video_note", "video-message.mp4", "video/mp4"),
)
_WITHOUT_FILE = ("checklist", "contact", "poll", "rich_message", "story")
_GONE = "Telegram no longer has it"


def attachment_of(message: Content) -> Attachment | None:
    if message.text:
        return None
    if message.photo:
        return _attachment(max(message.photo, key=attrgetter("width")), "photo.jpg", "image/jpeg")
    for kind, name, media_type in _FILES:
        if media := getattr(message, kind):
            return _attachment(media, name, media_type)
    for kind in _WITHOUT_FILE:
        if getattr(message, kind):
            return Attachment(kind.replace("_", " "), _UNKNOWN_TYPE, handle="")
    return None


def _attachment(media: Media, name: str, media_type: str) -> Attachment:
    return Attachment(
        media.file_name or name, media.mime_type or media_type, media.file_id, media.file_size
    )


async def download(api: Api, attachment: Attachment, limit: int) -> bytes:
    if not attachment.handle:
        raise Refused("I cannot read this kind of message")
    try:
        file = await api.call("getFile", {"file_id": attachment.handle}, Media)
    except Refused as refusal:
        too_big = "too big" in str(refusal)
        raise Refused("Telegram gives bots no file over 20 MB" if too_big else _GONE) from None
    if not file.file_path:
        raise Refused(_GONE)
    async with api.open_file(file.file_path) as stream:
        if stream.status >= 500:
            raise Unanswered(f"Telegram answered {stream.status}")
        if stream.status != 200:
            raise Refused(_GONE)
        return await read_at_most(stream, limit)
