from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from turnpost.config import ConfigError, Settings, adapter_type, shape, validate

SECRET = "s3cr3t-0123456789"


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        (f'[slack]\ntokn = "{SECRET}"', "slack.tokn: unknown setting; did you mean token?"),
        (f'[slak]\ntoken = "{SECRET}"', "slak: unknown setting; did you mean slack?"),
        ("[agents.a]\nexample = []", "agents.a.example: unknown setting; did you mean examples?"),
        ("[model.fallback]\nnam = 1", "model.fallback.nam: unknown setting; did you mean name?"),
        ("[delivery]\nzzz = 1", "delivery.zzz: unknown setting; remove it, or use one of pace"),
        ("port = 1", "port: unknown setting; did you mean server.port?"),
        ('[bot]\ndatabase_url = ""', "move it above the first [section]"),
        ("[platforms.x]\ny = 1", "platforms: unknown setting"),
        (f'model = "{SECRET}"', "model: this is a section; write [model]"),
        (f'[server]\nport = "{SECRET}"', "server.port: write a whole number"),
        ("[server]\nport = 70000", "server.port: it should be less than or equal to 65535"),
        (f'[model]\nprovider = "{SECRET}"', "model.provider: it should be 'openai' or 'bedrock'"),
        (f'[model]\nbase_url = "{SECRET}"', "model.base_url: write an address"),
        (f'[model]\napi_key = "Bearer {SECRET}"', "model.api_key: it holds a space"),
        (f'[github]\ntoken = "{SECRET}\\u200b"', "github.token: it holds a space or another"),
        ('[slack]\ntoken = "${SLACK_TOKEN}"', "not filled in; set TURNPOST_SLACK__TOKEN"),
        (f'[slack]\nsigning_secret = "{SECRET}"', "slack.token: missing, though slack.signing_"),
        ('[github]\ndeny = "ana ben"', "github.deny: an entry holds a space"),
        ('[github]\ndeny = ["ana,ben"]', "github.deny: an entry holds a space, a comma"),
        ('[slack]\ndeny = ["@eve"]', "slack.deny: write ids one by one"),
        ('[slack]\ndeny = "[U1, U2]"', "slack.deny: write a list"),
        ('[delivery]\npace = "often"', "delivery.pace: write true or false"),
        ('[schedules.a]\ncron = "* * * * *"', "schedules.a.prompt: missing; add it"),
        ('[schedules.a]\ntimezone = "Berlin"', "schedules.a.timezone: write the name of a time"),
        ('[schedules.a]\ncron = "0 9 * * * MON"', "schedules.a.cron: Wrong number of fields"),
        ('[server]\ntoken = "$CONSOLE_TOKEN"', "server.token: it names a variable"),
        ('[server]\nhost = ""', "server.host: it is empty"),
        ('[mcp.a.headers]\nAuthorization = "Bearer ${T}"', "Authorization names a variable"),
        ('[approvals]\napprovers = ["slack:U1, slack:U2"]', "approvers: it holds a space"),
        ("[agent.billing]", "agent: unknown setting; did you mean agents?"),
        ("[[agents]]", "agents: write [agents.NAME]"),
        ("[mcp.a]", "mcp.a: set either command or url"),
    ],
)
def test_a_mistake_is_named_with_its_fix_and_without_its_value(configured, toml, message):
    with pytest.raises(ConfigError) as error:
        configured(toml)
    assert message in str(error.value)
    assert SECRET not in str(error.value)


@pytest.mark.parametrize(
    ("variable", "message"),
    [
        ("TURNPOST_SLACK_TOKEN", "did you mean TURNPOST_SLACK__TOKEN?"),
        ("TURNPOST_PORT", "did you mean TURNPOST_SERVER__PORT?"),
        ("TURNPOST_SERVER__PORT", "in digits alone (from TURNPOST_SERVER__PORT)"),
        ("TURNPOST_DATABASE_URL__X", "database_url is a setting, not a section"),
    ],
)
def test_a_wrong_variable_is_named(configured, variable, message):
    with pytest.raises(ConfigError) as error:
        configured('database_url = "sqlite:///a.db"', **{variable: SECRET})
    assert message in str(error.value)
    assert SECRET not in str(error.value)


def test_all_mistakes_are_reported_together(configured):
    with pytest.raises(ConfigError) as error:
        configured('[bot]\nname = ""\n[slack]\nalow = []\n[github]\npermission = "all"')
    names = {line.partition(":")[0] for line in str(error.value).splitlines()}
    assert names == {"bot.name", "slack.alow", "github.permission"}


def test_an_empty_token_keeps_a_platform_off(configured):
    toml = f'[slack]\ntoken = "xoxb-1"\nsigning_secret = "{SECRET}"'
    assert configured(toml, TURNPOST_SLACK__TOKEN="").platforms == {}


PLACES = [place for place, _ in shape.fields(Settings)] + [
    place
    for name in ("github", "slack", "telegram")
    for place, _ in shape.fields(adapter_type(name).settings_type, (name,))
]
VALUES = st.recursive(
    st.text(max_size=12) | st.integers() | st.floats() | st.booleans() | st.dates(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=5), inner),
    max_leaves=3,
)


@given(st.sampled_from(PLACES), st.integers(1, 3), VALUES)
def test_any_value_anywhere_is_taken_or_explained(place, depth, value):
    for name in reversed(place[:depth]):
        value = {name: value}
    with suppress(ConfigError):
        assert isinstance(validate(value), Settings)
