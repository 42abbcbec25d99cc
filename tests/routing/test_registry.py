import re
import sys

import pytest

from turnpost.config import ConfigError, validate
from turnpost.contracts.agent import Agent
from turnpost.routing import load_agents

IMPORT = "from turnpost.contracts.agent import Agent\n"


@pytest.fixture
def load(tmp_path):
    """Loads a folder of agent files, given as keywords."""

    def agents(config=None, **files):
        (tmp_path / "team").mkdir(exist_ok=True)
        for name, source in files.items():
            (tmp_path / "team" / f"{name}.py").write_text(IMPORT + source)
        tree = {"builtin_agents": [], "agent_paths": ["team"]} | (config or {})
        return {agent.name: agent for agent in load_agents(validate(tree, tmp_path))}

    return agents


def test_agents_come_from_every_source(load, tmp_path):
    package = tmp_path / "site" / "plugin-1.dist-info"
    package.mkdir(parents=True)
    (package / "METADATA").write_text("Name: plugin\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[turnpost.agents]\nwiki = plugin:Wiki\n")
    (package.parent / "plugin.py").write_text(f"{IMPORT}class Wiki(Agent): ...")
    sys.path.append(str(package.parent))
    config = {"builtin_agents": ["simple"], "agents": {"billing": {"priority": 30}}}
    agents = load(config, ops="ops = Agent(name='ops')")
    assert [*agents] == ["simple", "ops", "billing", "wiki"]
    assert agents["billing"].priority == 30


def test_given_agents_stand_alone():
    agent = Agent()
    assert load_agents(validate({"agents": {"billing": {}}}), [agent]) == (agent,)


def test_deleting_the_file_removes_the_agent(load, tmp_path):
    assert [*load(a="a = Agent(name='a')", b="b = Agent(name='b')")] == ["a", "b"]
    (tmp_path / "team" / "a.py").unlink()
    assert [*load()] == ["b"]


def test_a_class_registers_unless_it_has_an_instance_or_a_subclass(load):
    agents = load(
        base="class Base(Agent): ...\nclass Shop(Agent): ...",
        echo="from base import *\nclass Echo(Base): ...\nshop = Shop(name='store')",
    )
    assert [*agents] == ["echo", "store"]


def test_an_agent_imported_by_a_neighbour_registers_once(load):
    agents = load(first="from second import two", second="two = Agent(name='two')")
    assert [*agents] == ["two"]


def test_a_file_may_share_its_name_with_a_standard_module(load):
    agents = load(calendar="import calendar\nagent = Agent(name=calendar.month_abbr[1])")
    assert [*agents] == ["Jan"]


def test_knowledge_starts_at_the_files_folder(load, tmp_path):
    (tmp_path / "team" / "notes").mkdir(parents=True)
    agents = load(ops="ops = Agent(name='ops', knowledge=['notes'])")
    assert agents["ops"].knowledge == [tmp_path / "team" / "notes"]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("a = Agent(name='x')\nb = Agent(name='X')", "'X' is taken by"),
        ("def broken(:", "SyntaxError"),
        ("\n1 / 0", "line 3: ZeroDivisionError"),
        ("raise SystemExit", "SystemExit"),
        ("a = Agent(paterns=[])", "no argument 'paterns'"),
        ("a = Agent(patterns=['(oops'])", "bad pattern '(oops'"),
        ("a = Agent(patterns=['(?<!no )way'])", "no look-around"),
        (r"a = Agent(patterns=['\bway'])", "became a backspace"),
        (r"a = Agent(patterns=[r'\büber'])", "only ASCII"),
        ("a = Agent(patterns='^restart')", "write patterns as a list"),
        ("a = Agent(claims={'complexty': 'high'})", "claims complexty"),
        ("a = Agent(tools=[len])", "put @tool on each"),
        ("a = Agent(mcp=['books'])", "add an [mcp.books] table"),
        ("a = Agent(knowledge=['notes'])", "no knowledge folder"),
    ],
)
def test_a_bad_file_stops_start_up_by_name(load, source, cause):
    with pytest.raises(ConfigError, match=rf"ops\.py.*{re.escape(cause)}"):
        load(ops=source)


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({}, "there is no agent"),
        ({"builtin_agents": ["simpel"]}, "no 'simpel'"),
        ({"agent_paths": ["gone"]}, "no folder"),
        ({"builtin_agents": ["simple"], "agents": {"simple": {}}}, "taken by builtin_agents"),
    ],
)
def test_a_bad_setting_stops_start_up(load, config, cause):
    with pytest.raises(ConfigError, match=cause):
        load(config)
