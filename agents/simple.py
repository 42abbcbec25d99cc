"""The general assistant, which takes whatever no other agent does."""

from turnpost.agents._phrases import GREETING, THANKS, alone
from turnpost.contracts.agent import Agent

agent = Agent(
    name="simple",
    description="Answers everyday questions, explains, writes, translates and helps with code",
    priority=10,
    system_prompt=(
        "You are a helpful assistant in a team's chat. Lead with the answer and keep it as short "
        "as the question allows. Say so when you do not know. You cannot act on other systems, so "
        "never claim that you did."
    ),
    patterns=(alone(f"{GREETING}|{THANKS}"),),
    examples=(
        "good morning, how are you?",
        "thanks, that worked",
        "what is the capital of Australia?",
        "how do I delete a git branch?",
        "what does DROP TABLE do?",
        "explain the difference between TCP and UDP",
        "help me write a poem about autumn",
        "draft a polite email declining the meeting",
        "translate this sentence into Spanish",
        "write a Python function that reverses a string",
        "why am I getting a KeyError here?",
        "what is 15% of 240?",
        "make this paragraph shorter and friendlier",
        "remove the duplicates from this list",
        "tell me a joke",
        "what is a PR, and how do I open one?",
        "can you give me an example of that?",
        "how do pull requests and code reviews work in general?",
        "summarise this text in two sentences",
        "how do I build a Discord or Slack app in JavaScript?",
    ),
)
