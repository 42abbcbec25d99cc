"""Downloads what a person attached: images and PDFs as files, text as quotes."""

import asyncio
from pathlib import PurePosixPath

from turnpost.contracts.adapter import Refused
from turnpost.logs import Explained, log
from turnpost.messages import Attachment, Event, File, Quote
from turnpost.platforms import Platform
from turnpost.secrets import redact

MOST_ATTACHMENTS = 10
LONGEST_TEXT = 100_000
_TEXT_BYTES = 5_000_000
# The smallest limits among the providers.
_FILE_BYTES = dict.fromkeys(["image/png", "image/jpeg", "image/gif", "image/webp"], 3_750_000) | {
    "application/pdf": 4_500_000
}
_NEVER_TEXT = ("image/", "audio/", "video/")


async def read_attachments(
    event: Event, platform: Platform, notices: list[str]
) -> tuple[list[File], list[Quote]]:
    """Adds one notice for each that cannot be read, or not in full."""
    taken = event.attachments[:MOST_ATTACHMENTS]
    files, quotes = [], []
    results = await asyncio.gather(*(_read(each, platform) for each in taken))
    for attachment, result in zip(taken, results, strict=True):
        name = f"`{' '.join(attachment.name.replace('`', ' ').split())[:80]}`"
        match result:
            case File():
                files.append(result)
            case Quote(label, text) if len(text) > LONGEST_TEXT:
                half = LONGEST_TEXT // 2
                quotes.append(Quote(label, f"{text[:half]}\n[...]\n{text[-half:]}"))
                notices.append(f"I read only the start and the end of {name}: it is very long.")
            case Quote():
                quotes.append(result)
            case reason:
                notices.append(f"I could not read {name}: {reason.rstrip('.')}.")
    if len(taken) < len(event.attachments):
        notices.append(f"I read only the first {MOST_ATTACHMENTS} attachments.")
    return files, quotes


async def _read(attachment: Attachment, platform: Platform) -> File | Quote | str:
    media_type = attachment.media_type.partition(";")[0].strip().lower()
    limit = _FILE_BYTES.get(media_type, _TEXT_BYTES)
    # Platforms take TypeScript for an MPEG stream, and SVG is text.
    source = PurePosixPath(attachment.name).suffix in (".ts", ".mts", ".svg")
    never_text = media_type.startswith(_NEVER_TEXT) and not source
    if not platform.downloader or (never_text and media_type not in _FILE_BYTES):
        return "I take only images, PDFs and text"
    if (attachment.size or 0) > limit:
        return f"it is larger than {limit / 1e6:g} MB"
    try:
        content = await platform.downloader.download(attachment, limit)
    except Explained as error:
        log.warning("download failed", platform=platform.name, error=error)
        return str(error) if isinstance(error, Refused) else "the download failed"
    if media_type in _FILE_BYTES:
        return File(attachment.name, media_type, content)
    text = content.decode("utf-8-sig", errors="replace")
    if "\0" in text or text.count("\ufffd") > len(text) // 1000:
        return "it is not an image, a PDF or UTF-8 text"
    return Quote(f"attached file {attachment.name}", redact(text.replace("\r\n", "\n")))
