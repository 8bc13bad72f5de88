"""What `notify` and `on_event` have not been given yet. Each is stored with the change that it tells."""

import time
from dataclasses import dataclass
from typing import Literal

from deskhand.checkpoints.database import Session, insert, where
from deskhand.checkpoints.ledger import Action
from deskhand.checkpoints.threads import Thread
from deskhand.state.replies import Event
from deskhand.state.results import json_text

NoticeType = Literal["approval_opened", "approval_expired", "handed_off"]


@dataclass(frozen=True)
class Notice:
    action: str
    type: NoticeType
    tries: int


def queue_notice(session: Session, type: NoticeType, action: Action) -> None:
    sql = "INSERT INTO notices VALUES (?, ?, ?, ?, 0, ?) ON CONFLICT DO NOTHING"
    session.execute(sql, action.id, type, action.desk, action.thread, time.time())


def undelivered(session: Session, desk: str, *, thread: str | None = None, action: str | None = None) -> list[Notice]:
    """The least tried first, so that one which is always refused holds up no other."""
    clause, parameters = where({"desk = ?": desk, "thread = ?": thread, "action = ?": action})
    rows = session.rows(f"SELECT action, type, tries FROM notices {clause} ORDER BY tries, created_at", *parameters)
    return [Notice(**row) for row in rows]


def count_try(session: Session, notice: Notice) -> None:
    session.execute("UPDATE notices SET tries = tries + 1 WHERE action = ? AND type = ?", notice.action, notice.type)


def drop_notice(session: Session, notice: Notice) -> None:
    session.execute("DELETE FROM notices WHERE action = ? AND type = ?", notice.action, notice.type)


def queue_event(session: Session, thread: Thread, event: Event) -> None:
    row = {"desk": thread.desk, "thread": thread.key, "user_id": thread.user_id}
    insert(session, "events", {**row, "event": json_text(event.model_dump(mode="json"))})


def threads_with_events(session: Session, desk: str) -> list[str]:
    return [row["thread"] for row in session.rows("SELECT DISTINCT thread FROM events WHERE desk = ?", desk)]


def next_event(session: Session, desk: str, thread: str) -> tuple[int, Event] | None:
    rows = session.rows("SELECT * FROM events WHERE desk = ? AND thread = ? ORDER BY number LIMIT 1", desk, thread)
    return (rows[0]["number"], Event.model_validate_json(rows[0]["event"])) if rows else None


def drop_event(session: Session, number: int) -> None:
    session.execute("DELETE FROM events WHERE number = ?", number)
