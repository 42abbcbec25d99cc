import difflib
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from turnpost.agents import reviewer
from turnpost.agents._diffs import numbered
from turnpost.messages import Message, Quote, Remark, Reply

DIFF = """\
--- a/src/pay.py
+++ b/src/pay.py
@@ -10,3 +10,3 @@ def pay():
     start()

-    charge(1)
+    charge(2)
"""
PULL_REQUEST = [Quote("diff of #7", DIFF)]


@pytest.mark.parametrize(
    "opening",
    [
        "REMARK src/pay.py:12\n",
        "1. **REMARK b/src/pay.py:12**: ",
        "### REMARK: `pay.py:12-13` - ",
    ],
)
async def test_a_review_has_remarks_on_lines(script, opening):
    script.answers = [f"One bug.\n\n{opening}`charge` doubles.\n\nUse 1.\nREMARK x.py:3\nUnused."]
    reply = await script.run(reviewer.agent, "review", background=PULL_REQUEST)
    remarks = Remark("src/pay.py", 12, "`charge` doubles.\n\nUse 1."), Remark("x.py", 3, "Unused.")
    assert reply == Reply("One bug.", remarks=remarks)
    assert "12|+    charge(2)" in script.asked[0].context.background[0].text


@pytest.mark.parametrize("answer", ["It doubles the charge.", "REMARK ???\n{", "REMARK a.py:1"])
async def test_anything_else_is_passed_on_as_text(script, answer):
    script.answers = [answer]
    assert await script.run(reviewer.agent, "summarise", background=PULL_REQUEST) == answer


async def test_pasted_attached_and_earlier_diffs_are_numbered(script):
    script.answers = ["Fine."]
    history = [Message("user", DIFF)]
    await script.run(reviewer.agent, f"{DIFF}\n+1", quotes=tuple(PULL_REQUEST), history=history)
    seen = script.asked[0].context
    assert seen.event.text.endswith("12|+    charge(2)\n\n+1")
    assert "12|+" in seen.event.quotes[0].text
    assert "12|+" in seen.history[0].text


async def test_it_says_when_there_is_nothing_to_review(script):
    assert await script.run(reviewer.agent, "review this PR") == reviewer.NOTHING_TO_REVIEW


FILES = st.lists(st.sampled_from(["a", "b", "", "++ b/x", "-- a/x", "@@ -1 +1 @@", "\f"]))


@given(FILES, FILES, st.integers(0, 3))
def test_numbers_are_those_of_the_new_file(old, new, context_lines):
    diff = "\n".join(difflib.unified_diff(old, new, lineterm="", n=context_lines))
    lines = re.findall(r"^(\d+)\|[+ ](.*)", numbered(diff), re.MULTILINE)
    assert all(new[int(number) - 1] == text for number, text in lines)
    assert len(lines) == sum(line.startswith(("+", " ")) for line in diff.split("\n")[2:])
