"""One package for each platform, and here the little that they share."""

from turnpost.contracts.adapter import Refused
from turnpost.http import Stream


async def read_at_most(download: Stream, limit: int) -> bytes:
    """The size that a platform states is only a claim, so this counts."""
    if (content := await download.read(limit)) is None:
        raise Refused(f"it is larger than {limit / 1e6:g} MB")
    return content
