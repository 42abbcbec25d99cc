import asyncio
import html
import io
import json
import re
import stat
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from yarl import URL

from turnpost.cli.config_files import ConfigFiles
from turnpost.cli.interview import Interview
from turnpost.config import load
from turnpost.testing import Answer

CONFIG, DOTENV = Path("turnpost.toml"), Path(".env")


def flags(section, values):
    texts = {name: ",".join(v) if isinstance(v, list) else v for name, v in values.items()}
    return [f"--set={section}.{name}={text}" for name, text in texts.items()]


def text_of(path):
    return path.read_bytes().decode()


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def write(path, text):
    path.write_bytes(text.encode())


@pytest.mark.parametrize("provider", ["openai", "bedrock"])
async def test_flags_alone_give_a_working_config(turnpost, fakes, provider):
    sections = {name: fake.settings() for name, fake in fakes.items()}
    sections |= {"model": fakes["model"].settings(provider)}
    sections["github"] = fakes["github"].settings(app=True)
    arguments = [flag for section in sections.items() for flag in flags(*section)]
    result = await turnpost("init", "--name", 'Zoë "the bot"', "--set=server.port=81", *arguments)
    assert result.exit_code == 0, result.output
    assert "turnpost serve" in result.output

    loaded = load()
    assert (loaded.bot.name, loaded.server.port) == ('Zoë "the bot"', 81)
    assert 'allow = ["*"]' in text_of(CONFIG)
    assert mode_of(DOTENV) == 0o600
    for name, section in {**loaded.platforms, "model": loaded.model}.items():
        for setting, value in sections[name].items():
            if reveal := getattr(getattr(section, setting), "get_secret_value", None):
                assert reveal() == value.strip()
                assert reveal() not in text_of(CONFIG) + result.output

    before = text_of(CONFIG), text_of(DOTENV)
    assert (await turnpost("init", *arguments)).exit_code == 0
    assert (text_of(CONFIG), text_of(DOTENV)) == before


async def test_a_second_run_only_appends(turnpost, fakes):
    toml = '\ufeff[server]\r\nport = 81\r\n[model]\r\nname = ""  # later'
    write(CONFIG, toml)
    write(DOTENV, "OTHER=1")
    telegram = fakes["telegram"].settings(listening=True)
    result = await turnpost(
        "init",
        "--public-url=https://bot.example",
        *flags("model", fakes["model"].settings()),
        env={
            "TURNPOST_TELEGRAM__TOKEN": f'"{telegram["token"]}"',
            "TURNPOST_TELEGRAM__API_URL": telegram["api_url"],
        },
    )
    assert "pairing code" in result.output
    assert text_of(CONFIG).startswith(toml)
    assert text_of(DOTENV).startswith("OTHER=1\n")
    assert mode_of(DOTENV) == 0o600
    loaded = load()
    assert (loaded.model.name, loaded.server.public_url) == ("answer", "https://bot.example")
    assert loaded.platforms["telegram"].webhook_secret


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--name=other"], "bot.name is already set"),
        (["--platform=discord"], "init sets up"),
        (["--platform=telegram"], "give TURNPOST_TELEGRAM__TOKEN="),
        (["--set=github.allow=ana"], "github.allow: 'ana' is no repository"),
        (["--set=model.nam=x"], "did you mean name?"),
        (["--set=model.provider=bedrock"], "give --model"),
        (["--public-url=bot.example"], "server.public_url: write an address"),
    ],
)
async def test_bad_flags_are_explained_and_change_nothing(turnpost, arguments, message):
    write(CONFIG, toml := '[bot]\nname = "ours"\n')
    result = await turnpost("init", *arguments)
    assert result.exit_code == 1
    assert message in result.output + str(result.exception)
    assert text_of(CONFIG) == toml


async def test_a_refused_token_is_not_saved_but_the_rest_is(turnpost, fakes, platform):
    wrong = fakes[platform].settings() | {"token": "1:wrong-token"}
    result = await turnpost(
        "init", *flags(platform, wrong), *flags("model", fakes["model"].settings())
    )
    assert result.exit_code == 1
    assert f"{platform}.token" in result.output
    assert "wrong-token" not in result.output + text_of(DOTENV)
    assert (load().platforms, load().model.name) == ({}, "answer")


async def test_questions_are_asked_again_after_a_wrong_answer(fakes, monkeypatch, capsys):
    model, telegram = fakes["model"].settings(), fakes["telegram"].settings()
    monkeypatch.setenv("TURNPOST_TELEGRAM__API_URL", telegram["api_url"])
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    answers = ["teams", "Telegram", "opsbot", "", "1:wrong", "y", f" '{telegram['token']}' "]
    answers += ["answer", "", model["base_url"], model["api_key"]]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(answers) + "\n"))
    monkeypatch.setattr("getpass.getpass", input)
    monkeypatch.setattr("webbrowser.open", print)
    assert await Interview(ConfigFiles.beside(CONFIG), {}, interactive=True).run()
    assert "rejected the token" in capsys.readouterr().err
    assert (load().bot.name, load().model.name) == ("opsbot", "answer")
    assert load().platforms["telegram"].token.get_secret_value() == telegram["token"]


async def test_a_new_app_survives_a_later_failure(fakes, http, monkeypatch):
    github, links = fakes["github"], asyncio.Queue()
    monkeypatch.setattr("turnpost.cli.wizard.SectionWizard.open", lambda _, u: links.put_nowait(u))
    fakes["model"].will_say(Answer(status=401))
    answers = {
        "github": {"allow": "acme/*", "organization": "acme", "api_url": github.url},
        "model": fakes["model"].settings(),
    }
    interview = Interview(ConfigFiles.beside(CONFIG), answers, interactive=False)
    run = asyncio.create_task(interview.run())
    page = (await http.request("GET", await links.get())).body.decode()
    action, manifest = map(html.unescape, re.findall(r'(?:action|value)="([^"]*)"', page))
    assert "/organizations/acme/" in action
    back = URL(json.loads(manifest)["redirect_url"]) % {"code": "real", **URL(action).query}
    await http.request("GET", str(back))
    assert not await run
    key = load().platforms["github"].private_key.get_secret_value()
    assert key == github.settings(app=True)["private_key"].strip()


def test_a_new_secret_is_kept_beside_the_one_that_it_may_not_replace():
    write(DOTENV, "TURNPOST_SERVER__TOKEN=first\n")
    notes = list(ConfigFiles.beside(CONFIG).add("server", {"token": "sec\nond"}, ["token"]))
    assert load().server.token.get_secret_value() == "first"
    assert r"sec\nond" in text_of(DOTENV)
    assert "already set" in notes[-1]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text("a\\'\"$#{}=\n\t\x7f é😀", min_size=1).filter(str.strip))
def test_any_text_is_read_back_as_it_was_saved(text):
    for path in (CONFIG, DOTENV):
        path.unlink(missing_ok=True)
    files, values = ConfigFiles.beside(CONFIG), {"name": text, "description": text}
    list(files.add("bot", values, ["name"]))
    assert files.saved("bot") == values


def test_a_blank_variable_hides_nothing_that_the_file_has():
    CONFIG.write_text("[telegram]\ndeny = [9]\n")
    DOTENV.write_text("TURNPOST_TELEGRAM__DENY=\n")
    assert ConfigFiles.beside(CONFIG).saved("telegram") == {"deny": [9]}
