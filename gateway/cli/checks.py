"""The checks of `turnpost doctor`. They run at the same time, and none changes anything."""

import asyncio
from collections.abc import Awaitable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path

from turnpost import schedules
from turnpost.access import Access
from turnpost.config import (
    ConfigError,
    Settings,
    adapter_type,
    installed_platforms,
    sources,
    validate,
)
from turnpost.config.settings import EndpointSettings
from turnpost.contracts.adapter import AnyAdapter
from turnpost.contracts.capabilities import Diagnoses, Finding
from turnpost.contracts.model import Prompt, Said
from turnpost.http import Http
from turnpost.logs import Explained
from turnpost.models.retries import endpoint_for
from turnpost.platforms import Platform
from turnpost.speaker import Openings
from turnpost.tools.mcp import McpPool

_PROBE = Prompt("Answer in one word.", [Said("user", "Are you there?")])

type Findings = Sequence[Finding]


async def examine(config: Path, timeout: float) -> Findings:
    try:
        tree, origins = sources.read(config)
        settings = validate(tree, config.parent, origins)
    except ConfigError as error:
        fix = "correct this; the other checks need the config"
        return [Finding("config", line, fix) for line in str(error).splitlines()]
    if await asyncio.to_thread(config.exists):
        findings = [Finding("config", str(config)), *_overridden(config, origins)]
    else:
        findings = [Finding("config", f"there is no {config}")]
    for name in tree:
        if name in installed_platforms() and name not in settings.platforms:
            how = f"set {sources.variable_for(name, 'token')}, or remove the settings of {name}"
            fix = "" if "token" in tree[name] else how
            findings.append(Finding(name, "off, since it has no token", fix))
    if not settings.platforms:
        findings.append(Finding("platforms", "none is connected; `turnpost init` adds one"))
    http, mcp = Http(), McpPool(settings.mcp, settings.folder)
    try:
        return findings + await _Examination(settings, timeout, http, mcp).run()
    finally:
        await mcp.close()
        await http.close()


def _overridden(config: Path, origins: sources.Origins) -> Iterator[Finding]:
    """Or somebody edits the line in the file, and nothing happens."""
    written = sources.read_toml(config)
    for (*sections, name), variable in origins.items():
        if name in reduce(lambda tree, section: tree.get(section, {}), sections, written):
            yield Finding(".".join([*sections, name]), f"{variable} overrides its line in the file")


async def try_model(settings: EndpointSettings, section: str, name: str, http: Http) -> None:
    """Ask once, since a retry or the fallback would hide a fault. Raises `ModelError`."""
    await endpoint_for(settings, section, http).complete(name, _PROBE, None)


@dataclass(frozen=True, slots=True)
class _Examination:
    settings: Settings
    timeout: float
    http: Http
    mcp: McpPool

    async def run(self) -> list[Finding]:
        settings = self.settings
        checks = [
            self._limited("agents", "correct the agent's file or table", self._agents()),
            self._limited("database", "check database_url, and access to it", self._database()),
            *(
                self._limited(name, f"check [{name}] and the network", self._platform(name))
                for name in settings.platforms
            ),
            self._models(),
            *(
                self._limited(f"mcp.{name}", f"check [mcp.{name}]", self._mcp_server(name))
                for name in settings.mcp
            ),
        ]
        return [finding for findings in await asyncio.gather(*checks) for finding in findings]

    async def _limited(self, subject: str, fix: str, check: Awaitable[Findings]) -> Findings:
        try:
            return await asyncio.wait_for(check, self.timeout)
        except TimeoutError:
            return [Finding(subject, f"no answer within {self.timeout:g} s", fix)]
        except Exception as error:
            # A library's own words may hold a secret.
            cause = str(error) if isinstance(error, Explained) else type(error).__name__
            return [Finding(subject, cause, fix)]

    async def _agents(self) -> Findings:
        from turnpost.routing import load_agents

        agents = await asyncio.to_thread(load_agents, self.settings)
        platforms = {name: Platform(self._adapter(name)) for name in self.settings.platforms}
        faults = schedules.faults(self.settings.schedules, Openings(platforms, agents, Access()))
        return [
            Finding("agents", ", ".join(agent.name for agent in agents)),
            *(Finding(name, fault, "change its `to` or `agent`") for name, fault in faults.items()),
        ]

    def _adapter(self, name: str) -> AnyAdapter:
        return adapter_type(name)(self.settings.platforms[name], self.http)

    async def _database(self) -> Findings:
        from turnpost.cli.database_check import examine_database

        return await examine_database(self.settings)

    async def _platform(self, name: str) -> Findings:
        if not isinstance(adapter := self._adapter(name), Diagnoses):
            return [Finding(name, "configured; its adapter has no checks")]
        findings = await adapter.diagnose(self.settings.server.webhook_url(name))
        return [replace(finding, subject=f"{name} {finding.subject}") for finding in findings]

    async def _models(self) -> Findings:
        model = self.settings.model
        if not model.name:
            fix = "run `turnpost init`, or set model.name"
            return [Finding("model", "none is set, so answers come from the manual", fix)]
        named = {"model.name": model.name, "model.router_name": model.router_name}
        named |= {f"agents.{name}.model": a.model for name, a in self.settings.agents.items()}
        # Reversed, so that each model is asked once, under the first setting that names it.
        first = {name: setting for setting, name in reversed(named.items()) if name}
        checks = [
            self._model(setting, name, model, "model")
            for setting, name in named.items()
            if first.get(name) == setting
        ]
        if fallback := model.fallback:
            name = fallback.name or model.name
            checks.append(self._model("model.fallback.name", name, fallback, "model.fallback"))
        return [finding for findings in await asyncio.gather(*checks) for finding in findings]

    async def _model(
        self, setting: str, name: str, endpoint: EndpointSettings, section: str
    ) -> Findings:
        subject = setting.removesuffix(".name")

        async def ask() -> Findings:
            await try_model(endpoint, section, name, self.http)
            return [Finding(subject, f"{name} answers")]

        fix = f"check {setting}, and the address and credentials under [{section}]"
        return await self._limited(subject, fix, ask())

    async def _mcp_server(self, name: str) -> Findings:
        tools = await self.mcp.tools(name)
        findings = [Finding(f"mcp.{name}", f"offers {len(tools)} tools")]
        approved = set(self.settings.mcp[name].auto_approve)
        if len(approved) > sum(not tool.requires_approval for tool in tools):
            detail = "auto_approve names a tool that the server does not have"
            findings.append(Finding(f"mcp.{name}", detail, "use the server's own names"))
        return findings
