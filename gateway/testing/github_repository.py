"""The issues and pull requests that the fake GitHub holds."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from aiohttp import web

from turnpost.messages import ConversationKey, Json

PATCH = "@@ -1,2 +1,2 @@\n def total(items):\n-    return sum(items)\n+    return sum(items, 0.0)"


@dataclass(slots=True)
class Issue:
    """An issue or pull request. Change its fields to set the scene."""

    conversation: ConversationKey
    title: str = "Total an empty basket"
    body: str | None = "An empty basket now comes to 0.0."
    author: str = "ana"
    files: dict[str, str | None] = field(default_factory=lambda: {"basket.py": PATCH})
    """The patch of each changed file; None for a binary one."""
    comments: list[Json] = field(default_factory=list)
    line_comments: list[Json] = field(default_factory=list)
    reviews: list[Json] = field(default_factory=list)

    @property
    def is_pull(self) -> bool:
        return self.conversation.startswith("github:pr:")

    @property
    def repository(self) -> str:
        return self.conversation.split(":")[2]

    @property
    def number(self) -> int:
        return int(self.conversation.split(":")[3])

    def as_json(self) -> Json:
        written = {"title": self.title, "body": self.body, "user": user(self.author)}
        return {"id": self.number, "number": self.number, "state": "open"} | written

    def lines_in_diff(self, path: str) -> Iterator[int]:
        line = 0
        for text in (self.files.get(path) or "").splitlines():
            if hunk := re.match(r"@@ -\S+ \+(\d+)", text):
                line = int(hunk[1])
            elif text.startswith((" ", "+")):
                yield line
                line += 1


def user(login: str) -> Json:
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


def timestamp(seconds: float | None = None) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def problem(status: int, message: str, *errors: Json | str) -> web.Response:
    body: Json = {"message": message, "status": str(status)}
    return web.json_response(body | {"errors": errors} if errors else body, status=status)


def invalid_body(message: str) -> web.Response:
    return problem(
        422, "Validation Failed", {"field": "body", "code": "custom", "message": message}
    )


def paged(request: web.Request, items: list[Json]) -> web.Response:
    size = min(int(request.query.get("per_page", 30)), 100)
    page, last = int(request.query.get("page", 1)), -(-len(items) // size)
    others = {"prev": page - 1} if page > 1 else {}
    if page < last:
        others |= {"next": page + 1, "last": last}
    links = (f'<{request.url.update_query(page=n)}>; rel="{name}"' for name, n in others.items())
    headers = {"Link": ", ".join(links)} if others else {}
    return web.json_response(items[(page - 1) * size : page * size], headers=headers)
