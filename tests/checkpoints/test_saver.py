from contextlib import closing

import pytest
from langgraph.checkpoint.base import empty_checkpoint

from deskhand.checkpoints.database import open_database
from deskhand.checkpoints.saver import DeskSaver
from deskhand.state.errors import StorageError

THREAD = {"configurable": {"thread_id": "t", "checkpoint_ns": ""}}


def test_a_deletion_that_fails_halfway_is_our_error_and_deletes_nothing(tmp_path):
    with closing(open_database(tmp_path / "desk.db")) as database:
        saver = DeskSaver(database, "desk")
        saver.put(THREAD, empty_checkpoint(), {}, {})
        database.execute("DROP TABLE writes")
        with pytest.raises(StorageError, match="no such table"):
            saver.delete_thread("t")
        assert len(database.rows("SELECT 1 FROM checkpoints")) == 1
