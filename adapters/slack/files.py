"""Downloads the files that people attach."""

from yarl import URL

from turnpost.adapters import read_at_most
from turnpost.adapters.slack.api import Api
from turnpost.contracts.adapter import Refused
from turnpost.http import Stream, Unanswered
from turnpost.messages import Attachment

_DOMAINS = (".slack.com", ".slack-gov.com")
_MOST_REDIRECTS = 5
_PATIENCE_SECONDS = 60
_NO_ACCESS = "Slack would not hand it over; the app may lack the files:read scope"


def may_see_token(url: URL, api_url: URL) -> bool:
    if (url.scheme, url.host, url.port) == (api_url.scheme, api_url.host, api_url.port):
        return True
    return url.scheme == "https" and url.port == 443 and f".{url.host}".endswith(_DOMAINS)


async def download(api: Api, attachment: Attachment, limit: int) -> bytes:
    api_url, url = URL(api.settings.api_url), _resolve(URL(), attachment.handle)
    if not may_see_token(url, api_url):
        raise Refused("it is not stored in Slack, or the bot may not open it")
    for _ in range(_MOST_REDIRECTS + 1):
        headers = api.authorization if may_see_token(url, api_url) else None
        opened = api.http.stream("GET", str(url), headers=headers, timeout=_PATIENCE_SECONDS)
        async with opened as answer:
            if not 300 <= answer.status < 400:
                return await _content(answer, limit)
            url = _resolve(url, answer.headers.get("Location", ""))
        if url.scheme not in ("https", api_url.scheme):
            break
    raise Refused("Slack's link to it leads nowhere")


def _resolve(base: URL, link: str) -> URL:
    try:
        return base.join(URL(link))
    except ValueError:
        raise Refused("Slack's link to it is malformed") from None


async def _content(answer: Stream, limit: int) -> bytes:
    if answer.status >= 500 or answer.status == 429:
        raise Unanswered(f"Slack answered a download with status {answer.status}")
    if answer.status in (404, 410):
        raise Refused("it is no longer on Slack")
    # A token that may not read the file gets the sign-in page, with status 200.
    is_page = answer.headers.get("Content-Type", "").startswith("text/html")
    is_download = answer.headers.get("Content-Disposition", "").startswith("attachment")
    if answer.status != 200 or (is_page and not is_download):
        raise Refused(_NO_ACCESS)
    return await read_at_most(answer, limit)
