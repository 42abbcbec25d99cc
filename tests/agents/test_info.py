import pytest

from turnpost.agents import info, simple


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hi turnbot!", "Hello! I am turnbot."),
        ("thank you", "You're welcome."),
        ("who made you?", "Run by the platform team."),
        ("hello, what can you do?", "- `simple`: Answers everyday questions"),
        ("which files count as knowledge?", "Source: `knowledge.md › Knowledge"),
        ("xylophone quagga", "I found nothing about that"),
    ],
)
async def test_it_answers_without_a_model(script, text, expected):
    reply = await script.run(info.agent, text, model_name="", agents=[info.agent, simple.agent])
    assert expected in reply
    assert "turnpost init" in reply
    assert not script.asked


async def test_a_model_is_given_the_owner_the_agents_and_the_manual(script):
    script.answers = ["Markdown files."]
    reply = await script.run(info.agent, "which files count as knowledge?", agents=[simple.agent])
    [asked] = script.asked
    assert reply == "Markdown files."
    assert "Run by the platform team." in asked.system
    assert "`simple`" in asked.system
    assert asked.data[0].label.startswith("knowledge.md")
