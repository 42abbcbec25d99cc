"""Group commit and the tables' own rules, on both databases."""

import asyncio

from msgspec.structs import replace

from turnpost.store import meters
from turnpost.store.rows import CallRow, ConversationRow, JournalRow, Note, OutboxRow

CALL = CallRow("c1", "run", "step", "slack:T:C", "slack:U", "ops", "restart", "{}", 1, "done")


def put(*rows):
    async def change(transaction):
        for row in rows:
            transaction.put(replace(row))

    return change


def append(word):
    async def change(transaction):
        note = await transaction.get(Note, "log") or Note("log", "", 0)
        transaction.put(replace(note, value=f"{note.value} {word}"))
        return transaction

    return change


async def appended(store):
    [note] = await store.read(Note.table.select())
    return note.value.split()


async def test_writes_share_commits_and_keep_their_order(store):
    words = [*map(str, range(1000))]
    transactions = await asyncio.gather(*(store.write(append(word)) for word in words))
    assert await appended(store) == words
    assert len(set(transactions)) < len(words) / 10


async def test_writers_on_two_connections_lose_no_update(store, store_at, database_url):
    async def append_all(store, letter):
        for _ in range(20):
            await store.write(append(letter))

    async with store_at(database_url) as other:
        await asyncio.gather(append_all(store, "a"), append_all(other, "b"))
    assert sorted(await appended(store)) == ["a"] * 20 + ["b"] * 20


async def test_rows_kept_between_commits_follow_other_writers_and_rollbacks(
    store, store_at, database_url
):
    async def spend(transaction):
        await meters.spend(transaction, "ana", 1)
        return (await meters.usage_of(transaction, "ana")).tokens

    async def spend_and_raise(transaction):
        await spend(transaction)
        raise LookupError

    async with store_at(database_url) as other:
        totals = [await each.write(spend) for each in (store, store, other, store, other, store)]
    assert totals == [1, 2, 3, 4, 5, 6]
    writes = store.write(spend), store.write(spend_and_raise), store.write(spend)
    assert (await asyncio.gather(*writes, return_exceptions=True))[::2] == [7, 8]


async def test_a_bad_write_is_refused_whole_and_spoils_no_other(store):
    async def raises_midway(transaction):
        await append("bad")(transaction)
        raise LookupError

    stray = Note("stray", "", 0)
    bad_writes = {
        "LookupError": raises_midway,
        "held_or_due": put(stray, ConversationRow("k", 0, 0, holder="me", due_at=1)),
        "counts": put(stray, ConversationRow("k", 0, 0, queued=-1)),
        "part_state": put(stray, OutboxRow("k", 1, 0, "p", "U", 1, "{}", "{}", state="sent")),
        "unique": put(stray, CALL, replace(CALL, id="c2")),
        "null": put(stray, Note("empty", None, 0)),
    }
    writes = [(store.write(append(rule)), store.write(bad)) for rule, bad in bad_writes.items()]
    for rule, (good, bad) in zip(bad_writes, writes, strict=True):
        await good
        [error] = await asyncio.gather(bad, return_exceptions=True)
        assert rule.lower() in repr(error).lower()
    assert await appended(store) == [*bad_writes]
    assert store.healthy


async def test_json_is_read_as_text_whether_written_as_text_or_as_bytes(store):
    json = '{"text": "é🙂 \\u0000 \\\\x41"}'
    written = enumerate([json, json.encode(), json, json.encode()])
    await store.write(put(*(JournalRow("run", str(step), value) for step, value in written)))
    assert [row.value for row in await store.read(JournalRow.table.select())] == [json] * 4
