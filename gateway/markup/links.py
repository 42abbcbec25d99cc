"""Which targets may become links."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from turnpost.markup.blocks import Span
from turnpost.markup.characters import CJK

LONGEST_URL = 2000

_WEB = re.compile(r"(?i:https?)://(?:[\w.-]++|\[[0-9a-fA-F:]++\])(?::\d{1,5})?(?:[/?#]|\Z)")
_UNSAFE = re.compile(r'[\s<>"`\\|]')
# Chinese, Japanese and Korean put no space between an address and what follows it.
_BARE = re.compile(
    r'(?:https?://|www\.(?<![\w@./-]www\.))[^\s<>"`\u3000-\u303f\uff00-\uff20“”—«»،؛؟]+'
)
# In a query or a wiki's title, as in /wiki/C语言, such letters belong to the address.
_BEFORE_WORDS = re.compile(rf"(?!.*/wiki/)[!->@-~]*+(?<=[A-Za-z0-9])(?=[{CJK}])")


def web_url(target: str) -> str:
    """The target as an absolute http(s) URL without a login, or empty if it is none."""
    if not _WEB.match(target):
        return ""
    url = _UNSAFE.sub(lambda found: quote(found[0]), target)
    return url if len(url) <= LONGEST_URL else ""


def with_bare_links(text: str, style: int) -> Iterator[Span]:
    done = 0
    for found in _BARE.finditer(text):
        address = _without_punctuation((_BEFORE_WORDS.match(found[0]) or found)[0])
        if url := web_url(f"https://{address}" if address.startswith("www.") else address):
            if done < found.start():
                yield Span(text[done : found.start()], style)
            yield Span(address, style, url)
            done = found.start() + len(address)
    if done < len(text):
        yield Span(text[done:], style)


def _without_punctuation(address: str) -> str:
    """Drops what belongs to the sentence. A bracket stays if the address opened it."""
    kept = address.rstrip(".,:;!?'*)]’…")
    for opening, closing in ("[]", "()"):
        unclosed = kept.count(opening) - kept.count(closing)
        if unclosed > 0 and address.startswith(closing * unclosed, len(kept)):
            kept += closing * unclosed
    return kept
