"""Posts a part, and finds it again. A post's id is its path under the repository."""

import time
from itertools import batched

from turnpost.adapters.github import render, reviews
from turnpost.adapters.github.api import Api
from turnpost.adapters.github.payloads import Comment, Numbered
from turnpost.adapters.github.place import Place
from turnpost.adapters.github.rest import Rejected
from turnpost.contracts.adapter import BadFormatting, Part
from turnpost.markup.characters import fence_for
from turnpost.messages import Json, PostId

_CLOCK_SKEW = 600
_PLAIN_CHARS = 16_000


async def send(api: Api, part: Part) -> PostId:
    place = Place.of(part.conversation)
    # Each of the special ways to post gives way to a plain comment, so that the words arrive.
    try:
        if part.replaces:
            return await _edit(api, place, part, part.replaces)
        if "remarks" in part.content:
            return await _review(api, place, part)
    except Rejected as error:
        if not (error.gone or error.status in (403, 422)):
            raise
    try:
        if "thread" in part.origin:
            return await _reply(api, place, part)
    except Rejected as error:
        if not (error.gone or error.status == 422):
            raise
    return await _comment(api, place, part)


async def find(api: Api, part: Part, login: str) -> PostId | None:
    place = Place.of(part.conversation)
    since = f"since={timestamp(part.created_at - _CLOCK_SKEW)}"
    listings = {"issues/comments": f"{place.issue}/comments?{since}"}
    if "thread" in part.origin or "pulls/comments" in (part.replaces or ""):
        listings["pulls/comments"] = f"{place.pull}/comments?{since}"
    if "remarks" in part.content or "reviews" in (part.replaces or ""):
        listings[f"{place.pull}/reviews"] = f"{place.pull}/reviews"
    for collection, listing in listings.items():
        async for page in api.pages(list[Comment], listing, place.repository):
            for post in page:
                # Anybody can copy a marker, as "Quote reply" does.
                if post.user and post.user.id == login and _marker(part) in (post.body or ""):
                    return PostId(f"{collection}/{post.id}")
    return None


def timestamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(max(seconds, 0)))


async def _edit(api: Api, place: Place, part: Part, post: PostId) -> PostId:
    method = "PUT" if "reviews" in post else "PATCH"
    await api.call(method, post, place.repository, _marked(_words(part), part))
    return post


async def _review(api: Api, place: Place, part: Part) -> PostId:
    body, comments = await reviews.anchor(api, place, part.content)
    # Without `event` the review would stay a draft.
    review = _marked(body, part) | {"event": "COMMENT", "comments": comments}
    answer = await api.call("POST", f"{place.pull}/reviews", place.repository, review)
    return PostId(f"{place.pull}/reviews/{answer.read(Numbered).id}")


async def _reply(api: Api, place: Place, part: Part) -> PostId:
    path = f"{place.pull}/comments/{part.origin['thread']}/replies"
    answer = await api.call("POST", path, place.repository, _marked(_words(part), part))
    return PostId(f"pulls/comments/{answer.read(Numbered).id}")


async def _comment(api: Api, place: Place, part: Part) -> PostId:
    comment = _marked(_words(part), part)
    try:
        answer = await api.call("POST", f"{place.issue}/comments", place.repository, comment)
    except Rejected as error:
        if "body" in error.fields and "plain" not in part.content:
            raise BadFormatting(str(error), _plain(_words(part))) from None
        raise
    return PostId(f"issues/comments/{answer.read(Numbered).id}")


def _words(part: Part) -> str:
    body: str = part.content["body"]
    remarks = part.content.get("remarks")
    return reviews.with_asides(body, remarks) if remarks else body


def _marker(part: Part) -> str:
    return f"<!-- turnpost:{part.id} -->"


def _marked(body: str, part: Part) -> Json:
    return {"body": f"{body}\n\n{_marker(part)}"}


def _plain(body: str) -> list[Json]:
    """Short code blocks, in which nothing is formatted and nobody is mentioned."""
    parts: list[Json] = []
    for piece in map("".join, batched(body, _PLAIN_CHARS, strict=False)):
        fence = fence_for(piece)
        parts += (each | {"plain": True} for each in render.render(f"{fence}\n{piece}\n{fence}"))
    return parts
