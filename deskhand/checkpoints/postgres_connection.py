"""One connection to PostgreSQL. It never reconnects: its locks end with it, and so must the runs that held them."""

import os
import re
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

import psycopg
from langgraph.checkpoint.postgres import PostgresSaver
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus
from psycopg.rows import DictRow, dict_row

from deskhand.checkpoints.database import CLOSED, Row, lock_number
from deskhand.checkpoints.saver import plain_serializer
from deskhand.state.errors import InputError, StorageError

SCHEMA = "deskhand"  # LangGraph's server has tables of the same names in `public`
_OLDEST_SERVER = 14

# Each side gives up on a silent peer after about 30 s. The URL may set other values for ours.
_CLIENT_SETTINGS = {
    "application_name": "deskhand",
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25_000,
}
_SERVER_SETTINGS = f"""
    SET search_path = {SCHEMA};
    SET default_transaction_isolation = 'read committed';
    SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
    SET tcp_user_timeout = 30000;
    SET idle_in_transaction_session_timeout = 30000;
    SET idle_session_timeout = 0;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'
"""
_GRANT = f"Let this role create the schema {SCHEMA}, or make it that schema's owner."
_REMEDIES = {
    "25006": "Give the URL of the primary server, not of a read-only one.",
    "3F000": _GRANT,  # a schema that the role may not use looks absent
    "42501": _GRANT,
    "53100": "Free some disk space on the server, then call recover().",
}


class Address:
    """A URL, whose password stays out of every message."""

    def __init__(self, url: str) -> None:
        try:
            self.settings: dict[str, Any] = {**_CLIENT_SETTINGS, **conninfo_to_dict(url), "client_encoding": "UTF8"}
        except (psycopg.Error, UnicodeError):
            self.settings = {}
        # An unescaped @ or / in a password puts part of it in the host, the port or the name.
        where = "".join(str(self.settings.get(part, "")) for part in ("host", "dbname"))
        if not self.settings or "@" in where or not re.fullmatch("[0-9,]*", self.settings.get("port", "")):
            raise InputError(
                "The PostgreSQL URL cannot be read. Write postgresql://USER:PASSWORD@HOST:PORT/NAME, "
                "with any @ / % or space in the password percent-encoded."
            )

    def __str__(self) -> str:
        host, port, name = (self.settings.get(part, "") for part in ("host", "port", "dbname"))
        return f"postgresql://{host}{f':{port}' if port else ''}/{name}"


class PostgresConnection:
    """A `Session`. Threads share it, one statement or transaction at a time."""

    skip_locked = "FOR UPDATE SKIP LOCKED"

    def __init__(self, address: Address) -> None:
        self._address, self._process = address, os.getpid()
        self._turnstile = threading.RLock()
        self._closed_by_us, self._name = False, secrets.token_hex(8)
        try:
            self._connection = psycopg.connect(**address.settings, autocommit=True, row_factory=dict_row)
        except psycopg.Error as error:
            remedy = "Check that the server is up, and the URL's host, name, user and password."
            raise self._explained(error, remedy) from None
        if (major := self._connection.info.server_version // 10_000) < _OLDEST_SERVER:
            self.close()
            raise StorageError(f"The database {address} is PostgreSQL {major}. Use {_OLDEST_SERVER} or later.")
        with self._guarded():
            self._connection.execute(_SERVER_SETTINGS)
            self._connection.execute("SELECT set_config('deskhand.connection', %s, false)", [self._name])
        # A pooler answers with a process id of its own making.
        self._is_pooled = self.rows("SELECT pg_backend_pid() AS pid")[0]["pid"] != self._connection.info.backend_pid
        self._saver = PostgresSaver(self._connection, serde=plain_serializer())

    @property
    def lost(self) -> bool:
        # A forked child would share its parent's locks.
        return self._connection.closed or self._process != os.getpid()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        with self._turnstile:
            try:
                yield
            except psycopg.Error as error:
                if self._closed_by_us:
                    raise StorageError(CLOSED) from None
                remedy = _REMEDIES.get(error.sqlstate or "", "Check the server's log.")
                if self.lost:
                    remedy = "The connection was lost. Once the server is back, recover() finishes what was cut off."
                raise self._explained(error, remedy) from error

    def _explained(self, error: psycopg.Error, remedy: str) -> StorageError:
        cause = error.diag.message_primary or str(error).partition("\n")[0]
        return StorageError(f"Cannot use the database {self._address}: {cause.rstrip('.')}. {remedy}")

    def execute(self, sql: str, *parameters: Any) -> int:
        with self._guarded():
            return self._run(sql, parameters).rowcount

    def rows(self, sql: str, *parameters: Any) -> list[Row]:
        with self._guarded():
            return self._run(sql, parameters).fetchall()

    def _run(self, sql: str, parameters: tuple[Any, ...]) -> psycopg.Cursor[DictRow]:
        # PostgreSQL's text cannot hold a NUL. JSON columns have it escaped, so this touches labels alone.
        values = [value.replace("\x00", "\ufffd") if isinstance(value, str) else value for value in parameters]
        return self._connection.execute(_in_psycopgs_style(sql), values)

    @contextmanager
    def transaction(self, *, durable: bool = False, one_at_a_time: str | None = None) -> Iterator[None]:
        """Every commit is durable here."""
        with self._guarded():
            if self._status() == TransactionStatus.IDLE:
                with self._connection.transaction(), self.transaction(one_at_a_time=one_at_a_time):
                    self._check_session()
                    yield
                    if self._status() != TransactionStatus.INTRANS:  # COMMIT would roll back without a word
                        raise StorageError(f"A transaction on {self._address} failed, and nothing of it was kept.")
                return
            if one_at_a_time:
                self.execute("SELECT pg_advisory_xact_lock(?)", lock_number(one_at_a_time))
            yield

    @contextmanager
    def checkpointer(self) -> Iterator[PostgresSaver]:
        with self._guarded():
            yield self._saver

    def _check_session(self) -> None:
        """A pooler in transaction mode lends our session, and so our locks, to other workers."""
        own = "SELECT current_setting('deskhand.connection', true) AS name"
        if self._is_pooled and self.rows(own)[0]["name"] != self._name:
            raise StorageError(
                f"The database {self._address} is behind a pooler in transaction or statement mode, where no lock "
                "holds. Connect directly, or use the pooler's session mode."
            )

    def try_lock(self, name: str) -> bool:
        try:
            return bool(self.rows("SELECT pg_try_advisory_lock(?) AS taken", lock_number(name))[0]["taken"])
        except BaseException:  # such as Ctrl-C, which may come once the server has granted it
            self.unlock(name)
            raise

    def unlock(self, name: str) -> None:
        with self._turnstile, suppress(StorageError):
            try:
                self.execute("SELECT pg_advisory_unlock(?)", lock_number(name))
            except BaseException:
                if not self.lost:
                    self._connection.close()  # the other way to let go
                raise

    def _status(self) -> TransactionStatus:
        return self._connection.info.transaction_status

    def close(self) -> None:
        if self._process == os.getpid():
            with self._turnstile:
                self._closed_by_us = True
                self._connection.close()


@lru_cache(maxsize=1024)
def _in_psycopgs_style(sql: str) -> bytes:
    return sql.replace("%", "%%").replace("?", "%s").encode()
