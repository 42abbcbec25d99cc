"""The REST API of the fake GitHub, which refuses what GitHub refuses."""

import itertools
import re
from functools import partial

from aiohttp import web

from turnpost.messages import ConversationKey, Json
from turnpost.testing.github_app import REPOSITORY_ID, FakeApp
from turnpost.testing.github_repository import Issue, invalid_body, paged, problem, timestamp, user
from turnpost.testing.platform import FakePlatform, Fault, Post

BOT = "turnbot"
TOKEN = "ghp_fake-github-token"
SECRET = "fake-github-webhook-secret"

_MARKER = re.compile(r"\s*<!-- turnpost:\S+ -->")


class FakeGitHubApi(FakePlatform):
    def __init__(self) -> None:
        super().__init__()
        self.public = False
        self.permissions: dict[str, str] = {}
        """`admin`, `write`, `read` or `none` for a login. Default: `write`."""
        self.progress: list[tuple[str, str]] = []
        """Each reaction that was added, as what it is on and its name."""
        self.reactions: dict[int, tuple[str, str]] = {}
        """Those that still show."""
        self.reviews: list[Post] = []
        """The posts that are reviews. Their line comments are in `payload["comments"]`."""
        self.calls: list[str] = []
        """Every request, as `GET /user`."""
        self.failures: dict[str, int] = {}
        """The status to answer for calls that end in a key, such as `/files`."""
        self.renamed: dict[str, str] = {}
        """The new name of a repository, by its old one. At most one."""
        self.scopes = "repo"
        self.hooks: list[Json] = []
        """The webhooks of every repository."""
        self.github_app = FakeApp(BOT, SECRET)
        self._issues: dict[tuple[str, int], Issue] = {}
        self._ids = itertools.count(1001)
        self.app.router.add_route("*", "/{path:.*}", self._handle)

    def issue(self, conversation: ConversationKey) -> Issue:
        """The issue or pull request, which exists from its first use."""
        new = Issue(conversation)
        return self._issues.setdefault((new.repository, new.number), new)

    def refusal(self, fault: Fault) -> web.Response:
        if fault == "formatting":
            return invalid_body("Body is invalid")
        if fault != "throttle":
            return problem(403, "Unable to create comment because issue is locked.")
        response = problem(403, "You have exceeded a secondary rate limit.")
        response.headers["Retry-After"] = str(self.retry_after)
        return response

    def _write(self, listing: list[Json], login: str, fields: Json) -> Json:
        stamps = dict.fromkeys(("created_at", "updated_at"), timestamp())
        listing.append({"id": next(self._ids), "user": user(login)} | stamps | fields)
        return listing[-1]

    async def _handle(self, request: web.Request) -> web.Response:
        self.calls.append(call := f"{request.method} {request.path}")
        for ending, status in self.failures.items():
            if call.endswith(ending):
                return problem(status, "This call was set to fail")
        token = request.headers.get("Authorization", "").partition(" ")[2]
        sent = await request.json() if request.can_read_body else {}
        match path := request.path.strip("/").split("/"):
            case ["repos", owner, name, *rest] if f"{owner}/{name}" in self.renamed:
                moved = request.url.with_path(
                    "/".join(["/repositories", str(REPOSITORY_ID), *rest])
                )
                headers = {"Location": str(moved.with_query(request.query))}
                return web.Response(status=301 if request.method == "GET" else 307, headers=headers)
            case ["app-manifests", _, "conversions"]:
                return self.github_app.convert_manifest()
            case (
                ["app", *_] | ["repos", _, _, "installation"] | ["repositories", _, "installation"]
            ):
                return self.github_app.answer(request, token, path, sent)
            case _ if token != TOKEN and token not in self.github_app.tokens:
                return problem(401, "Bad credentials")
            case ["user"] if token == TOKEN:
                return web.json_response(user(BOT), headers={"X-OAuth-Scopes": self.scopes})
            case ["repos", owner, name, *rest]:
                repository = f"{owner}/{name}".lower()
            case ["repositories", _, *rest]:
                [repository] = self.renamed.values()
            case _:
                return problem(404, "Not Found")
        if token != TOKEN and not self.github_app.may_enter(token, repository):
            return problem(404, "Not Found")
        if request.method == "GET":
            return self._read(request, repository, rest)
        login = BOT if token == TOKEN else f"{BOT}[bot]"
        return await self._change(request.method, repository, rest, login, sent)

    def _numbered(self, repository: str, number: str) -> Issue:
        return self.issue(ConversationKey(f"github:pr:{repository}:{number}"))

    def _read(self, request: web.Request, repository: str, path: list[str]) -> web.Response:
        match path:
            case []:
                return web.json_response({"full_name": repository, "private": not self.public})
            case ["hooks"]:
                return paged(request, self.hooks)
            case ["collaborators", login, "permission"]:
                return web.json_response({"permission": self.permissions.get(login, "write")})
            case ["issues" | "pulls" as kind, number, *rest] if number.isdecimal():
                issue = self._numbered(repository, number)
            case _:
                return problem(404, "Not Found")
        since = request.query.get("since", "")
        match kind, *rest:
            case ["pulls", *_] if not issue.is_pull:
                pass
            case ["issues"]:
                return web.json_response(issue.as_json())
            case ["pulls"]:
                return web.json_response(issue.as_json() | {"changed_files": len(issue.files)})
            case [_, "comments"]:
                comments = issue.comments if kind == "issues" else issue.line_comments
                return paged(request, [each for each in comments if each["updated_at"] >= since])
            case ["pulls", "reviews"]:
                return paged(request, issue.reviews)
            case ["pulls", "files"]:
                files = [
                    {"filename": name, "status": "modified"} | ({"patch": patch} if patch else {})
                    for name, patch in issue.files.items()
                ]
                return paged(request, files[:3000])
        return problem(404, "Not Found")

    async def _change(
        self, method: str, repository: str, path: list[str], login: str, sent: Json
    ) -> web.Response:
        match method, path:
            case "POST", [*source, "reactions"]:
                self.progress.append(("/".join(source), sent["content"]))
                self.reactions[reaction := next(self._ids)] = self.progress[-1]
                return web.json_response({"id": reaction}, status=201)
            case "DELETE", [*_, "reactions", number] if self.reactions.pop(int(number), None):
                return web.Response(status=204)
            case "POST", ["issues", number, "comments"]:
                issue = self._numbered(repository, number)
                post = partial(self._post, issue, issue.comments, "issues/comments", login, sent)
            case "POST", ["pulls", number, "comments", root, "replies"]:
                post = partial(
                    self._reply, self._numbered(repository, number), int(root), login, sent
                )
            case "POST", ["pulls", number, "reviews"]:
                post = partial(self._review, self._numbered(repository, number), login, sent)
            case ("PATCH", [_, "comments", _]) | ("PUT", ["pulls", _, "reviews", _]):
                post = partial(self._edit, "/".join(path), sent)
            case _:
                return problem(404, "Not Found")
        if not sent.get("body", "").strip():
            return invalid_body("Body cannot be blank")
        if len(sent["body"]) > 65_536:
            return invalid_body("Body is too long (maximum is 65536 characters)")
        return await self.try_post(post)

    def _post(
        self, issue: Issue, listing: list[Json], collection: str, login: str, sent: Json
    ) -> web.Response:
        written = self._write(listing, login, sent)
        text = _MARKER.sub("", sent["body"])
        self.posts.append(Post(f"{collection}/{written['id']}", issue.conversation, text, written))
        return web.json_response(written, status=201)

    def _reply(self, issue: Issue, root: int, login: str, sent: Json) -> web.Response:
        parent = next((each for each in issue.line_comments if each["id"] == root), None)
        if parent is None:
            return problem(404, "Parent comment not found")
        if "in_reply_to_id" in parent:
            return problem(422, "Replies to replies are not supported")
        reply = sent | {"in_reply_to_id": root, "path": parent["path"]}
        return self._post(issue, issue.line_comments, "pulls/comments", login, reply)

    def _review(self, issue: Issue, login: str, sent: Json) -> web.Response:
        for comment in sent.get("comments", ()):
            if comment["line"] not in issue.lines_in_diff(comment["path"]):
                return problem(422, "Unprocessable Entity", "Line could not be resolved")
        if "event" not in sent:
            return web.json_response({"id": next(self._ids), "state": "PENDING"})
        review = sent | {"submitted_at": timestamp()}
        response = self._post(issue, issue.reviews, f"pulls/{issue.number}/reviews", login, review)
        self.reviews.append(self.posts[-1])
        return response

    def _edit(self, post_id: str, sent: Json) -> web.Response:
        post = next((post for post in self.posts if post.id == post_id), None)
        if post is None:
            return problem(404, "Not Found")
        post.earlier.append(post.text)
        post.text = _MARKER.sub("", sent["body"])
        post.payload |= {"body": sent["body"], "updated_at": timestamp()}
        return web.json_response(post.payload)
