"""The back ends. They keep their records in a file that deskhand never opens.

A payment that they have accepted lands at its own time, whatever becomes of the process that sent it.
"""

import sqlite3
import threading
import time
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any, Literal

Mishap = Literal["lingers", "gives_up", "overruns", "os_error", "http_403"]


@dataclass(frozen=True)
class Payment:
    order: int
    cents: int
    during: str  # the harness's name for the call in which it was accepted
    lands_at: float = 0
    mishap: Mishap | None = None
    overtaken: bool = False  # a lookup said "never happened" while it was on its way


class Books:
    def __init__(self, path: Path) -> None:
        self._connection = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
        self._one_at_a_time = threading.Lock()
        self._run("PRAGMA synchronous = OFF")  # processes die here, the machine does not

    def close(self) -> None:
        self._connection.close()

    def create(self, mishaps: Mapping[int, Mishap]) -> None:
        self._run("PRAGMA journal_mode = WAL")
        self._run("CREATE TABLE payments (order_number, cents, during, lands_at, mishap, overtaken, key UNIQUE)")
        self._run("CREATE INDEX by_order ON payments (order_number)")
        self._run("CREATE TABLE mishaps (order_number PRIMARY KEY, mishap)")
        self._connection.executemany("INSERT INTO mishaps VALUES (?, ?)", mishaps.items())

    def mishap(self, order: int) -> Mishap | None:
        """What goes wrong with an order's first payment."""
        sql = "SELECT mishap FROM mishaps m WHERE order_number = ? AND NOT EXISTS ({})"
        rows = self._run(sql.format("SELECT 1 FROM payments WHERE order_number = m.order_number"), order)
        return rows[0][0] if rows else None

    def accept(self, payment: Payment, key: str | None) -> None:
        """A key that was seen before is ignored. With no key there is no cap: whatever is sent is paid."""
        sql = "INSERT INTO payments VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (key) DO NOTHING"
        self._run(sql, *astuple(payment), key)

    def look_up(self, order: int) -> bool:
        landings = [at for (at,) in self._run("SELECT lands_at FROM payments WHERE order_number = ?", order)]
        if landings and min(landings) <= time.time():
            return True
        if landings:
            self._run("UPDATE payments SET overtaken = 1 WHERE order_number = ?", order)
        return False

    def payments(self) -> list[Payment]:
        return [Payment(*row[:-1]) for row in self._run("SELECT * FROM payments")]

    def _run(self, sql: str, *parameters: object) -> list[Any]:
        with self._one_at_a_time:
            return self._connection.execute(sql, parameters).fetchall()
