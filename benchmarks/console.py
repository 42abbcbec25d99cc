"""The console's pages, found by following its links from `/`."""

import html
import re
import time
from statistics import median

from yarl import URL

from benchmarks.run import Run, print_header, print_row
from benchmarks.world import World

_LINK = re.compile(r'<a\b[^>]*\bhref="(/[^"#]*)')


async def compare(run: Run, database: str, worlds: dict[str, World]) -> None:
    print_header(f"Pages on {database}, median ms", ["Page"], [*worlds])
    found = [await _crawl(world, run.scaled(5)) for world in worlds.values()]
    for page in found[-1]:
        print_row(f"`{page}`", *(times.get(page, "") for times in found))


async def _crawl(world: World, repeats: int) -> dict[str, float]:
    """Times the first page of each kind that a link leads to."""
    times: dict[str, float] = {}
    paths = ["/", "/metrics"]
    for path in paths:
        if (kind := _kind_of(URL(path))) in times:
            continue
        waits = []
        for _ in range(repeats):
            began = time.perf_counter()
            page = await world.request(path)
            waits.append(time.perf_counter() - began)
        times[kind] = median(waits) * 1000
        paths += map(html.unescape, _LINK.findall(page.body.decode()))
    return times


def _kind_of(url: URL) -> str:
    """Its address without the values that name one conversation, turn or page of a list."""
    query = "&".join(f"{name}=…" for name in url.query)
    return f"{url.path}?{query}" if query else url.path
