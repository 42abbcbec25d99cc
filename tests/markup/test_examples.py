"""Markdown in, each platform's content out."""

import pytest

from turnpost.adapters.github import preview as github_preview
from turnpost.adapters.github import render as github
from turnpost.adapters.plain import render as plain
from turnpost.adapters.slack import preview as slack_preview
from turnpost.adapters.slack import render as slack
from turnpost.adapters.telegram import preview as telegram_preview
from turnpost.adapters.telegram import render as telegram

J = "\u2060"
URL = "https://example.com/a"


def table(rows, columns=2):
    return "h|" * columns + "\n" + "-|" * columns + "\n" + ("c|" * columns + "\n") * rows


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("# Plan\nfirst\r\nsecond", "Plan\n\nfirst\nsecond"),
        ("9. a\n   - b\n10. c", "9. a\n   ◦ b\n10. c"),
        ("- [x] done\n- [ ] open", "• ☑ done\n• ☐ open"),
        ("42.", "42."),
        ("1. a\n1. b\n1. c", "1. a\n2. b\n3. c"),
        ("2. a\n5. b\n   3. c\n   2. d\n5. e", "2. a\n5. b\n   3. c\n   2. d\n5. e"),
        ("- > 90%: act\n- >= 70%\n- # of users", "• > 90%: act\n• >= 70%\n• # of users"),
        (">100 users\n\n> 5 years ago\n\n>1. a", ">100 users\n\n│ 5 years ago\n\n│ 1. a"),
        ("- limit = 30\n+ limit = 60", "- limit = 30\n+ limit = 60"),
        ("3. a\n2. b\n1. c", "3. a\n2. b\n1. c"),
        ("_yes_/_no_, _use {x}_", "yes/no, use {x}"),
        (f"[RFC 9110][1]\n\n[1]: {URL}", f"RFC 9110 ({URL})"),
        ("```yaml compose.yml\nx\n```\n```{r setup, echo=FALSE}\ny\n```", "x\n\ny"),
        ("$$\na\n\nb\n$$\n**So**\n$$\nc\n$$", "$$\na\n\nb\n$$\nSo\n\nc"),
        ("- a\n  + b", "• a\n   ◦ b"),
        ("```SELECT id, name\nFROM users```", "SELECT id, name\nFROM users"),
        ('```{"a":1,\n"b":2}\n```', '{"a":1,\n"b":2}'),
        ('```py title="a.py"\nx\n```\n```js {1,3}\ny\n```\n```c:a.c\nz\n```', "x\n\ny\n\nz"),
        ("> [!TIP]\n> Wait", "│ Tip\n\n│ Wait"),
        (f"[the **guide**]({URL}) ![chart]({URL}.png)", f"the guide ({URL}) chart ({URL}.png)"),
        ("[cart](src/cart.py), [top](#top), <a@b.example>", "cart (src/cart.py), top, a@b.example"),
        (f"See [it][1].\n\n[1]: {URL}", f"See it ({URL})."),
        (f"[ERROR]: timeout\n\n[2]: {URL}", f"[ERROR]: timeout\n\n[2]: {URL}"),
        ("<div>\n**bold** <!-- note -->", "<div>\nbold <!-- note -->"),
        ("**注意：**先备份", "注意：先备份"),
        ("__init__.py is __short__", "__init__.py is short"),
        ("a\x1b[0m &#27;b \ud83d", "a[0m b \ufffd"),
        ("a|b\n-|-\n1|2<br>3|spare", "a | b\n1 | 2\n3 |spare"),
        ("|a|b|c|d|\n|-|-|-|-|\n|`int | None`|2|3|4|", "a: int | None\nb: 2\nc: 3\nd: 4"),
    ],
)
def test_plain(markdown, expected):
    assert plain.render(markdown) == [{"text": expected}]


@pytest.mark.parametrize(
    "text",
    [
        "2*3*4 and a*b + c*d, (a+b)*(c+d)*e",
        "2**8, x**2 + y**2 and 2**n - 3**n",
        "def f(*args, **kwargs) calls g(*args, **kwargs)",
        "*.py and *.js, src/**/*.ts and **/*.md",
        "COUNT(*) or COUNT(*), '*' or '*'",
        'Define __init__, then test __name__ == "__main__"',
        r"C:\Users\_me\.ssh\*.pub or \\server\share\(old)",
        "handlers[name](event, 2)",
        f"{URL}/d*e*f",
        f"{URL}/_foo_ and {URL}/*/b/*/c",
        "s3:*, ec2:*, /api/*, /static/*. x *= 2, y *= 3",
        "138****5678 or sk-****abcd",
        r".\.venv\bin, ..\..\src, %HOME%\.ssh or \d+\.\d+",
        r"$\hat{y}_i = \sum_{j} \vec{x}_{j}$",
    ],
)
def test_code_written_as_prose_loses_no_character(text):
    for markdown in text, f"**{text} too**", f"`{text}`", f"```\n{text}\n```":
        assert plain.render(markdown)[0]["text"].removesuffix(" too") == text


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("**R**ead the *n*th un*believ*able **Step**2", "Read the nth unbelievable Step2"),
        ("**/clear**, **a**/**b**, *args*, *.env*, **b**(c)", "/clear, a/b, args, .env, b(c)"),
        ('**Note:**this, **"a"**s, **Tip: **that', 'Note:this, "a"s, Tip: that'),
        ("**A: **one, **B: **two", "A: one, B: two"),
        ("**open: **shut** (**a**)", "**open: shut (a)"),
        (r"C:\\Tools\\logs 1\. \*a\*", r"C:\Tools\logs 1. *a*"),
    ],
)
def test_markup_that_resembles_code_is_still_markup(markdown, expected):
    assert plain.render(markdown) == [{"text": expected}]


