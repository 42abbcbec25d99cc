"""The model as one turn sees it: counted, and refused once a daily limit is reached."""

import time
from dataclasses import dataclass

from msgspec.structs import replace

from turnpost.config.settings import LimitsSettings
from turnpost.contracts.model import Completion, Model, ModelError, OnText, Prompt
from turnpost.logs import Explained
from turnpost.store.meters import DAY
from turnpost.store.rows import TurnRow
from turnpost.store.steps import Turn

MOST_MODEL_CALLS = 100


class OverLimit(Explained):
    def __init__(self, whose: str, limit: int) -> None:
        hours, minutes = divmod(int(DAY - time.time() % DAY + 59) // 60, 60)
        super().__init__(
            f"{whose} daily limit of {limit:,} tokens is used up. It lifts at 00:00 UTC, "
            f"in {hours} h {minutes} min."
        )


@dataclass(slots=True)
class Budget:
    model: Model
    limits: LimitsSettings
    turn: Turn
    record: TurnRow
    calls: int = 0

    @property
    def spent(self) -> int:
        return self.record.input_tokens + self.record.output_tokens

    async def complete(self, prompt: Prompt, on_text: OnText | None = None) -> Completion:
        spent = self.spent
        if self.turn.usage.tokens + spent >= self.limits.tokens_per_day:
            raise OverLimit("Your", self.limits.tokens_per_day)
        if self.turn.total_usage.tokens + spent >= self.limits.total_tokens_per_day:
            raise OverLimit("This bot's", self.limits.total_tokens_per_day)
        self.calls += 1
        if self.calls > MOST_MODEL_CALLS:
            raise ModelError(f"a turn may call the model {MOST_MODEL_CALLS} times at most")
        completion = await self.model.complete(prompt, on_text)
        self.record.input_tokens += completion.input_tokens
        self.record.output_tokens += completion.output_tokens
        return completion


@dataclass(frozen=True, slots=True)
class NamedModel:
    """Asks for an agent's own model, unless the prompt names one."""

    model: Model
    name: str

    async def complete(self, prompt: Prompt, on_text: OnText | None = None) -> Completion:
        return await self.model.complete(replace(prompt, model=prompt.model or self.name), on_text)
