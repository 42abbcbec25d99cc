"""Clients for the OpenAI chat protocol and for Bedrock's Converse."""

from turnpost.models.blocking import BedrockLLM, OpenAILLM
from turnpost.models.retries import connect

__all__ = ["BedrockLLM", "OpenAILLM", "connect"]
