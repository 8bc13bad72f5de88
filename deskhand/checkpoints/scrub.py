"""Clears what is left of deleted rows in a SQLite file and its WAL, without rewriting the file.

`secure_delete` zeroes a deleted row, but not the copy left in a page's unallocated space when the row was moved
earlier. No statement short of VACUUM reaches that space, and SQLite never reads it, so it is zeroed here.
The layout is that of https://sqlite.org/fileformat.html#b_tree_pages.
"""

import os
import sqlite3
import struct
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import BinaryIO

_PATIENCE_SECONDS = 5
_TRY_SECONDS = 0.25  # writers wait during a try, so it is short
_HEADER_SIZES = {2: 12, 5: 12, 10: 8, 13: 8}  # by a b-tree page's first byte
# Other pages start with a page number, whose first byte is 0 or 1 below this.
_MOST_PAGES = 2**25

_files: list[int] = []
_using_files = threading.Lock()


def scrub(path: Path) -> bool:
    """False if a reader of an older state kept it from finishing."""
    with (
        _opened(path) as file,
        closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as writer,
        closing(sqlite3.connect(path, timeout=_TRY_SECONDS, isolation_level=None)) as copier,
    ):
        [(vacuums,)], [(pages,)] = writer.execute("PRAGMA auto_vacuum"), writer.execute("PRAGMA page_count")
        if vacuums or pages >= _MOST_PAGES // 2:  # its pages cannot be told apart by their first byte
            writer.execute("VACUUM")
        elif not _soon(lambda: _clear_while_still(file, writer, copier), _PATIENCE_SECONDS, _TRY_SECONDS):
            return False
        return _soon(lambda: _checkpoint(copier, "TRUNCATE"), _PATIENCE_SECONDS, _TRY_SECONDS)


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    """It stays open while the file exists: on POSIX, closing it would drop all of this process's SQLite locks on it."""
    with _using_files:
        file = next((each for each in _files if os.path.samestat(os.fstat(each), path.stat())), None)
        if file is None:
            _files.append(file := os.open(path, os.O_RDWR | getattr(os, "O_BINARY", 0)))
        try:
            with open(file, "r+b", buffering=0, closefd=False) as opened:
                yield opened
        finally:
            for each in [each for each in _files if os.name != "posix" or not os.fstat(each).st_nlink]:
                _files.remove(each)
                os.close(each)


def _clear_while_still(file: BinaryIO, writer: sqlite3.Connection, copier: sqlite3.Connection) -> bool:
    """With the write lock held and the whole WAL copied in, nothing else changes the file."""
    with writer:
        writer.execute("BEGIN IMMEDIATE")
        if not _soon(lambda: _checkpoint(copier, "PASSIVE"), _TRY_SECONDS, 0.01):
            return False
        [(size,)], [(version,)] = writer.execute("PRAGMA page_size"), writer.execute("PRAGMA user_version")
        _zero_unallocated(file, size)
        # A commit makes every connection drop its cached pages, which it would otherwise write back.
        writer.execute(f"PRAGMA user_version = {version}")
    return True


def _zero_unallocated(file: BinaryIO, size: int) -> None:
    for place in range(size, file.seek(0, os.SEEK_END), size):  # the first page holds only the schema
        file.seek(place)
        page = file.read(size)
        kind, _, cells, content = struct.unpack_from(">BHHH", page)
        if kind in _HEADER_SIZES:
            start = _HEADER_SIZES[kind] + 2 * cells
            unallocated = page[start : content or 2**16]
            if unallocated != (zeros := bytes(len(unallocated))):
                file.seek(place + start)
                file.write(zeros)
    os.fsync(file.fileno())


def _checkpoint(connection: sqlite3.Connection, mode: str) -> bool:
    [(busy, frames, copied)] = connection.execute(f"PRAGMA wal_checkpoint({mode})")
    return bool(not busy and frames == copied)


def _soon(succeeds: Callable[[], bool], seconds: float, pause: float) -> bool:
    deadline = time.monotonic() + seconds
    while not succeeds():
        if time.monotonic() >= deadline:
            return False
        time.sleep(pause)
    return True
