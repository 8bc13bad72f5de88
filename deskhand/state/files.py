"""Files and folders that other local users cannot read, whatever the umask."""

import logging
import os
import stat
import threading
from contextlib import suppress
from pathlib import Path

from deskhand.state.home import DEFAULT_HOME

logger = logging.getLogger("deskhand")

# Closing a file drops the process's locks on it, so no thread may open a new database before its maker has closed it.
_creating = threading.Lock()


def make_folder(folder: Path) -> None:
    """One that exists may hold other things, so it is left as it is, unless it is the default home."""
    for each in (*reversed(folder.parents), folder):
        if not each.is_dir():
            each.mkdir(mode=0o700, exist_ok=True)
        elif each.name == DEFAULT_HOME:
            close_to_others(each)


def make_file(path: Path) -> None:
    """SQLite takes an empty file for a new database, and gives its mode to the journals."""
    make_folder(path.parent)
    with _creating, suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))


def close_to_others(*paths: Path) -> None:
    """What is open to everyone becomes its owner's alone. What is shared with a group only was meant so."""
    for path in paths if os.name == "posix" else ():
        try:
            if (mode := path.stat().st_mode) & stat.S_IRWXO:
                path.chmod(mode & stat.S_IRWXU)
        except FileNotFoundError:
            continue
        except OSError as error:
            logger.warning("Other users may read %s (%s). As its owner, run chmod go= on it.", path, error.strerror)


def with_journals(database: Path) -> list[Path]:
    return [database.with_name(database.name + suffix) for suffix in ("", "-wal", "-shm")]
