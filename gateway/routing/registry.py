"""Finds the agents, and stops start-up at any that could not work."""

import importlib
import importlib.util
import pkgutil
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType

from turnpost.config import ConfigError, Settings
from turnpost.contracts.agent import Agent, Tool
from turnpost.routing.classifier import CLASSES
from turnpost.routing.patterns import check_pattern
from turnpost.secrets import redact

_BUILT_IN = "turnpost.agents"
_LISTS = ("patterns", "examples", "capabilities", "pinned", "knowledge", "mcp", "allow")

type Found = Iterator[tuple[Agent, str]]
"""Agents, each with where it was defined."""


def load_agents(settings: Settings, given: Sequence[Agent] = ()) -> tuple[Agent, ...]:
    """The agents `given`, or else all that the settings and installed packages register."""
    found = ((agent, "serve()") for agent in given) if given else _discover(settings)
    registered: dict[str, tuple[Agent, str]] = {}
    for agent, origin in found:
        if not isinstance(agent, Agent):
            raise ConfigError(
                f"{origin} takes instances of Agent, and got {agent!r:.60}; "
                "write, for example, serve(Echo(), other, port=8000)"
            )
        first, first_origin = registered.setdefault(agent.name.casefold(), (agent, origin))
        if first is not agent:
            raise ConfigError(
                f"{origin}: the agent name {agent.name!r} is taken by {first_origin}; "
                "rename or remove one of them"
            )
        try:
            _check(agent, settings)
        except ValueError as error:
            raise ConfigError(f"{origin}: agent {agent.name}: {error}") from None
    if not registered:
        raise ConfigError(
            "there is no agent: list one in builtin_agents, add an [agents.NAME] table, "
            "or name a folder in agent_paths"
        )
    return tuple(agent for agent, _ in registered.values())


def _discover(settings: Settings) -> Found:
    yield from _built_in(settings.builtin_agents)
    for path in settings.agent_paths:
        yield from _in_path(path)
    for name, table in settings.agents.items():
        yield Agent(name=name, **dict(table)), f"[agents.{name}]"
    yield from _installed()


def _built_in(names: Sequence[str]) -> Found:
    folders = importlib.import_module(_BUILT_IN).__path__
    known = [module.name for module in pkgutil.iter_modules(folders) if module.name[0] != "_"]
    for name in names:
        if name not in known:
            raise ConfigError(f"builtin_agents: there is no {name!r}; use {', '.join(known)}")
        yield importlib.import_module(f"{_BUILT_IN}.{name}").agent, "builtin_agents"


def _installed() -> Found:
    for point in entry_points(group=_BUILT_IN):
        origin = f"the entry point {point.name} = {point.value}"
        with _blaming(origin):
            agent = point.load()
            agent = agent() if isinstance(agent, type) else agent
        if not isinstance(agent, Agent):
            raise ConfigError(f"{origin}: this is neither an Agent nor a subclass of it")
        yield agent, origin


def _in_path(path: Path) -> Found:
    if not path.exists():
        raise ConfigError(f"agent_paths: there is no folder {path}")
    folder, files = (
        (path, sorted(path.glob("[!._]*.py"))) if path.is_dir() else (path.parent, [path])
    )
    # Last, so that an agent in `calendar.py` does not hide the standard library's module.
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()

    modules = {file: _import(file) for file in files}
    values = [value for module in modules.values() for value in vars(module).values()]
    # A class that has an instance, or is another's base, is not an agent in its own right.
    used = {type(value) for value in values if isinstance(value, Agent)}
    used |= {base for value in values if isinstance(value, type) for base in value.__mro__[1:]}
    for file, module in modules.items():
        for value in list(vars(module).values()):
            if _defines_agent_class(module, value) and value not in used:
                used.add(value)
                with _blaming(str(file)):
                    value = value()
            if isinstance(value, Agent):
                if not isinstance(value.knowledge, str | Path):
                    value.knowledge = [folder / Path(p).expanduser() for p in value.knowledge]
                yield value, str(file)


def _defines_agent_class(module: ModuleType, value: object) -> bool:
    return (
        isinstance(value, type)
        and issubclass(value, Agent)
        and value.__module__ == module.__name__
        and not value.__name__.startswith("_")
    )


def _import(file: Path) -> ModuleType:
    """Under its own name where that is free, so that a neighbour's import gets the same module."""
    with _blaming(str(file)):
        name = file.stem.replace(".", "_")
        spec = importlib.util.find_spec(name)
        if spec and spec.origin and Path(spec.origin).resolve() == file.resolve():
            return importlib.import_module(name)
        spec = importlib.util.spec_from_file_location(f"turnpost_agent_{name}", file)
        if spec is None or spec.loader is None:
            raise ImportError("this is not a Python file")
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module


@contextmanager
def _blaming(origin: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == origin]
        place = origin + "".join(lines[-1:])
        raise ConfigError(redact(f"{place}: {type(error).__name__}: {error}")) from error


def _check(agent: Agent, settings: Settings) -> None:
    if not agent.name:
        raise ValueError("it has no name; call super().__init__() in its __init__")
    for field in _LISTS:
        items = getattr(agent, field)
        if isinstance(items, str | Path) or not all(isinstance(i, str | Path) for i in items):
            raise ValueError(f'write {field} as a list of strings, as in ["one", "two"]')
    if not isinstance(agent.tools, Sequence) or not all(isinstance(t, Tool) for t in agent.tools):
        raise ValueError("write tools as a list, and put @tool on each function in it")
    for pattern in agent.patterns:
        check_pattern(pattern)
    if unknown := [name for name in agent.claims if name not in CLASSES]:
        raise ValueError(f"it claims {unknown[0]}; a request has only {', '.join(CLASSES)}")
    for server in agent.mcp:
        if server not in settings.mcp:
            raise ValueError(f"there is no MCP server {server!r}; add an [mcp.{server}] table")
    for folder in agent.knowledge:
        if not Path(folder).exists():
            raise ValueError(f"there is no knowledge folder {folder}")
