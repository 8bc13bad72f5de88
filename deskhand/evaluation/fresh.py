"""A desk with no past for each trial, away from the user's data."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from deskhand.assistant import Assistant
from deskhand.desks.load import SAMPLE_DESKS, load_desk
from deskhand.evaluation.recording import recorded
from deskhand.knowledge import Searchable
from deskhand.models.call import ChatModel
from deskhand.models.choose import choose_model
from deskhand.state.errors import StorageError
from deskhand.state.home import home

_INDEXES = ("index", "sample-index")


class FreshDesks:
    """The scratch home keeps its path and is emptied, since a desk built at import remembers that path."""

    def __init__(self, spec: str, scratch: Path, model: ChatModel | None, test_backend: bool) -> None:
        self.sends_writes = test_backend or spec in SAMPLE_DESKS
        self.spec, self.home, self._model = spec, scratch, model
        self._knowledge: Searchable | None = None

    @contextmanager
    def open(self) -> Iterator[Assistant]:
        for entry in self.home.iterdir():
            if entry.name not in _INDEXES:
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        with load_desk(self.spec) as original:
            self._knowledge = self._knowledge or original.knowledge
        # The desk may name a database of its own, and its `on_event` and `notify` may reach real people.
        with original.variant(
            model=self._model or original.model,
            tools=original.tools if self.sends_writes else [recorded(tool) for tool in original.tools],
            knowledge=self._knowledge,
            database=self.home / "trial.db",
            on_event=None,
            notify=None,
        ) as twin:
            yield twin


@contextmanager
def fresh_desks(spec: str, model: str | None, *, test_backend: bool = False) -> Iterator[FreshDesks]:
    """Open them with DESKHAND_HOME set to their `home`, as the command does: a desk finds its data by it."""
    chosen = None if model is None else choose_model(model)
    with TemporaryDirectory(prefix="deskhand-eval-", ignore_cleanup_errors=True) as scratch:
        if (ingested := home() / "index").is_dir():
            try:
                shutil.copytree(ingested, Path(scratch, "index"))
            except OSError as error:
                raise StorageError(f"Cannot copy {ingested} ({error}). Check the disk and permissions.") from None
        yield FreshDesks(spec, Path(scratch), chosen, test_backend)
