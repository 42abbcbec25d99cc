"""What an agent is told about the issue or pull request that it is asked in."""

import asyncio
from collections.abc import Awaitable

from yarl import URL

from turnpost.adapters.github import diff
from turnpost.adapters.github.api import Api
from turnpost.adapters.github.mentions import Identity
from turnpost.adapters.github.payloads import ChangedFile, Comment, Issue, User
from turnpost.adapters.github.place import Place
from turnpost.adapters.github.posts import timestamp
from turnpost.adapters.github.roles import Roles
from turnpost.adapters.github.settings import GitHubSettings
from turnpost.logs import Explained, log
from turnpost.messages import Quote

_DESCRIPTION_CHARS = 8_000
_COMMENT_CHARS = 4_000
_ALL_COMMENTS_CHARS = 16_000
_MOST_AUTHORS = 40  # each costs a request
_OLDER_COMMENTS = "Older comments, for length."


class Brief:
    """Gathers one brief. Whatever fails or does not fit is named in its last quote."""

    def __init__(
        self, settings: GitHubSettings, api: Api, roles: Roles, bot: Identity, place: Place
    ) -> None:
        self._settings = settings
        self._api = api
        self._roles = roles
        self._bot = bot
        self._place = place
        self._left_out = set[str]()

    async def gather(self, since: float, thread: int | None) -> tuple[Quote, ...]:
        """`thread` is the review thread that the question came from, whose comments go first."""
        place = self._place
        path = place.pull if place.is_pull else place.issue
        issue, files, comments = await asyncio.gather(
            self._attempt(
                "The title and description", self._api.get(Issue, path, place.repository)
            ),
            self._attempt("The diff", self._changed_files()),
            self._comments(since, thread),
        )
        quotes = [self._describe(issue)] if issue else []
        if files:
            changes = diff.fit(files, self._settings.diff_chars)
            quotes.append(Quote("diff of the pull request", changes.text))
            self._left_out.update(changes.left_out)
            if issue and (unread := issue.changed_files - len(files)) > 0:
                self._left_out.add(f"{unread:,} of {issue.changed_files:,} files were not read.")
        quotes += comments
        if self._left_out:
            quotes.append(Quote("left out of this material", "\n".join(sorted(self._left_out))))
        return tuple(quotes)

    async def _attempt[T](self, what: str, fetch: Awaitable[T]) -> T | None:
        try:
            return await fetch
        except Explained as error:
            log.warning("brief is incomplete", conversation=self._place.conversation, error=error)
            self._left_out.add(f"{what} could not be read from GitHub.")
            return None

    def _describe(self, issue: Issue) -> Quote:
        kind = "pull request" if self._place.is_pull else "issue"
        author = f" by {issue.user.login}" if issue.user else ""
        label = f"{kind} {issue.number} of {self._place.repository}{author}, {issue.state}"
        description = _cut(issue.body or "(no description)", _DESCRIPTION_CHARS)
        return Quote(label, f"{issue.title}\n\n{description}")

    async def _changed_files(self) -> list[ChangedFile]:
        place, size = self._place, 0
        files: list[ChangedFile] = []
        if place.is_pull:
            path = f"{place.pull}/files"
            async for page in self._api.pages(list[ChangedFile], path, place.repository):
                files += page
                size += sum(len(diff.unified(file)) for file in page)
                if size > self._settings.diff_chars:
                    break
        return files

    async def _comments(self, since: float, thread: int | None) -> list[Quote]:
        place, query = self._place, f"?since={timestamp(since)}" if since else ""
        paths = [f"{place.issue}/comments{query}"]
        if place.is_pull:
            paths += [f"{place.pull}/comments{query}", f"{place.pull}/reviews"]
        listings = await asyncio.gather(
            *(self._attempt("Some comments", self._latest(path)) for path in paths)
        )
        comments = [
            (comment, comment.user)
            for listing in listings
            for comment in listing or ()
            # Requests to the bot and its answers are in the conversation's history.
            if comment.user and comment.user.id != self._bot.login
            if comment.body and comment.written_at > since
            if not self._bot.is_mentioned(comment.body[:_COMMENT_CHARS])
        ]
        comments.sort(
            key=lambda pair: (pair[0].root == thread, pair[0].written_at, pair[0].id), reverse=True
        )
        trusted = await self._trusted({author.id: author for _, author in comments})

        kept, budget = [], _ALL_COMMENTS_CHARS
        for comment, author in comments:
            if author.id not in trusted:
                self._left_out.add("Comments by people who are not known to be allowed.")
                continue
            quote = _quote(comment, author)
            if (budget := budget - len(quote.label) - len(quote.text)) < 0:
                self._left_out.add(_OLDER_COMMENTS)
                break
            kept.append((comment.written_at, comment.id, quote))
        return [quote for *_, quote in sorted(kept, key=lambda entry: entry[:2])]

    async def _latest(self, path: str) -> list[Comment]:
        """The end of a list that GitHub gives oldest first."""
        api, repository = self._api, self._place.repository
        page = await api.first_page(path, repository)
        last = URL(page.links.get("last", ""))
        if (number := last.query.get("page", "")).isdecimal() and int(number) > 3:
            self._left_out.add(_OLDER_COMMENTS)
            page = await api.follow(str(last.update_query(page=int(number) - 1)), repository)
        pages = api.pages_from(page, list[Comment], repository)
        return [comment async for comments in pages for comment in comments]

    async def _trusted(self, authors: dict[str, User]) -> set[str]:
        async def is_trusted(author: User) -> bool:
            repository = self._place.repository
            if author.is_bot:
                return not self._settings.denies(author.id, repository)
            return bool(
                await self._attempt("Some permissions", self._roles.of(author.id, repository))
            )

        asked = [*authors.values()][:_MOST_AUTHORS]
        verdicts = await asyncio.gather(*map(is_trusted, asked))
        return {author.id for author, trusted in zip(asked, verdicts, strict=True) if trusted}


def _quote(comment: Comment, author: User) -> Quote:
    kind = "review" if comment.submitted_at else "comment"
    who = f"another bot, {author.login}" if author.is_bot else author.login
    where = f" on {comment.location}" if comment.path else ""
    return Quote(f"{kind} by {who}{where}", _cut(comment.body or "", _COMMENT_CHARS))


def _cut(text: str, longest: int) -> str:
    if len(text) <= longest:
        return text
    return f"{text[:longest]}\n[{len(text) - longest:,} more characters left out]"
