"""How long a reply takes to render, and how that grows with its size. Prints Markdown tables."""

import time
from collections.abc import Callable

from turnpost.adapters.github import render as github
from turnpost.adapters.plain import render as plain
from turnpost.adapters.slack import render as slack
from turnpost.adapters.telegram import render as telegram

FORMATS = {
    "Telegram": telegram.render,
    "Slack": slack.render,
    "GitHub": github.render,
    "plain": plain.render,
}
SECTION = """\
## Why the import is slow

The nightly import spends **most of its time** waiting for locks, not reading rows. Each batch \
opens its own transaction, and the café's report job holds the same table for minutes 🐢.

1. Raise `batch_size` from 50 to 500
2. Move the report to a replica
   - it only reads, so *some lag* is fine
3. Watch the queue for a day

```sql
SELECT pid, wait_event FROM pg_stat_activity WHERE state <> 'idle';
```

The [locking guide](https://example.com/docs/locks) lists which statements block each other. \
If the wait stays above 2 s, send me the output.

"""
REPLIES = {
    "one line": "Yes, the deploy finished **ten minutes** ago.",
    "600 B": SECTION,
    "3 KB": SECTION * 5,
}


def repeated(unit: str, head: str = "", tail: str = "") -> Callable[[int], str]:
    return lambda size: head + unit * (size // len(unit.encode())) + tail


SHAPES = {
    "ordinary reply": repeated(SECTION),
    "one word": repeated("x"),
    "flags, no spaces": repeated("🇳🇴"),
    "one code block": repeated("total += price\n", head="```\n"),
    "one table": repeated("| tea | 12 | kg | dry |\n", head="a | b | c | d\n-|-|-|-\n"),
    "dense formatting": repeated("**ab** `cd` "),
    "nested quotes": repeated("> ", tail="deep"),
    "nested lists": repeated("- ", tail="deep"),
    "nested emphasis": lambda size: "*a **b " * (size // 14) + "c** d* " * (size // 14),
    "unclosed brackets": repeated("[a]( <b "),
}


def seconds(render: Callable[[str], object], markdown: str, runs: int) -> float:
    """The best run, in CPU time, so that other work on the machine counts less."""
    times = []
    for _ in range(runs):
        start = time.process_time()
        render(markdown)
        times.append(time.process_time() - start)
    return min(times)


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_header(title: str) -> None:
    print_row(title, *FORMATS)
    print_row("---", *["--:"] * len(FORMATS))


def main() -> None:
    print_header("Reply, in µs")
    for name, markdown in REPLIES.items():
        print_row(name, *(f"{seconds(r, markdown, 3000) * 1e6:.0f}" for r in FORMATS.values()))
    print()
    print_header("1 MB, in ms (times 100 KB)")
    for name, shape in SHAPES.items():
        cells = []
        for render in FORMATS.values():
            small, large = seconds(render, shape(100_000), 3), seconds(render, shape(1_000_000), 2)
            cells.append(f"{large * 1e3:.0f} ({large / small:.0f}×)")
        print_row(name, *cells)


if __name__ == "__main__":
    main()
