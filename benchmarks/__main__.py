"""Run the benchmarks and print their figures as Markdown. Exits with 1 if a target is missed."""

import argparse
import os
import platform
import sys
import time

import psutil

from benchmarks import backlog, commands, large_store, render, routing, startup, turns
from benchmarks.process import isolate_environment
from benchmarks.run import DATABASES, Run
from turnpost import app

BENCHMARKS = {
    "turns": turns.measure,
    "commands": commands.measure,
    "startup": startup.measure,
    "backlog": backlog.measure,
    "large-store": large_store.measure,
    "render": render.measure,
    "routing": routing.measure,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", choices=BENCHMARKS, help="default: all")
    parser.add_argument("--quick", action="store_true", help="only show that each one works")
    parser.add_argument("--seed", type=int, default=1, help="for the texts and the load")
    parser.add_argument("--database", choices=DATABASES, help="default: both")
    given = parser.parse_args()
    isolate_environment()

    print(
        f"Python {platform.python_version()} on {platform.system()} {platform.machine()}, "
        f"{os.process_cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GB, "
        f"seed {given.seed}. Platforms and the model are fakes on loopback."
    )
    with Run(given.seed, given.quick, [given.database] if given.database else DATABASES) as run:
        for name in given.names or BENCHMARKS:
            began = time.perf_counter()
            run.random.seed(given.seed)
            app.run(BENCHMARKS[name](run))
            print(f"\n({name} took {time.perf_counter() - began:.0f} s)", file=sys.stderr)
    if run.missed and not run.quick:
        sys.exit(f"Missed: {'; '.join(run.missed)}")


if __name__ == "__main__":
    main()
