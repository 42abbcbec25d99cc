"""What the benchmarks of one run share: its options, its databases and its report."""

import signal
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory, mkdtemp

from tests import postgres

DATABASES = {"sqlite": "SQLite", "postgresql": "PostgreSQL"}


class Run(ExitStack):
    """Use as `with`, which removes the folders and stops PostgreSQL."""

    def __init__(self, seed: int, quick: bool, databases: Collection[str]) -> None:
        super().__init__()
        # Unwind as for Ctrl-C, since PostgreSQL would outlive this process.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        self.random, self.quick, self.databases = Random(seed), quick, databases
        self.missed: list[str] = []
        self._folder = self.enter_context(TemporaryDirectory(prefix="turnpost-bench-"))

    def scaled(self, full: int) -> int:
        """A count, cut down in a quick run."""
        return max(full // 50, 1) if self.quick else full

    def new_folder(self) -> Path:
        return Path(mkdtemp(dir=self._folder))

    def new_database(self, kind: str) -> str:
        if kind == "sqlite":
            return f"sqlite:///{self.new_folder()}/turnpost.db"
        return str(self._postgres.new_database())

    def target(self, claim: str, met: bool) -> None:
        verdict = "met" if met else "MISSED"
        print(f"\nTarget: {claim}: {'not judged in a quick run' if self.quick else verdict}.")
        if not met:
            self.missed.append(claim)

    @cached_property
    def _postgres(self) -> postgres.Server:
        return self.enter_context(postgres.running(durable=True))


def print_header(title: str, labels: Sequence[str], figures: Sequence[str]) -> None:
    print(f"\n### {title}\n")
    print_row(*labels, *figures)
    print_row(*["---"] * len(labels), *["--:"] * len(figures))


def print_row(*cells: str | float) -> None:
    print(f"| {' | '.join(map(_written, cells))} |", flush=True)


def _written(cell: str | float) -> str:
    if isinstance(cell, float):
        return f"{cell:,.{0 if cell >= 100 else 1 if cell >= 10 else 2}f}"
    return cell if isinstance(cell, str) else f"{cell:,}"
