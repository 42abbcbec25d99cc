"""The manual's snippets run, its settings and commands exist, and its links lead somewhere."""

import asyncio
import json
import re
import shlex
import tomllib
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from markdown_it import MarkdownIt
from network import Network
from typer.main import get_command

import turnpost
from turnpost import cli
from turnpost.config import validate
from turnpost.testing import FakeModel

ROOT = Path(__file__).parents[2]
PAGES = {
    page.relative_to(ROOT).as_posix(): MarkdownIt()
    .enable("table")
    .parse(page.read_text(encoding="utf-8"))
    for pattern in ("README.md", "docs/*.md", "examples/**/README.md")
    for page in sorted(ROOT.glob(pattern))
}


def snippets(page, language):
    return [t.content for t in PAGES[page] if t.type == "fence" and t.info == language]


def pages_with(language):
    return [page for page in PAGES if snippets(page, language)]


def inline(page, *kinds):
    return [child for token in PAGES[page] for child in token.children or () if child.type in kinds]


@pytest.mark.parametrize("page", pages_with("python"))
async def test_python_runs(page, harness, tmp_path, monkeypatch):
    """A page's snippets share their names. Its tests are run, and its agents asked a question."""
    served, names = [], {"__name__": "snippet"}
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(turnpost, "serve", lambda *agents, **how: served.append((agents, how)))
    (tmp_path / "runbooks").mkdir()
    async with FakeModel() as model, Network(monkeypatch, tmp_path) as network:
        network.use_proxy()  # it lets no snippet through to a provider's or platform's address
        for setting, value in model.settings().items():
            monkeypatch.setenv(f"TURNPOST_MODEL__{setting.upper()}", value)
        for snippet in snippets(page, "python"):
            await asyncio.to_thread(exec, compile(snippet, page, "exec"), names)
    assert not network.tunnels

    for name, value in names.items():
        if name.startswith("test_"):
            await value(harness)
        elif isinstance(value, turnpost.Agent):
            served.append(([value], {}))
    for agents, how in served:
        async with harness(*agents, channel_router=how.get("channel_router")) as bot:
            bot.model.will_say("Here it is.")
            assert "Here it is." in await bot.ask("ready?", bot.platform.conversation(shared=True))


@pytest.mark.parametrize("page", [page for page in pages_with("toml") if "mattermost" not in page])
def test_toml_is_valid_settings(page):
    for snippet in snippets(page, "toml"):
        if "project" not in (tree := tomllib.loads(snippet)):  # else it is a pyproject.toml
            validate(tree)


@pytest.mark.parametrize("page", pages_with("json"))
def test_json_parses(page):
    assert all(map(json.loads, snippets(page, "json")))


@pytest.mark.parametrize("page", PAGES)
def test_commands_and_options_exist(page):
    lines = "\n".join([*snippets(page, "sh"), *(c.content for c in inline(page, "code_inline"))])
    for line in re.findall(r"(?m)(?:^|bin/|[|&] )turnpost ([a-z][^|<>;&\n]*)", lines):
        command, words = get_command(cli.app), shlex.split(line.rstrip("\\"), comments=True)
        while words and hasattr(command, "commands") and not words[0].startswith("-"):
            assert words[0] in command.commands, f"turnpost {line}"
            command = command.commands[words.pop(0)]
        known = {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
        options = {word.partition("=")[0] for word in words if word.startswith("--")}
        assert options <= known | {"--help"}, f"turnpost {line}"


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    broken = []
    for link in inline(page, "link_open", "image"):
        url = urlsplit(link.attrs.get("href") or link.attrs["src"])
        target = ((ROOT / page).parent / url.path).resolve() if url.path else ROOT / page
        if not url.scheme and not (target.exists() and url.fragment in anchors(target)):
            broken.append(url.geturl())
    assert not broken


def anchors(file):
    tokens = PAGES.get(file.relative_to(ROOT).as_posix(), [])
    headings = [tokens[at + 1].content for at, t in enumerate(tokens) if t.type == "heading_open"]
    return {"", *(re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings)}


def test_the_readme_lists_every_page():
    linked = {link.attrs["href"] for link in inline("README.md", "link_open")}
    assert {page for page in PAGES if page.startswith("docs/")} <= linked
