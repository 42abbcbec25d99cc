"""A stand-in for GitHub: people write here, and its API takes the bot's answers."""

import hmac
import uuid

import msgspec
from multidict import CIMultiDict

from turnpost.contracts.adapter import Webhook
from turnpost.messages import ConversationKey, Json
from turnpost.testing.github_api import BOT, SECRET, TOKEN, FakeGitHubApi
from turnpost.testing.github_app import APP_ID, private_key
from turnpost.testing.github_repository import Issue

REPOSITORY = "acme/shop"


class FakeGitHub(FakeGitHubApi):
    """The bot is `@turnbot`. A sender whose name ends in `[bot]` is another bot."""

    name = "github"

    def settings(self, app: bool = False) -> Json:
        identity = {"app_id": APP_ID, "private_key": private_key()} if app else {"token": TOKEN}
        return {**identity, "webhook_secret": SECRET, "api_url": self.url, "allow": ["*"]}

    def person_id(self, name: str) -> str:
        return name.lower()

    def conversation(self, number: int = 1, *, shared: bool = False) -> ConversationKey:
        """A pull request, since GitHub has no private chats."""
        return ConversationKey(f"github:pr:{REPOSITORY}:{number}")

    def message(
        self,
        text: str,
        conversation: ConversationKey | None = None,
        *,
        sender: str = "ana",
        mention: bool = True,
    ) -> Webhook:
        issue = self.issue(conversation or self.conversation())
        comment = self._write(issue.comments, sender, _body(text, mention))
        subject: Json = issue.as_json() | ({"pull_request": {}} if issue.is_pull else {})
        return self._created("issue_comment", issue, {"issue": subject, "comment": comment})

    def line_comment(
        self,
        text: str,
        conversation: ConversationKey | None = None,
        *,
        sender: str = "ana",
        mention: bool = True,
    ) -> Webhook:
        """A comment on the first changed file. Later ones continue the thread of the first."""
        issue = self.issue(conversation or self.conversation())
        path, patch = next(iter(issue.files.items()))
        fields = {"path": path, "line": max(issue.lines_in_diff(path)), "diff_hunk": patch}
        if issue.line_comments:
            fields["in_reply_to_id"] = issue.line_comments[0]["id"]
        comment = self._write(issue.line_comments, sender, fields | _body(text, mention))
        subject = {"pull_request": issue.as_json(), "comment": comment}
        return self._created("pull_request_review_comment", issue, subject)

    def webhook(self, kind: str, payload: Json | bytes) -> Webhook:
        """Any payload, signed."""
        body = payload if isinstance(payload, bytes) else msgspec.json.encode(payload)
        headers = {
            "Content-Type": "application/json",
            "X-GitHub-Event": kind,
            "X-GitHub-Delivery": str(uuid.uuid4()),
            "X-Hub-Signature-256": f"sha256={hmac.digest(SECRET.encode(), body, 'sha256').hex()}",
        }
        return Webhook(CIMultiDict(headers), body)

    def _created(self, kind: str, issue: Issue, subject: Json) -> Webhook:
        repository = {"full_name": issue.repository, "private": not self.public}
        sender = subject["comment"]["user"]
        return self.webhook(
            kind, {"action": "created", "repository": repository, "sender": sender} | subject
        )


def _body(text: str, mention: bool) -> Json:
    return {"body": f"@{BOT} {text}" if mention else text}
