"""The steps of `turnpost init`. Each saves its section as soon as that is known to work."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import typer
from pydantic import TypeAdapter, ValidationError

from turnpost.cli.checks import try_model
from turnpost.cli.config_files import ConfigFiles
from turnpost.cli.wizard import SectionWizard
from turnpost.config import ConfigError, adapter_type, installed_platforms, shape, sources, validate
from turnpost.config.loading import describe, explain
from turnpost.config.settings import OPENAI_URL, BotSettings, ModelSettings, ServerSettings
from turnpost.contracts.capabilities import GuidesSetup
from turnpost.contracts.settings import Section
from turnpost.http import Http
from turnpost.logs import Explained
from turnpost.messages import Json
from turnpost.secrets import redact

_OWN: Mapping[str, type[Section]] = {
    "bot": BotSettings,
    "server": ServerSettings,
    "model": ModelSettings,
}

type Step = Callable[[SectionWizard, Http], Awaitable[Json]]
"""Returns the settings to save."""


class Interview:
    def __init__(self, files: ConfigFiles, flags: Mapping[str, Json], *, interactive: bool) -> None:
        """`flags` holds answers by section. A platform that it names is to be added."""
        self._files, self._flags, self._interactive = files, flags, interactive
        self._environment: Json = {}
        sources.override(self._environment, sources.environment(files.folder))
        self._typed = {section: self._check_flags(section) for section in flags}

    async def run(self) -> bool:
        """Returns whether every step worked."""
        if exists := self._files.config.exists():
            typer.echo(
                f"{self._files.config} exists. This adds what it lacks; to change a value, "
                "edit that file or .env."
            )
        platforms = self._platforms_to_add()
        steps: dict[str, Step] = {
            "bot": _flags_alone if exists else _name,
            "server": _public_url if platforms else _flags_alone,
        }
        for section, step in steps.items():
            if not await self._take(section, step):
                return False  # the platforms are told both
        steps = {name: _flags_alone for name in self._flags if name not in _OWN}
        steps |= {name: partial(_platform, name) for name in platforms}
        steps["model"] = _flags_alone if "name" in self._files.saved("model") else self._model
        return all([await self._take(section, step) for section, step in steps.items()])

    def to_pair(self) -> list[str]:
        """The platforms on which the config allows nobody."""
        return [
            name
            for name in installed_platforms()
            if self._is_on(name) and not {"allow", "admins"} & self._answers(name).keys()
        ]

    def _check_flags(self, section: str) -> Json:
        """Returns those that are lists and numbers, as the config file should hold them."""
        if section not in _OWN and section not in installed_platforms():
            raise ConfigError(
                f"{section}: init sets up {', '.join([*installed_platforms(), *_OWN])}; "
                "write anything else in the config file"
            )
        if not (flags := self._flags[section]):
            return {}
        # A platform's other flags may answer questions that are no settings.
        known = _settings_among(self._answers(section), section)
        values = flags if section in _OWN else {"token": ""} | known
        validate({section: values}, self._files.folder)
        typed = _lists_and_numbers(flags, section)
        for name, saved in self._files.saved(section).items():
            if name in flags and saved not in (flags[name].strip(), typed.get(name)):
                raise ConfigError(
                    f"{section}.{name} is already set, and init changes no value; "
                    f"edit {self._files.config} or {self._files.dotenv}"
                )
        return typed

    def _platforms_to_add(self) -> list[str]:
        absent = [name for name in sorted(installed_platforms()) if not self._is_on(name)]
        if named := [name for name in self._flags if name not in _OWN]:
            for name in named:
                if name not in absent:
                    typer.echo(f"{name} is already set up. `turnpost doctor` checks it.")
            return [name for name in named if name in absent]
        begun = [name for name in absent if self._environment.get(name, {}).get("token")]
        while self._interactive and absent:
            question = f"Platforms to add ({', '.join(absent)}), or none"
            answer = typer.prompt(question, " ".join(begun) or "none")
            chosen = [name for name in answer.lower().replace(",", " ").split() if name != "none"]
            if set(chosen) <= set(absent):
                return list(dict.fromkeys(chosen))
            typer.echo(f"Choose among {', '.join(absent)}.")
        return begun

    async def _take(self, section: str, step: Step) -> bool:
        while True:
            wizard, http = self._wizard(section), Http()
            try:
                self._save(wizard, await step(wizard, http))
                return True
            except ValidationError as error:
                problem = describe(explain(error, (section,)))
            except Explained as error:
                problem = redact(str(error))
            finally:
                await http.close()
            typer.secho(problem, fg="red", err=True)
            if not (self._interactive and typer.confirm(f"Try {section} again?", default=True)):
                return False

    def _wizard(self, section: str) -> SectionWizard:
        fields = _type_of(section).model_fields
        secrets = [name for name in fields if shape.is_secret(fields[name])]
        wizard = SectionWizard(section, self._answers(section), secrets, self._interactive)
        if section not in _OWN:
            told = validate({name: self._answers(name) for name in ("bot", "server")})
            wizard.bot_name, wizard.webhook_url = told.bot.name, told.server.webhook_url(section)
        return wizard

    def _save(self, wizard: SectionWizard, found: Json) -> None:
        section = wizard.section
        flags = self._flags.get(section, {})
        given = {name: wizard.given(name) for name in _settings_among(flags, section)}
        values = given | self._typed.get(section, {}) | found
        if found and section not in _OWN and "allow" not in wizard.answers:
            values.setdefault("allow", [])
        for note in self._files.add(section, values, wizard.secrets):
            wizard.say(note)
        if unused := flags.keys() - wizard.consulted:
            wizard.say(f"Left out, since {section} has no such setting: {', '.join(unused)}")

    async def _model(self, wizard: SectionWizard, http: Http) -> Json:
        question = "The id of the model that answers, or nothing to add one later"
        if not (name := wizard.ask("name", question, default="")):
            if self._flags.get("model"):
                raise ConfigError("model.name: missing; give --model ID")
            wizard.say("Until there is a model, the bot answers from its manual.")
            return {}
        question = "Provider: openai for any server of that protocol, or bedrock"
        provider = wizard.ask("provider", question, default="openai").lower()
        found = {"provider": provider, "name": name}
        validate({"model": found})
        if provider == "bedrock":
            found["region"] = wizard.ask("region", "AWS region, if not your usual", default="")
            found["base_url"] = wizard.given("base_url")
            question = "A Bedrock API key, or nothing to use your AWS credentials"
        else:
            found["base_url"] = wizard.ask("base_url", "The server's address", default=OPENAI_URL)
            question = "The API key, or nothing if the server needs none"
        found["api_key"] = wizard.ask("api_key", question, default="")
        found = {setting: value for setting, value in found.items() if value}
        await try_model(validate({"model": wizard.answers | found}).model, "model", name, http)
        wizard.say(f"{name} answers.")
        return found

    def _answers(self, section: str) -> Json:
        if not isinstance(variables := self._environment.get(section, {}), dict):
            raise ConfigError(f"{sources.variable_for(section)}: add __ and a setting's name")
        set_here = {name: value for name, value in variables.items() if value}
        return self._files.saved(section) | set_here | self._flags.get(section, {})

    def _is_on(self, platform: str) -> bool:
        if platform in self._files.tables():
            with suppress(ConfigError):
                saved = {platform: self._files.saved(platform)}
                return bool(validate(saved, self._files.folder).platforms)
        return False


async def _flags_alone(wizard: SectionWizard, http: Http) -> Json:
    return {}


async def _name(wizard: SectionWizard, http: Http) -> Json:
    name = wizard.ask("name", "The bot's name", default=BotSettings().name)
    return {"name": BotSettings(name=name).name}


async def _public_url(wizard: SectionWizard, http: Http) -> Json:
    question = "The https:// address at which the internet reaches this server, or nothing"
    url = wizard.ask("public_url", question, default="")
    return {"public_url": ServerSettings(public_url=url).public_url} if url else {}


async def _platform(name: str, wizard: SectionWizard, http: Http) -> Json:
    wizard.say(f"\nSetting up {name}.")
    if isinstance(adapter := adapter_type(name), GuidesSetup):
        return await adapter.set_up(wizard, http)
    return {"token": wizard.ask("token", f"The bot's token on {name}")}


def _type_of(section: str) -> type[Section]:
    return _OWN.get(section) or adapter_type(section).settings_type


def _settings_among(values: Json, section: str) -> Json:
    return {name: values[name] for name in values if name in _type_of(section).model_fields}


def _lists_and_numbers(flags: Json, section: str) -> Json:
    typed = {}
    for name, text in _settings_among(flags, section).items():
        annotation: Any = _type_of(section).model_fields[name].annotation
        kind: TypeAdapter[object] = TypeAdapter(annotation, config=Section.model_config)
        if not isinstance(value := kind.dump_python(kind.validate_python(text), mode="json"), str):
            typed[name] = value
    return typed
