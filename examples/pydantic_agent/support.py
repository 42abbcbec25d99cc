"""A Pydantic AI agent behind turnpost, which gives it the history and the credentials."""

import pydantic_ai
from pydantic_ai.messages import ModelRequest, ModelResponse, TextPart
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from turnpost import Agent, Context

shop_assistant = pydantic_ai.Agent(instructions="You answer our customers. Write Markdown.")


# turnpost cannot see another framework's tools, so keep them to what is safe to run twice.
@shop_assistant.tool_plain
def delivery_days(country: str) -> int:
    """How many days a parcel takes to a country, given as its two-letter code."""
    return 2 if country == "DE" else 5


class Support(Agent):
    description = "Answers questions about orders and delivery"

    async def run(self, context: Context) -> str:
        config = context.platform_config
        provider = OpenAIProvider(base_url=config.model_url, api_key=config.model_key)
        history = [
            ModelRequest.user_text_prompt(message.text)
            if message.role == "user"
            else ModelResponse([TextPart(message.text)])
            for message in context.history
        ]
        async with OpenAIChatModel(config.model_name, provider=provider) as model:
            result = await shop_assistant.run(
                context.event.text, model=model, message_history=history
            )
        return result.output