@pytest.mark.parametrize(
    ("sloppy", "meant"),
    [
        ("Run: ```sh\nls\n```\n**Done**", "Run:\n\n```sh\nls\n```\n\n**Done**"),
        ("```sh\nls```\n**Done**", "```sh\nls\n```\n\n**Done**"),
        ("```md\n```sh\nls\n```\n```\nDone", "````md\n```sh\nls\n```\n````\n\nDone"),
        ("1. a\n   ```\nif x:\n    y\n```\n2. b", "1. a\n   ```\n   if x:\n       y\n   ```\n2. b"),
        ("1. a\n   ```\n   ls```\n2. b", "1. a\n   ```\n   ls\n   ```\n2. b"),
        ("1. a\n  - b\n    - c\n2. d", "1. a\n   - b\n     - c\n2. d"),
        ("| a | b |\n|--:|\n| 1 | 2 |\nDone", "| a | b |\n| --: | --- |\n| 1 | 2 |\n\nDone"),
        ("It works.\n---\nNext", "It works.\n\n___\n\nNext"),
        ("Title\n---", "## Title"),
        ("So\n$$\na\n=\n+ b \\\\\n$$\nholds", "So\n\n```math\na\n=\n+ b \\\\\n```\n\nholds"),
        ("1. a\n   \\[\n   x^2\n   \\]\n2. b", "1. a\n   ```math\n   x^2\n   ```\n2. b"),
        ("2. a\n5. b\n6. c\n9. d", "2. a\n\n5) b\n6) c\n\n9. d"),
    ],
)
def test_sloppy_layout_is_read_as_it_was_meant(sloppy, meant):
    assert github.render(sloppy) == [{"body": meant}]


@pytest.mark.parametrize("marks", ["[1][2]", "[1], [2]", "[^1][^2]"])
def test_numbered_citations_stay_as_written(marks):
    first, second = (f"[{'^' * ('^' in marks)}{number}]: {URL}{number}" for number in (1, 2))
    text = f"It grew in 2024{marks}.\n\n{first}\n{second}"
    assert plain.render(text) == [{"text": text}]


@pytest.mark.parametrize("after", ["查看详情", "를", "،", "—then", "»"])
def test_a_bare_link_ends_before_the_sentence_goes_on(after):
    [part] = telegram.render(f"{URL}{after} more")
    assert [entity["url"] for entity in part["entities"]] == [URL]


@pytest.mark.parametrize("path", ["/wiki/C语言", "?q=python教程", "/東京2020オリンピック"])
def test_a_bare_link_keeps_letters_of_its_own(path):
    [part] = telegram.render(URL + path)
    assert [entity["url"] for entity in part["entities"]] == [URL + path]


def test_layout_inside_code_is_left_alone():
    code = "1. a\n  - b\nEnd.\n---\n| a | b |\n|---|\nx\n    ```\nEnd.\n---\n# ends with ```"
    for fence in "```", "````", "~~~":
        assert plain.render(f"{fence}\n{code}\n{fence}") == [{"text": code}]


@pytest.mark.parametrize(
    ("markdown", "text", "entities"),
    [
        ("🦊 **a *b***", "🦊 a b", [("bold", 3, 3), ("italic", 5, 1)]),
        (f"[a `b`]({URL})", "a b", [("text_link", 0, 3, URL)]),
        (f"({URL}_(b)).", f"({URL}_(b)).", [("text_link", 1, 25, f"{URL}_(b)")]),
        ("[app](http://localhost:80)", "app (http://localhost:80)", []),
        ("```sh\nping @ana\n```", "ping @ana", [("pre", 0, 9, "sh")]),
        ("> a\n>> b\n\nc", "a\n\nb\n\nc", [("blockquote", 0, 4)]),
        ("@**ana**, a@b.example", f"@{J}ana, a@b.example", [("bold", 2, 3)]),
        ("[Ana](tg://user?id=1)", "Ana (tg://user?id=1)", [("code", 5, 14)]),
    ],
)
def test_telegram(markdown, text, entities):
    [part] = telegram.render(markdown)
    assert part["text"] == text
    assert [tuple(entity.values()) for entity in part["entities"]] == entities


def test_telegram_plain_keeps_targets_and_disarms_what_code_held():
    [part] = telegram.render(f"[docs]({URL}) `@ana`")
    assert telegram.plain(part) == [{"text": f"docs ({URL}) @{J}ana", "entities": []}]


