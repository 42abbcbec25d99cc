import pytest

from turnpost.messages import Remark, Reply


@pytest.fixture
def review(github, event, part):
    async def review(text, *remarks):
        reply = Reply(text, remarks=tuple(Remark(*remark) for remark in remarks))
        return [await github.send(part(each)) for each in github.render_review(reply, event)]

    return review


async def test_remarks_outside_the_diff_go_into_the_body(review, fake):
    await review(
        "Nearly there.",
        ("basket.py", 2, "Why a float?"),
        ("basket.py", 3, "Dead code."),
        ("other.py", 1, "Stale."),
    )
    [post] = fake.posts
    assert fake.reviews == [post]
    assert post.payload["comments"] == [
        {"path": "basket.py", "line": 2, "side": "RIGHT", "body": "Why a float?"}
    ]
    assert post.text == (
        "Nearly there.\n\n`basket.py` line 3:\n\nDead code.\n\n`other.py` line 1:\n\nStale."
    )


async def test_lines_are_found_on_any_page_and_in_any_hunk(review, fake):
    patch = "@@ -1 +1 @@\n-a\n+b\n@@ -9,2 +8,0 @@\n-c\n-d\n@@ -20,0 +19,2 @@ def f():\n+e\n+f"
    fake.issue(fake.conversation()).files = {f"f{n}.py": patch for n in range(250)}
    await review("", *(("f249.py", line, "Hm.") for line in range(25)))
    assert [each["line"] for each in fake.reviews[0].payload["comments"]] == [1, 19, 20]


async def test_a_refused_review_arrives_as_a_comment(review, fake):
    fake.failures["/reviews"] = 422
    await review("Nearly there.", ("basket.py", 2, "Why a float?"))
    assert fake.posts[0].text == "Nearly there.\n\n`basket.py` line 2:\n\nWhy a float?"


async def test_no_remark_is_lost_to_the_size_limit(review, fake):
    remarks = [("gone.py", n, "word " * count) for n, count in enumerate([8000, 8000, 20_000], 1)]
    await review("word " * 8000, *remarks)
    assert sum(post.text.count("word") for post in fake.posts) == 44_000


async def test_a_path_pings_nobody(review, fake):
    await review("Look.", ("a`\n\n@ben `b", 1, "Hm."))
    assert "`a' @ben 'b` line 1" in fake.posts[0].text


def test_there_is_no_review_without_lines(github, fake, event):
    on_issue = github.parse(fake.message("review", "github:issue:acme/shop:2"))
    assert github.render_review(Reply("Hm.", remarks=(Remark("a", 1, "b"),)), on_issue) is None
    assert github.render_review(Reply("Fine."), event) is None
