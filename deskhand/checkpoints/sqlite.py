"""A SQLite file, shared by any number of threads and processes on one machine."""

import hashlib
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.sqlite import SqliteSaver

from deskhand.checkpoints.database import CLOSED, Row, Session, ThreadBusy
from deskhand.checkpoints.migrations import MIGRATIONS, migrate, stored_version
from deskhand.checkpoints.saver import plain_serializer
from deskhand.state.errors import StorageError

_BUSY_SECONDS = 60
_REMEDIES = {
    "SQLITE_NOTADB": "Choose another path, or restore a backup.",
    "SQLITE_CORRUPT": "Restore a backup.",
    "SQLITE_FULL": "Free some disk space, then call recover().",
    "SQLITE_BUSY": "Another program keeps it locked; stop that program.",
}


class _Connection(sqlite3.Connection):
    def commit(self) -> None:
        """Only `transaction` commits. LangGraph's saver would, even after a failure and inside a larger one."""


class SqliteDatabase:
    is_local = True
    skip_locked = ""

    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        self._locks = self.path.with_name(f"{self.path.name}-locks")
        # Threads share one connection: they queue here, rather than sleep in SQLite's busy handler.
        self._turnstile = threading.RLock()
        with self._guarded():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            # SQLite would open it and leave read-only journals, which still refuse writes once the file is mended.
            if self.path.exists() and not os.access(self.path, os.W_OK):
                raise StorageError(f"The database {self.path} is read-only. Make it writable for this user.")
            self.connection = sqlite3.connect(
                self.path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False, factory=_Connection
            )
        self._saver = SqliteSaver(self.connection, serde=plain_serializer())
        try:
            self._set_up()
        except BaseException:
            self.connection.close()
            raise

    def __str__(self) -> str:
        return str(self.path)

    def _set_up(self) -> None:
        known = self.rows("SELECT 1 FROM sqlite_master WHERE name = 'deskhand_schema'")
        version = stored_version(self) if known else 0
        # The switch to WAL ignores the busy time-out, so processes take turns at it.
        with self.hold("set-up"), self._guarded():
            self._saver.setup()
            self.execute("PRAGMA synchronous = NORMAL")
            self.execute("PRAGMA fullfsync = ON")  # on macOS a plain fsync stops at the drive's cache
            self.rows("PRAGMA secure_delete = ON")
            if version < len(MIGRATIONS):
                migrate(self, serial="INTEGER PRIMARY KEY")

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        # Never for ever: its holder may be the garbage collector, closing a host's stream that waits for us.
        if not self._turnstile.acquire(timeout=_BUSY_SECONDS):
            raise StorageError(f"The database {self.path} has been busy for {_BUSY_SECONDS} s. Call recover().")
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise self._explained(error) from error
        finally:
            self._turnstile.release()

    def _explained(self, error: Exception) -> StorageError:
        if isinstance(error, sqlite3.ProgrammingError) and "closed" in str(error):
            return StorageError(CLOSED)
        remedy = _REMEDIES.get(
            getattr(error, "sqlite_errorname", ""),
            "Check that it is a deskhand database, in a writable folder on a disk with free space.",
        )
        return StorageError(f"Cannot use the database {self.path}: {error}. {remedy}")

    def execute(self, sql: str, *parameters: Any) -> int:
        with self._guarded():
            return self.connection.execute(sql, parameters).rowcount

    def rows(self, sql: str, *parameters: Any) -> list[Row]:
        with self._guarded():
            cursor = self.connection.execute(sql, parameters)
            names = [column[0] for column in cursor.description or ()]
            return [dict(zip(names, values, strict=True)) for values in cursor]

    @contextmanager
    def transaction(self, *, durable: bool = False, one_at_a_time: str | None = None) -> Iterator[None]:
        """No two overlap here."""
        with self._guarded(), ExitStack() as afterwards:
            if self.connection.in_transaction:
                yield
                return
            if durable:
                self.connection.execute("PRAGMA synchronous = FULL")
                afterwards.callback(self.connection.execute, "PRAGMA synchronous = NORMAL")
            self.connection.execute("BEGIN IMMEDIATE")
            afterwards.callback(self.connection.rollback)  # does nothing after a commit
            yield
            self.connection.execute("COMMIT")

    @contextmanager
    def hold(self, thread: str, timeout: float | None = None) -> Iterator[Session]:
        path = self._locks / hashlib.sha256(thread.encode()).hexdigest()[:32]
        lock = FileLock(path, thread_local=False, fallback_to_soft=False)
        try:
            # Never "for ever": filelock would take a pooled thread that waits for another run for a deadlock.
            lock.acquire(timeout=1e9 if timeout is None else timeout, poll_interval=0.01)
        except Timeout:
            raise ThreadBusy(thread) from None
        except OSError as error:
            raise self._explained(error) from error
        try:
            yield self
        finally:
            # filelock does not trust a lock on an unlinked file, so a waiter makes a new one.
            with suppress(OSError):
                path.unlink()
            lock.release()

    @contextmanager
    def checkpointer(self, thread: str | None, *, writing: bool = False) -> Iterator[BaseCheckpointSaver[Any]]:
        with self.transaction() if writing else self._guarded():
            yield self._saver

    def prune_checkpoints(self, session: Session, thread: str) -> None:
        latest = "SELECT MAX(checkpoint_id) FROM checkpoints WHERE thread_id = ? AND checkpoint_ns = ''"
        for table in ("writes", "checkpoints"):
            session.execute(f"DELETE FROM {table} WHERE thread_id = ? AND checkpoint_id <> ({latest})", thread, thread)

    def scrub(self) -> None:
        # `secure_delete` misses the copies that a row leaves behind when it moves to another page.
        self.execute("VACUUM")
        self.rows("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self._turnstile:
            self.connection.close()
