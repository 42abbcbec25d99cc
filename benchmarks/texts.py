"""What people and the model write. A message ends in a numbered tag, which its reply repeats."""

import re
from random import Random
from typing import NamedTuple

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
_WORDS = re.findall(r"[a-zé]{2,}", SECTION)
_ASKED, _ANSWERED = re.compile(r"\bask(\d+)"), re.compile(r"\bdone(\d+)")


class Size(NamedTuple):
    name: str
    message_words: int
    reply_sections: int


SMALL = Size("small", 12, 1)
LARGE = Size("large", 600, 20)
"""A message near Telegram's limit, and a reply that Telegram and Slack get in several parts."""


def prose(random: Random, size: Size) -> str:
    return " ".join(random.choices(_WORDS, k=size.message_words))


def tagged(text: str, number: int) -> str:
    return f"{text} ask{number}"


def reply_to(message: str, size: Size) -> str:
    """The tags come last, so that a reply counts as posted with its last part."""
    return SECTION * size.reply_sections + " ".join(f"done{n}" for n in asked_in(message))


def asked_in(message: str) -> list[int]:
    return [*map(int, _ASKED.findall(message))]


def answered_in(reply: str) -> list[int]:
    return [*map(int, _ANSWERED.findall(reply))]
