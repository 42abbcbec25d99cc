import json
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from turnpost import logs
from turnpost.cli.route import route

CONFIG = """
builtin_agents = []
agents.billing.patterns = ["refund"]
agents.chat.priority = 10
"""
TABLE = r"""label \ routed to  1  2
 1 billing         1  1
 2 (none)          .  1
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # The runner's streams close with each run, and the logger would outlive them.
    monkeypatch.setattr(logs, "configure", lambda: None)
    Path("turnpost.toml").write_text(CONFIG)
    app = typer.Typer()
    app.command()(route)
    return lambda *arguments, stdin=None: CliRunner().invoke(app, arguments, input=stdin)


def request(text, **fields):
    return json.dumps({"messages": [{"role": "user", "content": text}]} | fields)


def test_a_message(run):
    assert run("a", "refund").stdout.startswith("billing (pattern): ")
    assert json.loads(run("--json", "hello").stdout)["agent"] == "chat"


def test_a_bad_line_is_reported_and_the_rest_go_on(run):
    lines = [f"\ufeff{request('refund', id=1)}", "", "{oops", request("refund", source="slack")]
    result = run("--json", stdin="\r\n".join(lines))
    answers = map(json.loads, result.stdout.splitlines())
    assert [(a["should_respond"], a["agent"], a["tier"]) for a in answers] == [
        (True, "billing", "pattern"),
        (False, None, "gate"),
    ]
    assert result.stderr.startswith("line 3: ")
    assert result.exit_code == 1


@pytest.mark.parametrize(
    "content",
    [
        'text,agent\n"refund, please",billing\nmy invoice,billing\nhello,\n',
        "\ufeffTests\r\n\r\nAgent;Text\r\nBilling;refund, please\r\nbilling;invoice\r\n;hi\r\n;",
        '{"text": "refund", "agent": "billing"}\n{"text": "invoice", "agent": "billing"}\n'
        + request("hello", expect={"agent": None}),
    ],
)
def test_eval_prints_a_confusion_table(run, content):
    Path("cases").write_text(content, encoding="utf-8")
    result = run("--eval", "cases")
    assert result.stdout.startswith(TABLE)
    assert "Decided with no model: 1 of 2 (50.0%)" in result.stdout
    assert result.exit_code == 0


def test_eval_scores_the_gate(run):
    texts = ("@turnpost hello", "hello")
    lines = [request(text, source="slack", expect={"should_respond": True}) for text in texts]
    Path("cases").write_text("\n".join(lines))
    assert run("--eval", "cases").stdout.splitlines() == [
        "Gate precision: 1 of 1 (100.0%)",
        "Gate recall: 1 of 2 (50.0%)",
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"text,agent\nhi,biling\n", "line 2: there is no agent 'biling'"),
        (b"text,agent\nhi, you,chat\n", "line 2: there are too many cells"),
        (b'{"text": "hi"}', "line 1: there is no label"),
        (b"one,two\n", "the columns text and agent"),
        ("text,agent".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_eval_names_what_is_wrong(run, content, cause):
    Path("cases").write_bytes(content)
    result = run("--eval", "cases")
    assert cause in result.stderr
    assert result.exit_code == 1
