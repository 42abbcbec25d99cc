import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from structlog.testing import capture_logs

from turnpost.knowledge import Library, UnreadableKnowledge
from turnpost.knowledge.passages import passages
from turnpost.messages import Quote

RUNBOOK = """\
---
title: Billing
owner: finance
---
Ask in the café first.

## Refunds {#refunds}

Refunds take five days.

### Partial `credit`

```sh
# not a heading
ledger prorate
```

Invoices
--------

Invoices go out monthly, and mention a refund if there was one.

## 障害対応

データベースを再起動してください。
"""


def library_of(folder, **documents):
    for name, text in documents.items():
        (folder / f"{name}.md").write_bytes(text.encode())
    return Library([folder], recheck_seconds=0)


def labels(library, query):
    return [quote.label for quote in library.search(query)]


@pytest.fixture(scope="module", params=[RUNBOOK, "\ufeff" + RUNBOOK.replace("\n", "\r\n")])
def runbook(request, tmp_path_factory):
    return library_of(tmp_path_factory.mktemp("knowledge"), money=request.param)


@pytest.mark.parametrize(
    ("query", "heading", "text"),
    [
        ("How long does refunding take?", " › Refunds", "Refunds take five days."),
        ("CAFE", "", "Ask in the café first."),
        ("prorate", " › Refunds › Partial credit", "```sh\n# not a heading\nledger prorate\n```"),
        ("再起動の方法は？", " › 障害対応", "データベースを再起動してください。"),
        ('days" NOT body:(five* NEAR', " › Refunds", "Refunds take five days."),
    ],
)
def test_the_best_passage_comes_first_with_its_headings(runbook, query, heading, text):
    assert runbook.search(query)[0] == Quote(f"money.md › Billing{heading}", text)


def test_an_underlined_heading_ends_the_sections_before_it(runbook):
    assert labels(runbook, "monthly") == ["money.md › Billing › Invoices"]


@pytest.mark.parametrize("query", ["", "what is the zebra?", "finance", "?!", "_"])
def test_unrelated_questions_find_nothing(runbook, query):
    assert runbook.search(query) == []


@example("\ud800")
@given(st.text(st.characters() | st.sampled_from('"*:^(){}-+\0\ud800')))
def test_no_query_is_read_as_syntax(runbook, noise):
    assert "money.md › Billing › Invoices" in labels(runbook, f"monthly {noise}")


def test_any_thread_may_search(runbook):
    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(lambda _: runbook.search("refund", limit=1), range(20)))
    assert found == [[Quote("money.md › Billing › Refunds", "Refunds take five days.")]] * 20


@given(
    st.lists(
        st.tuples(st.sampled_from([" ", "\n", "\n\n", "\n- ", "\n> "]), st.integers(1, 600)),
        max_size=8,
    )
)
def test_long_sections_are_cut_without_losing_a_word(runs):
    text = "".join(f"{gap}wörd{n}" for gap, count in runs for n in range(count)).strip()
    cut = [passage.text for passage in passages(f"# Long\n\n{text}")]
    assert " ".join(cut).split() == text.split()
    assert all(len(piece) < 2100 for piece in cut)


@pytest.mark.parametrize(
    ("head", "tail"), [("| key | value |\n|---|---|\n", "|"), ("```text\n", "|\n```")]
)
def test_each_piece_of_a_long_table_or_listing_stands_alone(tmp_path, head, tail):
    rows = "\n".join(f"| key{n} | value |" for n in range(500))
    [found] = library_of(tmp_path, long=head + rows.removesuffix("|") + tail).search("key250")
    assert found.text.startswith(head)
    assert found.text.endswith(tail)
    assert "key0 " not in found.text


def test_edits_are_noticed_and_a_bad_save_spoils_only_its_own_file(tmp_path):
    library = library_of(tmp_path, edited="apple", removed="apple", spoiled="apple", kept="apple")
    (tmp_path / "edited.md").write_text("banana")
    (tmp_path / "added.md").write_text("banana")
    (tmp_path / "removed.md").unlink()
    (tmp_path / "spoiled.md").write_bytes(b"apple \xff")
    assert labels(library, "apple") == ["kept.md"]
    assert labels(library, "banana") == ["added.md", "edited.md"]


def test_an_edit_that_keeps_size_and_date_is_noticed(tmp_path):
    library = library_of(tmp_path, fruit="apple")
    file = tmp_path / "fruit.md"
    before = file.stat()
    file.write_text("mango")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    while file.stat().st_ctime_ns == before.st_ctime_ns:  # The file system's clock is coarse.
        file.chmod(before.st_mode)
    assert labels(library, "mango") == ["fruit.md"]


