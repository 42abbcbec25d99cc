"""How long a reply takes to render, and how that grows with its size."""

import time
from collections.abc import Callable

from benchmarks.run import Run, print_header, print_row
from benchmarks.texts import SECTION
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


async def measure(run: Run) -> None:
    print_header("Rendering a reply, in µs", ["Reply"], [*FORMATS])
    for name, markdown in REPLIES.items():
        times = (seconds(render, markdown, run.scaled(1000)) for render in FORMATS.values())
        print_row(name, *(round(each * 1e6) for each in times))
    size = run.scaled(1_000_000)
    title = f"Rendering {size // 1000:,} KB, in ms (times a tenth of it)"
    print_header(title, ["Shape"], [*FORMATS])
    for name, shape in SHAPES.items():
        cells = []
        for render in FORMATS.values():
            small, large = seconds(render, shape(size // 10), 3), seconds(render, shape(size), 2)
            cells.append(f"{large * 1e3:.0f} ({large / small:.0f}×)")
        print_row(name, *cells)
