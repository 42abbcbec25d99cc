"""Rate limits and daily token counts. They live in the store, so a restart resets nothing."""

import time
from collections.abc import Sequence
from functools import lru_cache
from operator import itemgetter

import msgspec

from turnpost.contracts.adapter import Rate
from turnpost.store.rows import MeterRow, UsageRow
from turnpost.store.transaction import Reads, Transaction, to_json

EVERYBODY = "*"
DAY = 24 * 3600

# A mark counts the uses from its first moment to its last. Merging close ones bounds their number.
_decode_marks = msgspec.json.Decoder(list[tuple[float, float, int]]).decode
_uses = itemgetter(2)
_MARKS_IN_WINDOW = 10


@lru_cache(maxsize=1024)
def meter_key(rate: Rate) -> str:
    return f"{rate.scope} {rate.seconds:g}"


async def take(
    transaction: Transaction, rates: Sequence[Rate], *, use: bool = True
) -> float | None:
    """Use each rate once; or, if one is used up, use none and say when to ask again."""
    now, meters, free_at = transaction.now, [], 0.0
    for rate in rates:
        meter, since = await _meter(transaction, rate), now - rate.seconds
        marks = [mark for mark in _decode_marks(meter.marks) if mark[1] > since]
        if sum(map(_uses, marks)) >= rate.posts:
            free_at = max(free_at, marks[0][1] + rate.seconds)
        free_at = max(free_at, meter.held_until)
        meters.append((rate, meter, marks))
    if free_at > now:
        return free_at
    for rate, meter, marks in meters if use else ():
        if marks and now - marks[-1][0] < rate.seconds / _MARKS_IN_WINDOW:
            marks[-1] = (marks[-1][0], now, marks[-1][2] + 1)
        else:
            marks.append((now, now, 1))
        meter.marks, meter.at = to_json(marks), now
        transaction.put(meter)
    return None


async def give_back(transaction: Transaction, rate: Rate) -> None:
    """Undo the latest use."""
    meter = await _meter(transaction, rate)
    if marks := _decode_marks(meter.marks):
        first, last, uses = marks.pop()
        meter.marks = to_json([*marks, (first, last, uses - 1)] if uses > 1 else marks)
        transaction.put(meter)


async def hold(transaction: Transaction, rate: Rate, until: float) -> None:
    meter = await _meter(transaction, rate)
    meter.held_until = meter.at = max(meter.held_until, until)
    transaction.put(meter)


async def _meter(transaction: Transaction, rate: Rate) -> MeterRow:
    return await transaction.get(MeterRow, meter_key(rate)) or MeterRow(meter_key(rate))


@lru_cache(maxsize=1024)
def usage_key(person: str, day: float) -> str:
    """`day` counts from 1970."""
    return f"{time.strftime('%Y-%m-%d', time.gmtime(day * DAY))} {person}"


@lru_cache(maxsize=1024)
def reads(person: str, rate: Rate, day: float) -> Reads:
    """The rows behind a person's limits."""
    usage = ((UsageRow, usage_key(spender, day)) for spender in (person, EVERYBODY))
    return ((MeterRow, meter_key(rate)), *usage)


async def usage_of(transaction: Transaction, person: str) -> UsageRow:
    key = usage_key(person, transaction.now // DAY)
    return await transaction.get(UsageRow, key) or UsageRow(key)


async def spend(transaction: Transaction, person: str, tokens: int) -> None:
    for spender in (person, EVERYBODY) if tokens else ():
        usage = await usage_of(transaction, spender)
        usage.tokens += tokens
        transaction.put(usage)
