"""What both protocols do alike."""

import msgspec

from turnpost.contracts.model import Prompt, Said
from turnpost.messages import Json

# Some models take only conversations that open and close with the user.
OPENING = "(The conversation starts here.)"
CLOSING = "(Continue.)"

_CHARACTERS_PER_TOKEN = 4
_TOKENS_PER_FILE = 1500


def result_text(result: Said) -> str:
    """Few models take a flag for a failed call, and Bedrock takes no blank text."""
    text = result.text if result.text.strip() else "(no output)"
    return f"Error: {text}" if result.is_error else text


def parse_arguments(written: str) -> Json | str:
    try:
        return msgspec.json.decode(written.strip() or "{}", type=dict)
    except ValueError, RecursionError:
        return written


def estimate_input(prompt: Prompt) -> int:
    """For servers that report no usage, so that token limits still hold."""
    described = len(prompt.system) + len(msgspec.json.encode(prompt.tools))
    return described // _CHARACTERS_PER_TOKEN + sum(map(estimate_tokens, prompt.messages))


def estimate_tokens(said: Said) -> int:
    size = len(said.text) + len(msgspec.json.encode(said.tool_calls))
    return size // _CHARACTERS_PER_TOKEN + 1 + len(said.files) * _TOKENS_PER_FILE
