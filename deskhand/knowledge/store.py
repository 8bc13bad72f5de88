"""The stored index: one SQLite file, so that an update is whole or absent."""

import json
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from deskhand.knowledge.documents import Document, Origin, passage_id
from deskhand.knowledge.readers.content import Metadata
from deskhand.knowledge.summaries import IndexedDocument
from deskhand.state.errors import KnowledgeError
from deskhand.state.files import close_to_others, make_file, make_folder, with_journals
from deskhand.state.language import Language
from deskhand.state.replies import Source

# Raise it when the tables, the arrays or the way that terms are made change.
FORMAT_VERSION = 2
POSTING = np.dtype([("term", "<u4"), ("passage", "<u4"), ("count", "<u2")])
_VECTOR = np.dtype("<f4")
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE documents (
    id INTEGER PRIMARY KEY, folder TEXT NOT NULL, source TEXT NOT NULL, digest TEXT NOT NULL,
    language TEXT NOT NULL, metadata TEXT NOT NULL, passages INTEGER NOT NULL
);
-- Not unique: a source has a row for each set of metadata that its parts carry.
CREATE INDEX documents_by_origin ON documents (folder, source);
CREATE TABLE arrays (
    document INTEGER PRIMARY KEY REFERENCES documents ON DELETE CASCADE,
    vectors BLOB NOT NULL, postings BLOB NOT NULL
);
CREATE TABLE passages (
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE, position INTEGER NOT NULL,
    id TEXT NOT NULL, section TEXT, page INTEGER, content TEXT NOT NULL, PRIMARY KEY (document, position)
);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


@dataclass(frozen=True)
class StoredDocument:
    id: int
    language: Language
    metadata: Metadata
    vectors: NDArray[np.float32]  # a row for each passage, then one for the title
    postings: NDArray[np.void]


class Transaction:
    """One consistent view of the index."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def setting(self, name: str) -> Any:
        row = self._connection.execute("SELECT value FROM settings WHERE name = ?", (name,)).fetchone()
        return json.loads(row[0]) if row else None

    def set(self, name: str, value: object) -> None:
        self._connection.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", (name, json.dumps(value)))

    def is_empty(self) -> bool:
        return self._connection.execute("SELECT 1 FROM documents LIMIT 1").fetchone() is None

    def origins(self) -> list[Origin]:
        return [Origin(*row) for row in self._connection.execute("SELECT DISTINCT folder, source FROM documents")]

    def digest(self, origin: Origin) -> str | None:
        row = self._connection.execute(
            "SELECT digest FROM documents WHERE folder = ? AND source = ?", (origin.folder, origin.source)
        ).fetchone()
        return row[0] if row else None

    def listing(self) -> list[IndexedDocument]:
        rows = self._connection.execute(
            "SELECT folder, source, passages, metadata FROM documents ORDER BY folder, source"
        )
        listed = []
        for (folder, source), parts in groupby(rows, key=lambda row: row[:2]):
            counts, labels = zip(*((count, json.loads(metadata)) for *_, count, metadata in parts), strict=True)
            shared = {key: value for key, value in labels[0].items() if all(each.get(key) == value for each in labels)}
            listed.append(IndexedDocument(folder=folder, source=source, passages=sum(counts), metadata=shared))
        return listed

    def documents(self) -> Iterator[StoredDocument]:
        for number, language, metadata, passages, vectors, postings in self._connection.execute(
            "SELECT id, language, metadata, passages, vectors, postings"
            " FROM documents JOIN arrays ON document = id ORDER BY folder, source, id"
        ):
            matrix = np.frombuffer(vectors, _VECTOR).reshape(passages + 1, -1)
            yield StoredDocument(number, language, json.loads(metadata), matrix, np.frombuffer(postings, POSTING))

    def passage(self, document: int, position: int, score: float) -> Source:
        identifier, source, section, page, content, metadata = self._connection.execute(
            "SELECT passages.id, source, section, page, content, metadata"
            " FROM passages JOIN documents ON documents.id = document WHERE document = ? AND position = ?",
            (document, position),
        ).fetchone()
        return Source(
            id=identifier,
            source=source,
            section=section,
            page=page,
            content=content,
            relevance_score=score,
            metadata=json.loads(metadata),
        )

    def add(self, document: Document, vectors: NDArray[np.float32]) -> None:
        origin, passages = document.origin, list(enumerate(document.passages))
        metadata = json.dumps(document.metadata)
        number = self._connection.execute(
            "INSERT INTO documents VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            (origin.folder, origin.source, document.digest, document.language, metadata, len(passages)),
        ).lastrowid
        postings = (
            (term, position, min(count, 2**16 - 1))
            for position, passage in passages
            for term, count in document.term_counts(passage).items()
        )
        self._connection.execute(
            "INSERT INTO arrays VALUES (?, ?, ?)",
            (number, vectors.astype(_VECTOR).tobytes(), np.fromiter(postings, POSTING).tobytes()),
        )
        self._connection.executemany(
            "INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?)",
            (
                (
                    number,
                    position,
                    passage_id(origin.source, passage),
                    passage.section,
                    passage.page,
                    passage.content,
                )
                for position, passage in passages
            ),
        )

    def remove(self, origin: Origin) -> bool:
        """Whether it was there."""
        removed = self._connection.execute(
            "DELETE FROM documents WHERE folder = ? AND source = ?", (origin.folder, origin.source)
        )
        return removed.rowcount > 0

    def clear_settings(self) -> None:
        self._connection.execute("DELETE FROM settings")


class Store:
    """An index's folder. Each transaction has its own connection, so threads share nothing."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        close_to_others(*with_journals(folder / "index.db"))

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        with self._connect() as connection:
            connection.execute("BEGIN")
            yield Transaction(connection)

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        """Writers take turns, however long one takes. Readers see the old index until the commit."""
        with self._connect() as connection, FileLock(self.folder / "write.lock", mode=self._mode()):
            connection.execute("PRAGMA foreign_keys = ON")
            connection.execute("PRAGMA secure_delete = ON")  # Removed text does not linger in free pages.
            connection.execute("BEGIN IMMEDIATE")
            transaction = Transaction(connection)
            yield transaction
            if connection.total_changes:
                # Random, not a counter: an index that was deleted and rebuilt must not pass for the old one.
                transaction.set("revision", uuid.uuid4().hex)
            connection.execute("COMMIT")

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        file = self.folder / "index.db"
        try:
            if not file.exists():
                self._create(file)
            with closing(sqlite3.connect(file, timeout=30, isolation_level=None)) as connection:
                (version,) = connection.execute("PRAGMA user_version").fetchone()
                if version != FORMAT_VERSION:
                    raise KnowledgeError(
                        f"The index in {self.folder} has format {version}, and this deskhand reads format "
                        f"{FORMAT_VERSION}: upgrade deskhand, or delete that folder and ingest again."
                    )
                yield connection
        except (sqlite3.Error, OSError) as error:
            raise KnowledgeError(
                f"Cannot use the index in {self.folder} ({error}): check that it is a writable folder with "
                "free space; if it is damaged, delete it and ingest again."
            ) from error

    def _mode(self) -> int:
        return (self.folder / "index.db").stat().st_mode & 0o660

    def _create(self, file: Path) -> None:
        make_folder(self.folder)
        with FileLock(self.folder / "create.lock", mode=0o600):
            if file.exists():
                return
            # Built aside, so that nobody opens a file that has no tables yet.
            draft = file.with_suffix(".new")
            draft.unlink(missing_ok=True)
            make_file(draft)
            with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
                connection.executescript(_SCHEMA)
            draft.replace(file)
