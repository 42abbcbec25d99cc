import pytest

from turnpost.agents import hitl, info, planner, researcher, reviewer, simple
from turnpost.routing.addressing import bot_names
from turnpost.routing.patterns import Patterns

AGENTS = [module.agent for module in (hitl, info, planner, researcher, reviewer, simple)]
PATTERNS = Patterns(AGENTS)

MESSAGES = {
    "simple": ["Hello there!", "thanks turnbot"],
    "info": ["help", "hi, who are you?", "how do I install turnpost?"],
    "hitl": [
        "Yes.",
        "no thanks",
        "yes, do it",
        "please delete all the old backups",
        "hey, can you drop the users table?",
        "delete all users who have not logged in",
        "drop the users table and recreate it",
    ],
    "researcher": ["research how Raft elects a leader", "summarize https://example.com/post"],
    "planner": ["help me plan the launch", "write a migration plan for billing"],
    "reviewer": [
        "@turnbot hi turnbot please summary this PR",
        "review",
        "could you take a look at PR #12",
        "thoughts?\n```\n@@ -1 +1 @@\n-a\n+b\n```",
    ],
    None: [
        "hi, how do I delete a git branch?",
        "help me write a poem",
        "delete the second paragraph",
        "drop table syntax in MySQL?",
        "no idea why this fails",
        "yes or no: is Pluto a planet",
        "привет, это no",
        "research shows that naps help, right?",
        "plan B failed",
        "how do I review a PR?",
        "explain the diff between let and const",
        "who are you voting for?",
    ],
}


@pytest.mark.parametrize(
    ("text", "name"), [(text, name) for name, texts in MESSAGES.items() for text in texts]
)
def test_a_keyword_alone_takes_no_request(text, name):
    matched = PATTERNS.best(bot_names("turnbot").removed(text), AGENTS)
    assert [agent.name for agent in matched] == ([name] if name else [])


@pytest.mark.parametrize("agent", AGENTS, ids=repr)
def test_no_pattern_takes_the_examples_of_another_agent(agent):
    takers = {taker for example in agent.examples for taker in PATTERNS.best(example, AGENTS)}
    assert takers <= {agent}
