"""A desk with no past for each trial, away from the user's data."""

import copy
import inspect
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from deskhand.assistant import Assistant
from deskhand.connectors.settings import variables_hidden
from deskhand.desks.load import load_desk
from deskhand.knowledge import Searchable
from deskhand.models.call import ChatModel
from deskhand.models.choose import choose_model
from deskhand.state.errors import StorageError
from deskhand.state.home import home

_INDEXES = ("index", "sample-index")


class FreshDesks:
    """The scratch home keeps its path and is emptied, since a desk built at import remembers that path."""

    def __init__(self, spec: str, scratch: Path, model: ChatModel | None) -> None:
        self._spec, self._scratch, self._model = spec, scratch, model
        self._knowledge: Searchable | None = None

    @contextmanager
    def open(self) -> Iterator[Assistant]:
        for entry in self._scratch.iterdir():
            if entry.name not in _INDEXES:
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        with load_desk(self._spec) as original:
            self._knowledge = self._knowledge or original.knowledge
        # The desk may name a database of its own, and its `on_event` and `notify` may reach real people.
        settings = inspect.signature(Assistant).parameters
        options = {name: value for name, value in vars(original._desk).items() if name in settings}
        options |= {
            "model": self._model or original.model,
            "tools": original.tools,
            "knowledge": self._knowledge,
            "database": self._scratch / "trial.db",
            "on_event": None,
            "notify": None,
        }
        twin = copy.copy(original)  # of the same class, whatever its constructor takes
        Assistant.__init__(twin, **options)
        with twin:
            yield twin


@contextmanager
def fresh_desks(spec: str, model: str | None) -> Iterator[FreshDesks]:
    """While it lasts, the whole process has another DESKHAND_HOME, and no variable that names a real system."""
    chosen = None if model is None else choose_model(model)
    with TemporaryDirectory(prefix="deskhand-eval-", ignore_cleanup_errors=True) as scratch:
        if (ingested := home() / "index").is_dir():
            try:
                shutil.copytree(ingested, Path(scratch, "index"))
            except OSError as error:
                raise StorageError(f"Cannot copy {ingested} ({error}). Check the disk and permissions.") from None
        moved = {"DESKHAND_HOME": scratch} | ({"DESKHAND_MODEL": model} if model else {})
        with variables_hidden(), patch.dict(os.environ, moved):
            yield FreshDesks(spec, Path(scratch), chosen)
