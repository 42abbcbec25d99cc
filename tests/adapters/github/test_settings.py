import pytest

from turnpost.adapters.github import GitHubSettings
from turnpost.config import ConfigError
from turnpost.config.loading import validate
from turnpost.testing.github_app import private_key


@pytest.mark.parametrize(
    ("person", "repository", "allowed"),
    [
        ("ana", "acme/shop", True),
        ("ana", "acmeworks/shop", False),
        ("ana", "other/site", True),
        ("ana", "other/shop", False),
        ("acme", "other/shop", False),
        ("root", "other/shop", True),
        ("eve", "acme/shop", False),
        ("ana", "acme/vault", False),
    ],
)
def test_lists_ignore_case_and_take_whole_owners(person, repository, allowed):
    settings = GitHubSettings(
        allow=["Acme/*", "Other/Site"], deny=["@Eve", "acme/Vault"], admins=["Root"]
    )
    assert (
        settings.allows(person, repository) and not settings.denies(person, repository)
    ) == allowed


def test_the_key_may_be_text_one_line_or_a_file(tmp_path):
    pem = private_key().strip()
    (tmp_path / "app.pem").write_text(pem, newline="\r\n")
    for key in (pem, pem.replace("\n", "\\n"), "app.pem"):
        settings = validate({"github": {"app_id": 41, "private_key": key}}, tmp_path)
        assert settings.platforms["github"].private_key.get_secret_value() == pem


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"allow": ["ana"]}, "github.allow: 'ana' is no repository"),
        ({"app_id": 41}, "needs both app_id and private_key"),
        ({"app_id": 41, "private_key": "lost.pem"}, "github.private_key: neither"),
        ({"app_id": 41, "private_key": __file__}, "holds no private key"),
        ({"app_id": 41, "private_key": private_key(), "token": "t"}, "either token"),
        ({"api_url": "https://github.com"}, "the API is at https://api.github.com"),
    ],
)
def test_a_wrong_setting_is_named(section, message):
    with pytest.raises(ConfigError, match=message):
        validate({"github": section})


@pytest.mark.parametrize(
    ("api", "site"),
    [
        ("https://api.github.com/", "https://github.com"),
        ("https://api.acme.ghe.com", "https://acme.ghe.com"),
        ("https://api.acme.example/api/v3/", "https://api.acme.example"),
    ],
)
def test_the_site_follows_from_the_api(api, site):
    assert GitHubSettings(api_url=api).web_url == site
