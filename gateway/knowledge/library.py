"""A full-text index of Markdown files, in memory, that follows their edits."""

import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from turnpost.knowledge import files, terms
from turnpost.knowledge.passages import passages
from turnpost.logs import log
from turnpost.messages import Quote

# Without the marks, Mn and Mc, a vowel sign of Hindi or Thai would count as a space.
_SCHEMA = """
CREATE VIRTUAL TABLE passages USING fts5(
    heading, trail, body, label UNINDEXED, text UNINDEXED, file UNINDEXED,
    tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* Co Mn Mc'"
)"""
# A passage's own heading says most about it; the file's name and the headings above say less.
_SEARCH = """
SELECT label, text, substr(rtrim(label, '?'), -length(:heading)) = :heading COLLATE NOCASE AS asked
FROM passages WHERE passages MATCH :terms AND (asked OR NOT :only_asked)
ORDER BY asked DESC, bm25(passages, 4, 2, 1), label, rowid LIMIT :limit"""

type _File = tuple[Path, str]
type _Version = tuple[int, int, int, int]


class Library:
    """Reads its folders at once, raising `UnreadableKnowledge`. Any thread may search it."""

    def __init__(
        self, folders: Sequence[Path], *, outside_links: bool = False, recheck_seconds: float = 2
    ) -> None:
        self._folders = folders
        self._outside_links = outside_links
        self._recheck_seconds = recheck_seconds
        self._lock = threading.Lock()
        self._index = sqlite3.connect(":memory:", check_same_thread=False, autocommit=False)
        weakref.finalize(self, self._index.close)
        self._index.execute(_SCHEMA)
        for folder in folders:
            if not folder.exists():
                raise files.UnreadableKnowledge(folder, "does not exist")
            if not any(files.markdown_in(folder, outside_links=outside_links)):
                log.warning("a knowledge folder has no Markdown to read", folder=str(folder))
        self._versions = dict(self._scan())
        for file in self._versions:
            self._add(file, files.read(file[0]))
        self._index.commit()
        self._checked_at = time.monotonic()

    def search(self, query: str, limit: int = 5) -> list[Quote]:
        """The best passages first, each labelled with its file and headings."""
        # A heading that is the very question comes first, however common its words are.
        question = _encodable(" ".join(query[:200].split()).rstrip("?"))
        expression = terms.any_of(query)
        parameters = {
            "terms": expression or terms.in_heading(question),
            "only_asked": not expression,
            "heading": f"› {question}",
            "limit": limit,
        }
        with self._lock:
            if time.monotonic() - self._checked_at >= self._recheck_seconds:
                self._follow_edits()
            rows = self._index.execute(_SEARCH, parameters)
            return [Quote(label, text) for label, text, _ in rows]

    def _scan(self) -> Iterator[tuple[_File, _Version]]:
        for folder in self._folders:
            prefix = _prefix(folder, self._folders)
            for path, name in files.markdown_in(folder, outside_links=self._outside_links):
                with suppress(FileNotFoundError):  # Editors save by replacing the file.
                    status = path.stat()
                    # A copy may keep the old mtime, and a repaired permission changes only ctime.
                    version = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
                    yield (path, _encodable(prefix + name)), version

    def _follow_edits(self) -> None:
        before, self._versions = self._versions, dict(self._scan())
        if stale := {str(file) for file, _ in before.items() - self._versions.items()}:
            rows = self._index.execute("SELECT rowid, file FROM passages")
            gone = [(row,) for row, file in rows if file in stale]
            self._index.executemany("DELETE FROM passages WHERE rowid = ?", gone)
        for file, _ in self._versions.items() - before.items():
            try:
                self._add(file, files.read(file[0]))
            except files.UnreadableKnowledge as error:
                # One bad save must not stop a running agent from using the other files.
                log.warning("knowledge file skipped", error=error)
        self._index.commit()
        self._checked_at = time.monotonic()

    def _add(self, file: _File, document: str) -> None:
        _, name = file
        for passage in passages(document):
            *above, heading = Path(name).with_suffix("").as_posix(), *passage.headings
            searched = map(terms.indexed, (heading, " ".join(above), passage.text))
            label = " › ".join((name, *passage.headings))
            self._index.execute(
                "INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?)",
                (*searched, label, passage.text, str(file)),
            )


def _prefix(source: Path, sources: Sequence[Path]) -> str:
    """As much of its path as tells it from the others, since each may have a README.md."""
    others, count = [other.parts for other in sources if other != source], 1
    while any(other[-count:] == source.parts[-count:] for other in others):
        count += 1
    names = source.parts[-count : None if source.is_dir() else -1] if others else ()
    return "".join(f"{name}/" for name in names)


def _encodable(text: str) -> str:
    """SQLite refuses the lone surrogates that stand for the bytes of a name that is not UTF-8."""
    return text.encode(errors="replace").decode()
