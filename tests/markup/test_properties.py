"""What holds for any Markdown. GitHub's side is read by a second parser, markdown-it."""

import re
from html import unescape

import msgspec
import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from slack_sdk.models.blocks import Block

from turnpost.adapters.github import preview as github_preview
from turnpost.adapters.github import render as github
from turnpost.adapters.plain import render as plain
from turnpost.adapters.slack import preview as slack_preview
from turnpost.adapters.slack import render as slack
from turnpost.adapters.telegram import preview as telegram_preview
from turnpost.adapters.telegram import render as telegram

GFM = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])
WORD = "word"
SYNTAX = [
    *"*_`~[]()<>!#&|\\-+=:@ \t\n",
    *["**", "~~", "``", "\n\n", "\n\n", "\n- ", "\n  - ", "\n1. ", "\n7. ", "\n0. ", "\n> "],
    *["\n   ", "\n    ", "\n# ", "\n```\n", "\n~~~\n", "\n---\n", "\n- [x] ", "]: ", "<br>"],
    *["\n\nh|h\n-|-\n", "\n\nh|h|h|h\n-|-|-|-\n", "](https://example.com/a_(b))", "](src/a.py)"],
    *["<img src=x>", "<!-- ", " -->", "<div>", "<!channel>", "<@U1>", "@ana", "&#64;ana", "#12"],
    *["GH-3", " https://github.com/a/b/pull/4 ", "](tg://user?id=1)", "&#10;", "&#27;", "&lt;"],
    *["```", ": ```sh\n", "\n```md\n", "\n|h|h|\n|--|\n", "*.py", "2*3", "C:\\", "__init__"],
    *["\n$$\n", "\n+ ", "\n3) ", "****", "[1]", "\n[1]: https://example.com\n", "> 9", "}_"],
    *["🦊", "👩‍👩‍👧", "e\u0301", "这", "。", "\0", "\r", "\ud83d", "\u202a", "\xa0"],
]


@st.composite
def markdown(draw):
    pieces = draw(st.lists(st.sampled_from([*SYNTAX, *[WORD] * 20]), min_size=8, max_size=60))
    return "".join(pieces)


