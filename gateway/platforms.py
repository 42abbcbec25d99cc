"""An adapter with its capabilities looked up once, since that check is slow."""

from collections.abc import Mapping
from typing import Any

from turnpost.contracts import capabilities as can
from turnpost.contracts.adapter import AnyAdapter
from turnpost.contracts.settings import PlatformSettings
from turnpost.messages import Event, Json, Reply


class Platform:
    def __init__(self, adapter: AnyAdapter) -> None:
        def having(capability: type) -> Any:
            return adapter if isinstance(adapter, capability) else None

        self.adapter = adapter
        self.name = adapter.name
        self.settings: PlatformSettings = adapter.settings
        self.starter: can.Starts | None = having(can.Starts)
        self.listener: can.Listens | None = having(can.Listens)
        self.recoverer: can.Recovers | None = having(can.Recovers)
        self.finder: can.FindsPosts | None = having(can.FindsPosts)
        self.indicator: can.ShowsProgress | None = having(can.ShowsProgress)
        self.streamer: can.Streams | None = having(can.Streams)
        self.buttons: can.AcknowledgesPresses | None = having(can.AcknowledgesPresses)
        self.directory: can.NamesPeople | None = having(can.NamesPeople)
        self.thread_reader: can.ReadsThread | None = having(can.ReadsThread)
        self.briefer: can.Briefs | None = having(can.Briefs)
        self.roles: can.ChecksRole | None = having(can.ChecksRole)
        self.token_issuer: can.IssuesTokens | None = having(can.IssuesTokens)
        self.downloader: can.Downloads | None = having(can.Downloads)
        self.reviewer: can.PostsReviews | None = having(can.PostsReviews)
        self.ready = self.starter is None
        """It knows its own identity, and so can parse and post."""

    def render(self, reply: Reply, event: Event) -> list[Json]:
        if not reply.remarks:
            return self.adapter.render(reply)
        if self.reviewer and (review := self.reviewer.render_review(reply, event)):
            return review
        return self.adapter.render(Reply(reply.with_remarks, reply.buttons))


type Platforms = Mapping[str, Platform]
