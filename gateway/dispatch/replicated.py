"""Dispatch on PostgreSQL: procrastinate hands work to any replica, and notices a dead one."""

import asyncio
from typing import Self

import procrastinate
import sqlalchemy as sa
from procrastinate.jobs import Status
from sqlalchemy.dialects.postgresql import ARRAY

from turnpost.dispatch.dispatcher import Dispatcher
from turnpost.dispatch.worker import Worker
from turnpost.messages import ConversationKey
from turnpost.store import Transaction
from turnpost.store.conversation import Conversation, new_id
from turnpost.store.postgres import CONNECTION_OPTIONS, Postgres
from turnpost.store.rows import ConversationRow
from turnpost.store.sql import Query
from turnpost.store.steps import Step

_HEARTBEAT_SECONDS, _STALLED_SECONDS = 2, 10
_QUEUE = "turnpost"

_conversations = ConversationRow.table.c
_jobs = sa.table("procrastinate_jobs", sa.column("args"), sa.column("status"))
_live_holders = sa.select(_jobs.c.args.op("->>")(sa.literal_column("'holder'"))).where(
    sa.text("status IN ('todo', 'doing') AND task_name = 'turnpost.work'")
)
_ended, _running = (sa.cast(sa.bindparam(name), ARRAY(sa.Text)) for name in ("ended", "running"))
_RELEASE_ORPHANS = Query(
    ConversationRow,
    ConversationRow.table.update()
    .where(
        _conversations.holder.is_not(None),
        _conversations.holder != sa.bindparam("pending"),
        _conversations.holder.not_in(_live_holders) | (_conversations.holder == sa.any_(_ended)),
        _conversations.key != sa.all_(_running),
    )
    .values(holder=sa.null(), due_at=_conversations.active_at, lease=_conversations.lease + 1),
)


class ReplicatedDispatcher(Dispatcher):
    """One job covers all the conversations that one commit woke, their turns and their parts."""

    def __init__(self, worker: Worker, slots: int) -> None:
        super().__init__(worker, slots)
        database = worker.store.database
        assert isinstance(database, Postgres)
        self._database = database
        self._free = asyncio.Semaphore(slots)
        self._holder = ""
        self._ended_jobs = set[str]()
        """Holders, since an outage can leave a job on record as running after it has ended."""
        connector = procrastinate.PsycopgConnector(
            conninfo=database.conninfo, kwargs=CONNECTION_OPTIONS, min_size=1, max_size=4
        )
        self._jobs = procrastinate.App(connector=connector)
        self._task = self._jobs.task(name="turnpost.work", queue=_QUEUE)(self._run_job)

    async def __aenter__(self) -> Self:
        await self._jobs.open_async()
        self._chores.repeat(1, self._take_jobs)
        self._chores.repeat(_HEARTBEAT_SECONDS, self._take_over)
        self._chores.repeat(0.5, self._cancel_revoked)
        return await super().__aenter__()

    async def __aexit__(self, *_: object) -> None:
        self._worker.stopping = True
        await self._work.close(self.grace_seconds)
        await super().__aexit__()
        await self._jobs.close_async()

    async def release_orphans(self, transaction: Transaction) -> None:
        """Free the conversations whose job is gone, unless their steps run in this process."""
        # The job for what this very transaction has assigned is stored only at its end.
        pending = self._holder if transaction.assigned else ""
        ended, running = [*self._ended_jobs], [*self._holds]
        await transaction.change(_RELEASE_ORPHANS, pending=pending, ended=ended, running=running)
        transaction.after_commit.append(lambda: self._ended_jobs.difference_update(ended))

    def _admits(self, transaction: Transaction) -> bool:
        return True

    def _room(self, transaction: Transaction) -> int:
        return 0 if self._worker.stopping else self._slots

    async def _assign(self, conversation: Conversation) -> None:
        transaction = conversation.transaction
        if not transaction.assigned:
            self._holder = new_id()
            transaction.before_commit.append(self._defer)
        transaction.assigned.append(conversation.key)
        conversation.row.holder, conversation.row.due_at = self._holder, None

    async def _defer(self, transaction: Transaction) -> None:
        job = self._task.configure(connection=self._database.connection)
        await job.defer_async(holder=self._holder, keys=[*dict.fromkeys(transaction.assigned)])

    async def _take_jobs(self) -> None:
        await self._jobs.run_worker_async(
            queues=[_QUEUE],
            concurrency=self._slots,
            delete_jobs="always",
            install_signal_handlers=False,
            shutdown_graceful_timeout=1,
            fetch_job_polling_interval=1,
            update_heartbeat_interval=_HEARTBEAT_SECONDS,
            stalled_worker_timeout=_STALLED_SECONDS,
        )

    async def _run_job(self, holder: str, keys: list[ConversationKey]) -> None:
        await asyncio.gather(*(self._run(holder, key) for key in keys), return_exceptions=True)
        self._ended_jobs.add(holder)

    async def _run(self, holder: str, key: ConversationKey) -> None:
        async def claim(transaction: Transaction) -> Step | None:
            row = await transaction.get(ConversationRow, key)
            if not row or row.holder != holder:
                return None
            conversation = Conversation(transaction, row)
            if self._worker.stopping:
                conversation.release(transaction.now)
                return None
            step = await self._worker.steps.claim(conversation, holder)
            self._wake_at(row.due_at)
            return step

        async with self._free:
            if step := await self._store.insist(claim, [(ConversationRow, key)]):
                # When the database restarts, procrastinate cancels its jobs. The step must go on.
                await asyncio.wait([self._start(step)])

    async def _take_over(self) -> None:
        manager = self._jobs.job_manager
        stalled = await manager.get_stalled_jobs(
            queue=_QUEUE, seconds_since_heartbeat=_STALLED_SECONDS
        )
        for job in stalled:
            # Not retried: if its replica was only slow, two runs would share one job.
            await manager.finish_job(job, Status.FAILED, delete_job=True)
        await self._store.write(self.release_orphans)

    async def _cancel_revoked(self) -> None:
        """Another replica may have taken the `/stop`."""
        holds = dict(self._holds)

        async def cancel(transaction: Transaction) -> None:
            for key, hold in holds.items():
                row = await transaction.get(ConversationRow, key)
                if not row or row.holder != hold.holder:
                    transaction.after_commit.append(hold.task.cancel)

        if holds:
            await self._store.write(cancel, [(ConversationRow, key) for key in holds])
