"""What the gate decides with no model. The conversations are model-labelled."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from turnpost.contracts.model import NoModel
from turnpost.routing import SlackResponseRouter

ADVISED = """[ana]: @turnbot the export job is stuck
[turnbot]: Restart the worker, then clear the lock file in /var/run."""
ASKED = """[ana]: @turnbot book me a room
[turnbot]: For which day?"""
BUSY = f"""[cy]: has the new logo been approved
{ADVISED}
[dee]: @cy not yet, legal is looking at it"""
JOINED = f"""{ADVISED}
[bo]: @ana I think that is my migration holding the lock"""
MOVED_ON = f"""{ADVISED}
[ana]: @bo did you change the export job?
[bo]: yes, on Monday"""
UNNAMED = """[bo]: morning
[ana]: how do I freeze a row in the spreadsheet
[turnbot]: Open View, then Freeze."""
PEOPLE = """[ana]: the export job is stuck
[bo]: looking"""


class Unconfigured:
    def complete(self, prompt):
        raise NoModel


def responds(transcript):
    gate = SlackResponseRouter(Unconfigured(), "turnbot")
    return gate.should_agent_respond(transcript)["should_respond"]


@pytest.mark.parametrize(
    ("before", "last"),
    [
        (PEOPLE, "[ana]: @TurnBot any ideas?"),
        (PEOPLE, "[ana]: turnbot, any ideas?"),
        (PEOPLE, "[ana]: hey turnbot can you look"),
        (PEOPLE, "[ana]: what do you think, turnbot?"),
        (PEOPLE, "[ana]: @bo let's ask @turnbot"),
        (PEOPLE, "[ana]: good morning turnbot! what is on the checklist"),
        (PEOPLE, "[ana]: I thought 90. Turnbot - which is it?"),
        (PEOPLE, "[ana]: turnbot, draft a goodbye message for Sam"),
        (ADVISED, "[ana]: perfect, add a line saying thanks to Maria"),
        (ADVISED, "[ana]: gracias pero sigue igual"),
        (ADVISED, "[ana]: add a reminder to check it"),
        (ADVISED, "[ana]: Awesome can you show it in Go?"),
        ("[ana]: @turnbot is it slow\n[turnbot]: Yes. Want an index?", "[ana]: sure, thanks"),
        (ADVISED, "[ana]: 谢谢，但是还是不行"),
        (ADVISED, "[ana]: good catch, fix it"),
        (ADVISED, "[ana]: that didn't work"),
        (ADVISED, "[ana]: still stuck"),
        (ADVISED, "[ana]: thanks, but now it says permission denied"),
        (ADVISED, "[ana]: thanks! and how do I stop it happening again?"),
        (ADVISED, "[ana]: which worker"),
        (ADVISED, "[ana]: there is no lock file there"),
        (ADVISED, "[ana]: ```\nTraceback: lock held by 4411\n```"),
        (ADVISED, "[ana]: ok done, what next"),
        (ADVISED, "[ana]: I don't have shell access"),
        (ADVISED, "[ana]: ???"),
        (ADVISED, "[ana]: ¿y cómo lo reinicio?"),
        (ADVISED, "[bo]: what do you mean by lock file?"),
        (ADVISED, "[bo]: I tried that and it didn't work for me"),
        (ADVISED, "[bo]: does that also apply to the import job?"),
        (ASKED, "[ana]: Thursday"),
        (ASKED, "[ana]: Thursday, thanks"),
        (ASKED, "[ana]: tomorrow after lunch"),
        ("[ana]: @turnbot is it down\n[turnbot]: Are you on the VPN?", "[ana]: no"),
        (BUSY, "[ana]: it fails with the same error"),
        (BUSY, "[ana]: the worker runs on the old cluster"),
        (UNNAMED, "[ana]: what about columns?"),
        ("[turnbot]: @ana is the disk full?\n[bo]: morning", "[ana]: it is at 91%"),
        ("[ana]: @turnbot help\n[turnbot]: Install @types/node first.", "[ana]: with npm?"),
    ],
)
def test_it_speaks(before, last):
    assert responds(f"{before}\n{last}")


@pytest.mark.parametrize(
    ("before", "last"),
    [
        (PEOPLE, "[ana]: why is it stuck?"),
        (PEOPLE, "[ana]: turnbot was wrong about this last time"),
        (PEOPLE, "[ana]: write to help@turnbot.example or ask @turnbot_staging"),
        (PEOPLE, "[ana]: type `@turnbot status` to see"),
        (PEOPLE, "[ana]: > @turnbot help\nwho wrote that?"),
        (ADVISED, "[ana]: thanks!"),
        (ADVISED, "[ana]: thanks turnbot"),
        (ADVISED, "[ana]: perfect, that worked"),
        (ADVISED, "[ana]: thanks, the error is gone"),
        (ADVISED, "[ana]: thanks for the help"),
        (ADVISED, "[ana]: ok I'll try that"),
        (ADVISED, "[ana]: 👍"),
        (ADVISED, "[ana]: lol"),
        (ADVISED, "[ana]: just a reminder, standup is at 10"),
        (ADVISED, "[ana]: 好的，谢谢"),
        (ADVISED, "[ana]: turnbot, that worked"),
        (ADVISED, "[ana]: great answer, thank you turnbot!"),
        (ADVISED, "[ana]: team, please add your items"),
        (ADVISED, "[ana]: @bo can you restart it?"),
        (ADVISED, "[ana]: Omar, can you restart it?"),
        (ADVISED, "[ana]: @otherbot restart the worker"),
        (ADVISED, "[ana]: can you take this one @bo"),
        (ADVISED, "[ana]: anyone up for lunch?"),
        (ADVISED, "[ana]: hey team, standup moves to 11"),
        (ADVISED, "[ana]: @here the export is late today"),
        (ADVISED, "[ana]: btw I'm off on Friday"),
        (ADVISED, "[bo]: I had the same last week"),
        (ADVISED, "[bo]: where is the holiday calendar?"),
        (ASKED, "[bo]: my build failed again"),
        ("[ana]: @turnbot fix it\n[turnbot]: Done. Anything else?", "[ana]: no thanks"),
        ("[ana]: @turnbot fix it\n[turnbot]: Done. Anything else?", "[ana]: thanks, that worked"),
        (BUSY, "[cy]: how long will that take?"),
        (JOINED, "[ana]: can you stop it?"),
        (JOINED, "[ana]: bo can you stop it?"),
        (MOVED_ON, "[ana]: what did you change?"),
        (UNNAMED, "[bo]: is the office open today?"),
    ],
)
def test_it_stays_silent(before, last):
    assert not responds(f"{before}\n{last}")


@given(st.text())
def test_a_mention_is_heard_whatever_follows(text):
    said = {"role": "user", "content": f"@turnbot {text}"}
    assert responds([{"role": "assistant", "content": text}, said])


@pytest.mark.parametrize("unit", ["`", "> ", "@", "a ", "ok ", " ", "\n", "turnbot.", "[", "ha"])
def test_a_huge_message_for_somebody_else_is_left_alone(unit):
    assert not responds(f"{ADVISED}{unit * 50_000}\n[ana]: @bo {unit * 50_000}")
