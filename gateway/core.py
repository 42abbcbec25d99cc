"""Wires the gateway together, and starts and stops its pieces in order."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import Self

from turnpost import models, schedules
from turnpost.access import Access
from turnpost.adapters.plain import Api
from turnpost.background import Background
from turnpost.config import ConfigError, Settings, adapter_type
from turnpost.connections import Connections
from turnpost.contracts.adapter import AnyAdapter, Rate
from turnpost.contracts.agent import Agent, Bot
from turnpost.contracts.settings import PlatformSettings
from turnpost.dispatch import Dispatcher, LocalDispatcher, Worker
from turnpost.http import Http
from turnpost.intake import Intake
from turnpost.knowledge import Library
from turnpost.messages import ConversationKey, Event, Message, platform_of
from turnpost.metrics import Metrics
from turnpost.orchestrator import Orchestrator, Services
from turnpost.orchestrator.outcome import Outcome
from turnpost.platforms import Platform
from turnpost.routing import ChannelResponseRouter, Gate, Router, load_agents
from turnpost.speaker import Openings, Speaker
from turnpost.store import Store, upkeep
from turnpost.store.history import Histories
from turnpost.store.schema import database_at
from turnpost.store.sqlite import Sqlite
from turnpost.store.steps import Steps
from turnpost.tools.mcp import McpPool

_print_now = partial(print, flush=True)


class Gateway:
    """Everything but the HTTP server. Use as `async with`."""

    def __init__(
        self,
        settings: Settings,
        agents: Sequence[Agent] = (),
        *,
        channel_router: ChannelResponseRouter | None = None,
        adapters: Sequence[AnyAdapter] = (),
        announce: Callable[[str], None] = _print_now,
    ) -> None:
        self.settings, self.announce = settings, announce
        self.agents = load_agents(settings, agents)
        self.http, self.metrics, self.access = Http(), Metrics(), Access()
        configured = (adapter_type(name)(s, self.http) for name, s in settings.platforms.items())
        self.platforms = {each.name: Platform(each) for each in (*configured, *adapters)}
        self.store = Store(database_at(settings.database_url, settings.folder))
        self._api = Platform(Api(PlatformSettings(), self.http))
        self._chores, self._errands = Background(), Background()

        histories = Histories(settings.bot.history_messages)
        self.store.on_rollback.append(histories.forget)
        steps = Steps(histories, settings.limits.turns_per_minute, self._rates)
        bot = Bot(settings.bot.name, settings.bot.description)
        self._services = Services(
            settings=settings,
            bot=bot,
            store=self.store,
            steps=steps,
            access=self.access,
            metrics=self.metrics,
            background=self._errands,
            model=models.connect(settings.model, self.http),
            agents=self.agents,
            gate=Gate(bot, self.agents, settings.model.router_name, channel_router),
            router=Router(self.agents, settings),
            mcp=McpPool(settings.mcp, settings.folder),
            libraries={
                agent.name: Library([Path(folder) for folder in agent.knowledge])
                for agent in self.agents
                if agent.knowledge
            },
        )
        self._orchestrator = Orchestrator(self._services)
        self.dispatcher = self._dispatcher_for(
            Worker(self.platforms, self.store, steps, self._orchestrator, self.metrics)
        )
        self.intake = Intake(
            self.platforms, self.store, steps, self.dispatcher, self.access, self._errands
        )
        openings = Openings(self.platforms, self.agents, self.access)
        self.speaker = Speaker(openings, self.intake)
        if faults := schedules.faults(settings.schedules, openings):
            raise ConfigError("\n".join(f"{name}: {fault}" for name, fault in faults.items()))

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            stack.push_async_callback(self.http.close)
            # First, or a second gateway would migrate the file and take over the webhooks.
            stack.enter_context(self.store.database.reserved())
            await stack.enter_async_context(self.store)
            stack.push_async_callback(self._services.mcp.close)
            stack.callback(self._services.router.close)
            stack.push_async_callback(self._errands.close)
            stack.push_async_callback(self._chores.close)
            await self.store.write(self.access.refresh)
            await self._connect()
            await stack.enter_async_context(self.dispatcher)
            # Once more, so that listeners stop before the dispatcher does.
            stack.push_async_callback(self._chores.close)
            await self._services.router.start()
            self._start_chores()
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    @property
    def ready(self) -> bool:
        platforms = self.platforms.values()
        return self.store.healthy and (not platforms or any(each.ready for each in platforms))

    async def chat(self, event: Event, history: Sequence[Message]) -> Outcome:
        return await self._orchestrator.chat(event, history, self._api)

    def _dispatcher_for(self, worker: Worker) -> Dispatcher:
        slots = self.settings.limits.concurrent_turns
        if isinstance(self.store.database, Sqlite):
            return LocalDispatcher(worker, slots)
        from turnpost.dispatch.replicated import ReplicatedDispatcher

        return ReplicatedDispatcher(worker, slots)

    def _rates(self, conversation: ConversationKey) -> Sequence[Rate]:
        platform = self.settings.delivery.pace and self.platforms.get(platform_of(conversation))
        return platform.adapter.rates(conversation) if platform else ()

    async def _connect(self) -> None:
        replicated = not isinstance(self.store.database, Sqlite)
        connections = Connections(
            self.settings.server,
            self.store,
            self.intake,
            self.access,
            self._chores,
            self.announce,
            replicated,
        )
        opening = map(connections.open, self.platforms.values())
        for error in filter(None, await asyncio.gather(*opening, return_exceptions=True)):
            raise error

    def _start_chores(self) -> None:
        store, days = self.store, self.settings.bot.retention_days
        self._chores.repeat(2, lambda: store.insist(self.access.refresh))
        self._chores.repeat(60, lambda: upkeep.expire_approvals(store))
        self._chores.repeat(3600, lambda: upkeep.enforce_retention(store, days))
        for name, schedule in self.settings.schedules.items():
            run = partial(schedules.run_until_next_tick, name, schedule, store, self.speaker)
            self._chores.repeat(0.1, run)