@pytest.mark.parametrize(
    ("unit", "ending"),
    [
        ("One line. Another\nand more\n\n", "more"),
        ("One line. And more\n", "more"),
        ("A short one ends here. ", "here."),
        ("unbroken ", "unbroken"),
        ("## Title\n\nIts text\n\n", "text"),
    ],
)
def test_a_long_reply_is_cut_at_the_best_place(unit, ending):
    parts = telegram.render(unit * 700)
    assert len(parts) > 1
    assert all(part["text"].endswith(ending) for part in parts)


def test_formatting_carries_over_a_cut():
    for markdown, kind in ("**" + "on " * 3000 + "on**", "bold"), ("```\n" + " x\n" * 3000, "pre"):
        for part in telegram.render(markdown):
            assert part["entities"] == [{"type": kind, "offset": 0, "length": len(part["text"])}]


def test_telegram_starts_a_new_part_before_it_runs_out_of_entities():
    counts = [len(part["entities"]) for part in telegram.render("`a` " * 150)]
    assert sum(counts) == 150
    assert len(counts) == 2


def test_slack_lists_keep_their_depth_and_numbers():
    [part] = slack.render("7. a\n   - b\n8. c\n9. d")
    shapes = [
        (found["style"], found["indent"], found.get("offset"), len(found["elements"]))
        for found in part["blocks"][0]["elements"]
    ]
    assert shapes == [("ordered", 0, 6, 1), ("bullet", 1, None, 1), ("ordered", 0, 7, 2)]


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("# Title\n### Small\n---", [["header", "rich_text", "divider"]]),
        (f"# [Linked]({URL})", [["rich_text"]]),
        (f"{table(1)}\n# Next\n{table(1)}", [["table"], ["header", "table"]]),
        (table(99), [["table"]]),
        (table(100), [["rich_text"]]),
        (table(1, columns=21), [["rich_text"]]),
    ],
)
def test_slack_blocks(markdown, expected):
    assert [[b["type"] for b in part["blocks"]] for part in slack.render(markdown)] == expected


def test_slack_code_names_its_language():
    [part] = slack.render("```python\nx = 1\n```\n```\ny\n```")
    assert [code.get("language") for code in part["blocks"][0]["elements"]] == ["python", None]


def test_slack_plain_is_escaped():
    [part] = slack.render(f"- <!channel> & [docs]({URL})")
    assert slack.plain(part) == [
        {"text": f"• &lt;!channel&gt; &amp; docs ({URL})", "mrkdwn": False}
    ]


@pytest.mark.parametrize(
    "markdown",
    [
        f"## Plan\n\nSet **max_size** to `@ana #1 <b>`,\nthen read [this]({URL}).",
        "3. a\n   - b\n4. c\n   ```sh\n   echo @ana\n   ```",
        "> a\n>\n> > b",
        "| a | b |\n| --- | --: |\n| `x\\|y` | 1<br>2 |",
        "````md\n```\n<!-- kept -->\n```\n````",
        r"$a \times b$ for a@b.example",
    ],
)
def test_github_leaves_ordinary_markdown_as_it_is(markdown):
    assert github.render(markdown) == [{"body": markdown}]


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("@ana &#64;acme/ops", f"@{J}ana @{J}acme/ops"),
        ("see #1, a/b#2, gh-3", f"see #{J}1, a/b#{J}2, gh-{J}3"),
        ("[it](https://GitHub.com/a/b/pull/4)", "[it](https://redirect.github.com/a/b/pull/4)"),
        ("https://github.corp.example/a/b/issues/5", "`https://github.corp.example/a/b/issues/5`"),
        (f"Wow\\!![chart]({URL})", f"Wow!{J}[chart]({URL})"),
        ("<!-- marker --><img src=x>", r"\<!-- marker -->\<img src=x>"),
        ("```py\nunclosed", "```py\nunclosed\n```"),
        ("先**备份**再", "先<strong>备份</strong>再"),
    ],
)
def test_github(markdown, expected):
    assert github.render(markdown) == [{"body": expected}]


def test_github_opens_a_list_and_a_fence_again_in_the_next_part():
    first, second = github.render("10. ```py\n" + "    print(1234567)\n" * 5000)
    for part in first, second:
        assert part["body"].startswith("10. ```py\n    print(1234567)\n")
        assert part["body"].endswith("print(1234567)\n    ```")


@pytest.mark.parametrize(
    ("dialect", "preview", "items"),
    [
        (telegram, telegram_preview, "• a<br>• b"),
        (slack, slack_preview, "<ul><li>a</li><li>b</li></ul>"),
        (github, github_preview, "<ul><li>a</li><li>b</li></ul>"),
    ],
)
def test_previews_show_the_formatting(dialect, preview, items):
    [part] = dialect.render(f"x**y**z <i> [go]({URL})\n\n> said\n\n```\n1 < 2\n```\n- a\n- b")
    html = preview.as_html(part)
    assert f'x<strong>y</strong>z &lt;i&gt; <a href="{URL}"' in html
    assert "<blockquote><p>said</p></blockquote><pre><code>1 &lt; 2</code></pre>" in html
    assert items in html
