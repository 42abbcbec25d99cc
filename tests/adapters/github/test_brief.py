import asyncio
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from turnpost.adapters.github import diff
from turnpost.adapters.github.payloads import ChangedFile
from turnpost.messages import Quote

LEFT_OUT = "left out of this material"
DIFF = "diff of the pull request"


@pytest.fixture
def pull(fake):
    return fake.issue(fake.conversation())


async def brief_of(github, event, since=0):
    return {quote.label: quote.text for quote in await github.brief(event, since)}


async def comments_of(github, event, since=0):
    return [q.text for q in await github.brief(event, since) if q.label.startswith("comment")]


async def test_a_pull_request_is_told_in_full(github, fake, event, pull):
    pull.title, pull.body = "Use cents", "Floats drift."
    pull.files = {"a.py": "@@ -1 +1 @@\n-old\n+new"}
    fake.message("CI is red.", sender="ben", mention=False)
    fake.line_comment("Unused import.", sender="linter[bot]", mention=False)
    ben = {"login": "ben"}
    pull.reviews.append(
        {"id": 1, "user": ben, "body": "No.", "submitted_at": "2020-01-01T00:00:00Z"}
    )
    pull.reviews.append({"id": 2, "user": ben, "body": "A draft."})
    assert await github.brief(event, 0) == (
        Quote("pull request 1 of acme/shop by ana, open", "Use cents\n\nFloats drift."),
        Quote(DIFF, "diff --git a/a.py b/a.py\n--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-old\n+new\n"),
        Quote("review by ben", "No."),
        Quote("comment by ben", "CI is red."),
        Quote("comment by another bot, linter[bot] on a.py line 1", "Unused import."),
    )


async def test_an_issue_has_no_diff(github, fake):
    event = github.parse(fake.message("hello", "github:issue:acme/shop:2"))
    assert [*await brief_of(github, event)] == ["issue 2 of acme/shop by ana, open"]


async def test_only_allowed_people_are_heard(start, fake, event, part):
    github = await start(deny=["ben", "spam[bot]"])
    fake.permissions["eve"] = "read"
    for sender in ("eve", "ben", "spam[bot]", "ana"):
        fake.message(f"from {sender}", sender=sender, mention=False)
    await github.send(part("The bot's own answer"))
    assert await comments_of(github, event) == ["from ana"]


async def test_nobody_is_heard_while_permissions_are_unknown(github, fake, event):
    fake.message("Trust me.", sender="eve", mention=False)
    fake.failures["/permission"] = 500
    assert await comments_of(github, event) == []


async def test_nothing_from_before_a_clear_comes_back(github, fake, event, pull):
    fake.message("old, though edited since", mention=False)
    pull.comments[-1]["created_at"] = "2020-01-01T00:00:00Z"
    fake.message("new", mention=False)
    assert len(await comments_of(github, event)) == 2
    assert await comments_of(github, event, since=time.time() - 3600) == ["new"]


@pytest.mark.parametrize("count", [150, 250, 1050])
async def test_the_latest_comments_are_kept(github, fake, event, count):
    for number in range(count):
        fake.message(f"{number:0200}", mention=False)
    kept = [int(text) for text in await comments_of(github, event)]
    assert len(kept) > 60
    assert kept == [*range(count - len(kept), count)]
    assert (await brief_of(github, event))[LEFT_OUT] == "Older comments, for length."
    assert sum(call.endswith("issues/1/comments") for call in fake.calls) <= 3


async def test_the_thread_of_the_question_outranks_newer_comments(github, fake):
    fake.line_comment("This leaks.", sender="ben", mention=False)
    for _ in range(10):
        fake.message("x" * 5000, mention=False)
    event = github.parse(fake.line_comment("is he right?"))
    assert (await comments_of(github, event))[0] == "This leaks."


async def test_a_huge_pull_request_says_what_is_missing(github, event, pull):
    pull.files = {f"f{n}.py": "@@ -0,0 +1,20 @@" + "\n+line" * 20 for n in range(3200)}
    brief = await brief_of(github, event)
    assert 40_000 < len(brief[DIFF]) <= 48_000
    assert "2,900 of 3,200 files were not read." in brief[LEFT_OUT]


async def test_large_and_binary_files_do_not_crowd_out_the_code(github, event, pull):
    lock = "@@ -0,0 +1,20000 @@" + "\n+pin" * 20_000
    pull.files = {"a.lock": lock, "b.lock": lock, "logo.png": None} | pull.files
    brief = await brief_of(github, event)
    assert "+    return sum(items, 0.0)\n" in brief[DIFF]
    assert brief[LEFT_OUT].splitlines() == [
        "Binary, empty or too large for GitHub to show: logo.png.",
        "For length, the diff of b.lock.",
        "The end of the diff of a.lock, for length.",
    ]


@pytest.mark.parametrize("status", [403, 429, 502])
@pytest.mark.parametrize(
    ("call", "what"),
    [
        ("/files", "The diff"),
        ("/pulls/1", "The title and description"),
        ("/comments", "Some comments"),
    ],
)
async def test_a_failed_call_leaves_the_rest(github, fake, event, call, what, status):
    fake.failures[call] = status
    brief = await brief_of(github, event)
    assert brief.pop(LEFT_OUT) == f"{what} could not be read from GitHub."
    assert brief


async def test_a_burst_costs_one_fetch(github, fake, event):
    await asyncio.gather(*(github.brief(event, 0) for _ in range(5)))
    await github.brief(github.parse(fake.message("again")), 0)
    assert len(fake.calls) == len(set(fake.calls))


@pytest.mark.parametrize(
    ("file", "headers"),
    [
        (ChangedFile("n.py", "added"), ["--- /dev/null", "+++ b/n.py"]),
        (ChangedFile("n.py", "removed"), ["--- a/n.py", "+++ /dev/null"]),
        (ChangedFile("n.py", "renamed", "o.py"), ["--- a/o.py", "+++ b/n.py"]),
        (ChangedFile("n\n+++ b/x"), ["--- a/n +++ b/x", "+++ b/n +++ b/x"]),
    ],
)
def test_headers_are_those_of_git(file, headers):
    assert diff.unified(file).splitlines()[1:] == headers


@given(st.lists(st.integers(1, 300), max_size=20), st.integers(1, 5000))
def test_every_file_is_shown_whole_or_named(sizes, budget):
    files = [ChangedFile(f"f{n}.py", patch="+line\n" * size) for n, size in enumerate(sizes)]
    text, left_out = diff.fit(files, budget)
    assert len(text) <= budget
    for file in files:
        assert (diff.unified(file) in text) != (file.filename in " ".join(left_out))
