"""Tells the pages that were read from those that a model only claims to have read."""

import re
from collections.abc import Collection

from turnpost.contracts.agent import Context
from turnpost.messages import Json
from turnpost.tools.fetch import Fetch

_READ = "Page read: "
_URL = r"https?://(?:[^\s<>()\[\]`\"]|\([^\s<>()]{0,200}\)){1,2000}"
_PUNCTUATION = ".,;:!?*'"
_CODE_OR_LINK = re.compile(
    rf"```.*?(?:```|\Z)|`[^`\n]*`|\[(?P<words>[^\[\]\n]{{0,300}})\]\((?P<target>{_URL})\)"
    rf"|<(?P<enclosed>{_URL})>|(?P<bare>{_URL})",
    re.DOTALL,
)


class FetchSource(Fetch):
    """Names the page in the result itself, which is all that a replayed turn has."""

    async def call(self, arguments: Json, context: Context) -> str:
        page = await super().call(arguments, context)
        return f"{_READ}{arguments['url']}\n\n{page}"


def urls_in(text: str) -> list[str]:
    return list(dict.fromkeys(url.rstrip(_PUNCTUATION) for url in re.findall(_URL, text)))


def pages_read(context: Context, cited: str) -> list[str]:
    """Those of the cited pages that this turn fetched."""
    fetched = {
        _page(result.partition("\n")[0].removeprefix(_READ))
        for result in context.runtime.results
        if result.startswith(_READ)
    }
    return [url for url in urls_in(cited) if _page(url) in fetched]


def with_links_only_to(known: Collection[str], text: str) -> str:
    """Addresses inside code stay: they are examples, not sources."""
    pages = set(map(_page, known))

    def checked(found: re.Match[str]) -> str:
        url = found["target"] or found["enclosed"] or found["bare"]
        if not url or _page(url) in pages:
            return found[0]
        if found["words"] and not urls_in(found["words"]):
            return f"{found['words']} (unverified)"
        return "(unverified link removed)" + url[len(url.rstrip(_PUNCTUATION)) :]

    return _CODE_OR_LINK.sub(checked, text)


def _page(url: str) -> str:
    return url.partition("#")[0].rstrip(_PUNCTUATION + "/")
