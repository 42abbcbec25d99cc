import os

import pytest

from turnpost.config import ConfigError, load

TOML = '[bot]\nname = "Zoë"\n[telegram]\nallow = [12, "-34"]\n'
DOTENV = "# secrets\nTURNPOST_TELEGRAM__TOKEN=1:token-of-ours\n"


def test_the_environment_overrides_dotenv_which_overrides_the_file(configured):
    bot = configured(
        '[bot]\nname = "file"\ndescription = "file"\nhistory_messages = 1',
        "TURNPOST_BOT__NAME=dotenv\nTURNPOST_BOT__DESCRIPTION=dotenv",
        TURNPOST_BOT__NAME="environment",
    ).bot
    assert (bot.name, bot.description, bot.history_messages) == ("environment", "dotenv", 1)


def test_a_blank_variable_counts_as_unset(configured):
    settings = configured(
        '[model]\nbase_url = "http://127.0.0.1:1"\n[telegram]\ndeny = [9]\n[server]\ntoken = "t"',
        f"{DOTENV}TURNPOST_MODEL__BASE_URL=\nTURNPOST_MODEL__FALLBACK__API_KEY=",
        TURNPOST_SERVER__HOST="",
        TURNPOST_SERVER__TOKEN="",
        TURNPOST_TELEGRAM__DENY=" ",
    )
    assert (settings.server.host, settings.model.url) == ("127.0.0.1", "http://127.0.0.1:1")
    assert settings.server.token
    assert (settings.platforms["telegram"].deny, settings.model.fallback) == (("9",), None)


def test_only_the_default_file_may_be_absent(configured, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load().server.port == 8080
    with pytest.raises(ConfigError, match=r"cannot read other\.toml"):
        load("other.toml")


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text,
        lambda text: text.rstrip(),
        lambda text: "\n\t" + text.replace("\n", "  \n\n\t"),
    ],
    ids=["crlf", "cr", "bom", "no last line end", "padded"],
)
def test_files_as_editors_save_them(configured, save):
    settings = configured(save(TOML), save(DOTENV))
    telegram = settings.platforms["telegram"]
    assert (settings.bot.name, telegram.allow) == ("Zoë", ("12", "-34"))
    assert telegram.token.get_secret_value() == "1:token-of-ours"


@pytest.mark.parametrize(
    ("toml", "dotenv", "message"),
    [
        (TOML.encode("cp1252"), "", "toml, line 2: this is not UTF-8"),
        ("", DOTENV.encode("utf-16"), "env, line 1: this is not UTF-8"),
        ("", DOTENV.encode("utf-16-le"), "env, line 1: write NAME=value"),
        ("[bot]\nname = “x”", "", "line 2, column 8: .*straight quotes"),
        ('agent_paths = ["C:\\Users"]', "", "line 1.*single quotes"),
        ("[bot]\nname =\xa0'x'", "", "line 2.*invisible character U.00A0"),
        ("[bot]\n[bot]", "", "line 2.*once"),
        ("a = " + "[" * 5000, "", "toml"),
        ("", "A=1\n\nTURNPOST_SLACK__TOKEN: xoxb-secret", "line 3: write NAME=value"),
        ("", 'TURNPOST_SLACK__TOKEN="xoxb-secret', "line 1: .*close any quote"),
        ("", "\u200bTURNPOST_SLACK__TOKEN=xoxb-secret", "line 1"),
    ],
    ids=range(11),
)
def test_a_file_that_cannot_be_read_is_named_with_its_line(configured, toml, dotenv, message):
    with pytest.raises(ConfigError, match=message) as error:
        configured(toml, dotenv)
    assert "xoxb-secret" not in str(error.value)


@pytest.mark.parametrize(
    "written", ["xoxb-1", " xoxb-1\n", '"xoxb-1"', "' xoxb-1 '", "“xoxb-1”", "`xoxb-1`"]
)
def test_a_pasted_token_loses_what_surrounds_it(configured, written):
    slack = configured(TURNPOST_SLACK__TOKEN=written).platforms["slack"]
    assert slack.token.get_secret_value() == "xoxb-1"


def test_lists_from_variables(configured):
    settings = configured(
        TURNPOST_BUILTIN_AGENTS="simple, info,",
        TURNPOST_AGENTS__A__EXAMPLES='["one, two", "three"]',
        TURNPOST_AGENTS__A__PATTERNS=r"[a-z]{1,3}",
        TURNPOST_AGENTS__B__PATTERNS='["a,b", "c"]',
    )
    assert settings.builtin_agents == ("simple", "info")
    assert settings.agents["a"].examples == ("one, two", "three")
    assert [agent.patterns for agent in settings.agents.values()] == [("[a-z]{1,3}",), ("a,b", "c")]


def test_variables_find_tables_and_headers_however_they_are_spelled(configured):
    server = configured(
        '[mcp.My-Books]\nurl = "http://127.0.0.1:1"',
        TURNPOST_MCP__MY_BOOKS__HEADERS__X_API_KEY="k",
        TURNPOST_MCP__MY_BOOKS__ENV__BOOKS_DIR='["a"]',
    ).mcp["My-Books"]
    assert list(server.headers) == ["x-api-key"]
    assert server.env["BOOKS_DIR"].get_secret_value() == '["a"]'


def test_dotenv_fills_in_references_and_passes_other_variables_on(configured):
    bot = configured(
        dotenv="OUR_TEAM=ops\nTURNPOST_BOT__NAME=${OUR_TEAM}-bot\n"
        "export TURNPOST_BOT__DESCRIPTION='${OUR_TEAM}'"
    ).bot
    assert (bot.name, bot.description) == ("ops-bot", "${OUR_TEAM}")
    assert os.environ["OUR_TEAM"] == "ops"


@pytest.mark.parametrize("service", ["TURNPOST", "TURNPOST_DB", "TURNPOST_SERVER"])
def test_the_variables_of_a_kubernetes_service_are_no_settings(configured, service):
    links = {
        "SERVICE_HOST": "10.0.0.1",
        "SERVICE_PORT": "80",
        "SERVICE_PORT_HTTP": "80",
        "PORT": "tcp://10.0.0.1:80",
        "PORT_80_TCP": "tcp://10.0.0.1:80",
        "PORT_80_TCP_PROTO": "tcp",
        "PORT_80_TCP_PORT": "80",
        "PORT_80_TCP_ADDR": "10.0.0.1",
    }
    assert configured(**{f"{service}_{name}": links[name] for name in links}).server.port == 8080