def test_a_file_name_need_not_be_utf_8(tmp_path):
    library = library_of(tmp_path, **{os.fsdecode(b"caf\xe9"): "apple"})
    assert labels(library, "apple") == ["caf?.md"]


def test_a_folder_without_markdown_is_logged(tmp_path):
    (tmp_path / "handbook.pdf").write_text("apple")
    with capture_logs() as logs:
        Library([tmp_path])
    assert [line["folder"] for line in logs] == [str(tmp_path)]


@pytest.mark.parametrize("link", ["[café][Board]", "[café][]", "[café]"])
def test_a_passage_has_the_targets_of_links_that_are_defined_elsewhere(tmp_path, link):
    definitions = "[board]: https://a.test/1\n[café]: https://a.test/1\n"
    document = f"# Alerts\n\nOpen {link}, not `{link}`.\n\n# Other\n\nText.\n\n{definitions}"
    [found] = library_of(tmp_path, ops=document).search("alerts")
    assert found.text == f"Open [café](<https://a.test/1>), not `{link}`."


@pytest.mark.parametrize(
    ("query", "wanted", "other"),
    [
        ("दिन", "पांच दिन में", "दान करें"),
        ("คืนเงิน", "การคืนเงิน", "คนงาน"),
        ("warning", "⚠\ufe0fWarning", "⚠\ufe0f"),
    ],
)
def test_vowel_signs_are_part_of_a_word(tmp_path, query, wanted, other):
    assert labels(library_of(tmp_path, wanted=wanted, other=other), query) == ["wanted.md"]


def test_hidden_files_and_links_that_lead_out_are_not_read(tmp_path):
    folder = tmp_path / "docs"
    for name in ("out/a.md", "docs/.a.md", "docs/.git/a.md", "docs/a.txt", "docs/sub/a.MD"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("apple")
    links = {"out.md": "../out/a.md", "dir": "../out", "hid.md": ".a.md", "loop.md": "loop.md"}
    for name, target in (links | {"within.md": "sub/a.MD"}).items():
        (folder / name).symlink_to(target)
    assert sorted(labels(Library([folder]), "apple")) == ["sub/a.MD", "within.md"]
    assert "out.md" in labels(Library([folder], outside_links=True), "apple")


def test_several_sources_are_told_apart(tmp_path):
    for name in ("ops/README.md", "hr/README.md", "faq.md"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("apple")
    library = Library([tmp_path / "ops", tmp_path / "hr", tmp_path / "faq.md"])
    assert sorted(labels(library, "apple")) == ["faq.md", "hr/README.md", "ops/README.md"]


@pytest.mark.parametrize("source", ["docs", "docs/README.md"])
def test_sources_of_one_name_are_told_apart(tmp_path, source):
    for team in ("ops", "hr"):
        (tmp_path / team / "docs").mkdir(parents=True)
        (tmp_path / team / "docs/README.md").write_text("apple")
    library = Library([tmp_path / "ops" / source, tmp_path / "hr" / source])
    assert sorted(labels(library, "apple")) == ["hr/docs/README.md", "ops/docs/README.md"]


@pytest.mark.parametrize(
    ("content", "problem"),
    [("café".encode("latin-1"), "is not UTF-8"), (b"a" * 5_000_001, "is over 5 MB")],
    ids=["encoding", "size"],
)
def test_an_unreadable_file_is_named(tmp_path, content, problem):
    (tmp_path / "bad.md").write_bytes(content)
    with pytest.raises(UnreadableKnowledge, match=f"bad.md {problem}"):
        Library([tmp_path])


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(UnreadableKnowledge, match="runbooks does not exist"):
        Library([tmp_path / "runbooks"])


def test_a_heading_that_is_the_question_comes_first(tmp_path):
    (tmp_path / "a.md").write_text("# What is Acme?\n\nA shop.\n\n# Acme\n\nAcme, acme and acme.\n")
    assert Library([tmp_path]).search("what is acme")[0].text == "A shop."


def test_a_question_of_common_words_finds_only_its_own_heading(tmp_path):
    library = library_of(tmp_path, faq="# Who are we?\n\nA shop.\n\n# Who are we hiring?\n\nCooks.")
    assert labels(library, "who are we") == ["faq.md › Who are we?"]
    assert labels(library, "who") == []