short = markdown() | st.text(st.characters(exclude_categories=()))
long = st.builds(
    lambda text, size: text * (size // len(text)), markdown(), st.integers(5000, 12000)
)
few = settings(max_examples=20)


def units(text):
    return len(text.encode("utf-16-le")) // 2


def objects(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from objects(inner)


def read_telegram(part):
    text, entities = part["text"], part["entities"]
    assert text.strip()
    assert units(text) <= 4096
    assert len(entities) <= 100
    encoded = text.encode("utf-16-le")
    prose = bytearray(encoded)
    for entity in entities:
        start, end = 2 * entity["offset"], 2 * (entity["offset"] + entity["length"])
        assert 0 <= start < end <= len(encoded)
        encoded[start:end].decode("utf-16-le")  # fails on half a character
        assert entity.get("url", "http").lower().startswith("http")
        if entity["type"] in ("code", "pre"):
            prose[start:end] = b" \0" * entity["length"]
    assert not re.search(r"(?<!\w)@\u202a*\w|tg://", prose.decode("utf-16-le"))
    return text


def read_slack(part):
    assert part["text"].strip()
    assert units(part["text"]) <= 4000
    assert "<" not in part["text"]
    if "blocks" not in part:
        return unescape(part["text"])
    assert 1 <= len(part["blocks"]) <= 49
    assert sum(block["type"] == "table" for block in part["blocks"]) <= 1
    for block in Block.parse_all(part["blocks"]):
        block.validate_json()
    inner = list(objects(part["blocks"]))
    assert all(item.get("elements", True) and item.get("text", True) for item in inner)
    assert all(item.get("indent", 0) <= 8 and item.get("offset", 0) >= 0 for item in inner)
    text = "".join(item["text"] for item in inner if isinstance(item.get("text"), str))
    assert len(text) <= 10_000
    return text


def read_github(part):
    assert part["body"].strip()
    assert units(part["body"]) <= 65_536 - 200
    *tokens, marker = GFM.parse(part["body"] + "\n\n<!-- marker -->")
    assert (marker.type, marker.level) == ("html_block", 0)
    assert all(token.type != "html_block" for token in tokens)
    shown = [token.content for token in tokens if token.type == "fence"]
    is_address = False
    for token in (child for block in tokens for child in block.children or ()):
        assert token.type != "image"
        if token.type == "html_inline":
            assert token.content.strip("</>") in ("strong", "em", "del", "code", "br")
        elif token.type == "link_open":
            assert re.match(r"https?://(?!github\.com/a/b/pull/4)", token.attrs["href"])
        elif token.type == "text" and not is_address:
            assert not re.search(r"(?<![A-Za-z0-9])@\w|#\d|GH-\d", token.content)
        shown.append(token.content)
        is_address = (token.type, token.markup) == ("link_open", "autolink")
    return "".join(shown)


FORMATS = {
    "telegram": lambda text: map(read_telegram, telegram.render(text)),
    "telegram, plain": lambda text: (
        read_telegram(part) for rich in telegram.render(text) for part in telegram.plain(rich)
    ),
    "slack": lambda text: map(read_slack, slack.render(text)),
    "slack, plain": lambda text: (
        read_slack(part) for rich in slack.render(text) for part in slack.plain(rich)
    ),
    "github": lambda text: map(read_github, github.render(text)),
    "plain": lambda text: (part["text"] for part in plain.render(text)),
}


def check(text):
    # A fence's language and a link's target or title need not show.
    expected = re.sub(r"(```|~~~).*|\](\(|:\s*<?http)(?s:.*)", "", text.replace("\0", "")).count(
        WORD
    )
    for name, shown in FORMATS.items():
        seen = "".join(shown(text))
        assert seen.count(WORD) >= expected, name
        assert not re.search("[\0-\x08\x0b-\x1f\ufdd0-\ufdd3]", seen), name
        msgspec.json.encode(seen)


@given(short)
def test_parts_are_valid_ping_nobody_and_lose_no_word(text):
    check(text)


@few
@given(long)
def test_the_same_holds_when_a_reply_is_split(text):
    check(text)


@given(short)
def test_previews_hold_only_harmless_html(text):
    tags = "p|br|hr|h[1-6]|ul|ol|li|blockquote|pre|code|strong|em|del|a|table|thead|tbody|t[rhd]"
    link = r'<a href="(?i:https?)://[^"<>]+" rel="noopener noreferrer">'
    pairs = (telegram, telegram_preview), (slack, slack_preview), (github, github_preview)
    for dialect, preview in pairs:
        for part in dialect.render(text):
            html = preview.as_html(part)
            assert "<" not in re.sub(rf'</?(?:{tags})>|<ol start="\d+">|{link}', "", html)


@few
@given(st.lists(st.sampled_from(["👩‍👩‍👧", "🇳🇴", "👍🏽", "e\u0301", "각", "x"]), min_size=1))
def test_no_cut_falls_inside_a_grapheme(graphemes):
    text = "".join(graphemes)
    text *= 11_000 // len(text)
    for name in ("telegram", "slack"):
        parts = list(FORMATS[name](text))
        assert len(parts) > 1
        assert "".join(parts) == text
        for part in parts:
            assert regex.match(r"\X", part)[0] in graphemes


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(
    "text",
    [
        "> " * 3000 + WORD,
        "- " * 3000 + WORD,
        "*a **b " * 1000 + WORD + " c** d*" * 1000,
        "![" * 1000 + WORD + "](https://example.com)" * 1000,
        f"{WORD} a" + "\u0301" * 11_000,
        f"```\n{WORD}" + " " * 30_000 + "\n" * 30_000 + "end\n```",
        f"{WORD} " + "<@&" * 25_000,
    ],
    ids=["quotes", "lists", "emphasis", "images", "one grapheme", "blank code", "escapes"],
)
def test_extremes_still_arrive(name, text):
    assert WORD in "".join(FORMATS[name](text))


@pytest.mark.parametrize("name", FORMATS)
def test_only_a_reply_with_nothing_to_see_has_no_parts(name):
    for text in ("", " \n\t", "\0\x1b", "\u200b"):
        assert list(FORMATS[name](text)) == []
    for text in ("42.", "-", "#", ">", "```", "---", "[]()", "&nbsp;", "[a]: /b", "||\n|-|"):
        assert len(list(FORMATS[name](text))) == 1, text
