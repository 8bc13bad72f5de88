"""The SQLite file behind a sample back end: seeded at first use, with writes that happen once."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from deskhand.state.errors import InputError, StorageError
from deskhand.state.files import close_to_others, make_file

Result = TypeVar("Result", bound=BaseModel)

_BUSY_SECONDS = 20  # under a tool's time-out


@dataclass(frozen=True)
class EmbeddedDatabase:
    path: Path
    seed: Callable[[sqlite3.Connection], None]
    version: int = 1

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        """One transaction on a connection of its own, so that any thread or process may call it."""
        try:
            make_file(self.path)
            with closing(sqlite3.connect(self.path, timeout=_BUSY_SECONDS, isolation_level=None)) as db:
                db.row_factory = sqlite3.Row
                db.execute("PRAGMA foreign_keys = ON")
                if _version(db) != self.version:
                    self._seed_once(db)
                close_to_others(self.path)
                with db:
                    db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                    yield db
        except (sqlite3.Error, OSError) as error:
            raise StorageError(
                f"Cannot use the sample records at {self.path}: {error}. Check the disk and the file's "
                "permissions, or delete the file to get new ones."
            ) from error

    def once(self, key: str, request: str, kind: type[Result], write: Callable[[sqlite3.Connection], Result]) -> Result:
        """Make a write and keep its result in one transaction, or give the result that `key` already has."""
        require_key(key)
        with self.transaction(write=True) as db:
            if row := db.execute("SELECT * FROM writes WHERE key = ?", (key,)).fetchone():
                if row["request"] != request:
                    raise InputError(f"The key {key!r} was used for another write. Give each write its own.")
                return kind.model_validate_json(row["result"])
            result = write(db)
            db.execute("INSERT INTO writes VALUES (?, ?, ?)", (key, request, result.model_dump_json()))
            return result

    def earlier(self, key: str) -> dict[str, Any] | None:
        """The result that `key` has. The write lock waits out a write under way, so None means it never happened."""
        with self.transaction(write=True) as db:
            row = db.execute("SELECT result FROM writes WHERE key = ?", (key,)).fetchone()
        return dict(json.loads(row["result"])) if row else None

    def _seed_once(self, db: sqlite3.Connection) -> None:
        with db:
            db.execute("BEGIN IMMEDIATE")
            version = _version(db)  # another process may have seeded it while we waited
            if version > self.version:
                raise StorageError(f"The sample records at {self.path} are from a newer release. Upgrade deskhand.")
            if version == self.version:
                return
            if db.execute("SELECT 1 FROM sqlite_master").fetchone():
                raise StorageError(
                    f"{self.path} is another program's database. Give the sample records their own file."
                )
            db.execute("CREATE TABLE writes (key TEXT PRIMARY KEY, request TEXT NOT NULL, result TEXT NOT NULL)")
            self.seed(db)
            db.execute(f"PRAGMA user_version = {self.version}")


def require_key(key: str) -> None:
    if not key:
        raise InputError("A write needs an idempotency key. Give each write its own.")


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])
