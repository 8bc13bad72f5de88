"""Runs share a few connections, so none may hold up or harm another."""

import time

import psycopg
import pytest

from deskhand import Assistant, ScriptedModel
from deskhand.checkpoints.postgres_connection import PostgresConnection
from deskhand.checkpoints.traces import KEPT_DAYS
from deskhand.state.errors import StorageError
from tests.checkpoints.test_postgres import ANN, OURS, query

OLD = "FROM deskhand.traces WHERE name = 'old'"


def talker(database):
    return Assistant(model=ScriptedModel(lambda messages: "Hello."), database=database)


def add_old_traces(url, desk, count):
    query(
        url,
        f"""INSERT INTO deskhand.traces (desk, thread, kind, name, status, detail, started_at, duration_ms)
            SELECT '{desk}', 'x/y', 'tool', 'old', 'success', '{{}}', {time.time() - (KEPT_DAYS + 1) * 86_400}, 1
            FROM generate_series(1, {count})""",
    )


def test_a_turn_does_not_wait_for_a_worker_that_is_deleting_the_same_traces(postgres):
    impatient = f"{postgres}{'&' if '?' in postgres else '?'}options=-clock_timeout%3D500"
    with talker(impatient) as assistant, psycopg.connect(postgres) as stalled:
        add_old_traces(postgres, assistant.name, 3)
        stalled.execute(f"DELETE {OLD}")
        assert assistant.chat("Hi", **ANN).response == "Hello."


def test_a_backlog_of_old_traces_is_spread_over_turns(postgres):
    left = []
    with talker(postgres) as assistant:
        add_old_traces(postgres, assistant.name, 2500)
        for _ in range(3):
            assistant.chat("Hi", **ANN)
            left += query(postgres, f"SELECT COUNT(*) {OLD}")[0]
    assert left == [1500, 500, 0]


def interrupt_once(monkeypatch, statement, error, *, after):
    run, errors = PostgresConnection._run, [error]

    def interrupted(connection, sql, parameters):
        if statement not in sql or not errors:
            return run(connection, sql, parameters)
        if after:
            run(connection, sql, parameters)
        raise errors.pop()

    monkeypatch.setattr(PostgresConnection, "_run", interrupted)


@pytest.mark.parametrize(("statement", "after"), [("pg_try_advisory_lock", True), ("pg_advisory_unlock", False)])
def test_ctrl_c_leaves_no_lock_behind(postgres, monkeypatch, statement, after):
    with talker(postgres) as assistant:
        interrupt_once(monkeypatch, statement, KeyboardInterrupt(), after=after)
        with pytest.raises(KeyboardInterrupt):
            assistant.chat("Hi", **ANN)
        with talker(postgres) as other, other.setup.database.hold(f"{assistant.name}/t", timeout=2):
            assert query(postgres, f"SELECT COUNT(*) FROM pg_locks WHERE pid IN (SELECT pid {OURS})") == [(1,)]
        assert assistant.chat("Hi", **ANN).response == "Hello."


def test_a_connection_dropped_to_free_a_lock_is_not_called_a_closed_assistant(postgres, monkeypatch):
    with talker(postgres) as assistant:
        interrupt_once(monkeypatch, "pg_advisory_unlock", psycopg.errors.QueryCanceled(), after=False)
        with assistant.setup.database.hold("t") as session:
            pass
        with pytest.raises(StorageError, match="connection was lost"):
            session.execute("SELECT 1")
    with pytest.raises(StorageError, match="Assistant is closed"):
        assistant.approvals()


def test_a_failed_transaction_spoils_nothing_for_the_next_run(postgres):
    with talker(postgres) as assistant:
        failure = pytest.raises(StorageError, match="division by zero")
        with failure, assistant.setup.database.hold("t") as session, session.transaction(one_at_a_time="rates"):
            session.execute("SELECT 1 / 0")
        assert assistant.chat("Hi", **ANN).response == "Hello."
        assert query(postgres, f"SELECT COUNT(*) FROM pg_locks WHERE pid IN (SELECT pid {OURS})") == [(0,)]
