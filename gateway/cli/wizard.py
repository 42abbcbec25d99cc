"""Puts one section's questions to the person who runs `turnpost init`."""

import os
import sys
import webbrowser
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field

import typer

from turnpost.config import ConfigError
from turnpost.config.pasted import secret_from
from turnpost.config.sources import variable_for
from turnpost.messages import Json
from turnpost.secrets import protect


@dataclass(slots=True)
class SectionWizard:
    section: str
    answers: Json
    """From flags, the environment and the files."""
    secrets: Collection[str]
    interactive: bool
    bot_name: str = ""
    webhook_url: str = ""
    consulted: set[str] = field(default_factory=set)

    def say(self, text: str) -> None:
        typer.echo(text)

    def given(self, setting: str) -> str:
        self.consulted.add(setting)
        value = self.answers.get(setting, "")
        items = value if isinstance(value, list) else [value]
        return self._clean(setting, ",".join(map(str, items)))

    def ask(self, setting: str, question: str, *, default: str | None = None) -> str:
        if answer := self.given(setting):
            return answer
        secret = setting in self.secrets
        if self.interactive:
            prompt = f"{question} (not shown)" if secret else question
            answer = typer.prompt(prompt, default, hide_input=secret, show_default=bool(default))
            return self._clean(setting, answer)
        if default is None:
            name = f"{self.section}.{setting}"
            how = variable_for(self.section, setting) if secret else f"--set {name}"
            raise ConfigError(f"{name}: missing; give {how}=… ({question})")
        return default

    def open(self, url: str) -> None:
        typer.echo(f"  {url}")
        # Without a desktop, a text browser would take over the terminal.
        desktop = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
        if self.interactive and desktop:
            with suppress(webbrowser.Error):
                webbrowser.open(url)

    def _clean(self, setting: str, answer: str) -> str:
        if setting not in self.secrets:
            return answer.strip()
        try:
            secret = secret_from(answer, (self.section, setting))
        except ValueError as error:
            raise ConfigError(f"{self.section}.{setting}: {error}") from None
        protect(secret)
        return secret
