"""Notices that staff have not been sent yet. Each is stored in the transaction of the change that it tells."""

import time
from dataclasses import dataclass
from typing import Literal

from deskhand.checkpoints.database import Session, insert, where
from deskhand.checkpoints.ledger import Action

NoticeType = Literal["approval_opened", "handed_off"]


@dataclass(frozen=True)
class Notice:
    action: str
    type: NoticeType
    tries: int


def queue_notice(session: Session, type: NoticeType, action: Action) -> None:
    row = {"action": action.id, "type": type, "desk": action.desk, "thread": action.thread}
    insert(session, "notices", {**row, "tries": 0, "created_at": time.time()})


def undelivered(session: Session, desk: str, *, thread: str | None = None, action: str | None = None) -> list[Notice]:
    """The least tried first, so that one which is always refused holds up no other."""
    clause, parameters = where({"desk = ?": desk, "thread = ?": thread, "action = ?": action})
    rows = session.rows(f"SELECT action, type, tries FROM notices {clause} ORDER BY tries, created_at", *parameters)
    return [Notice(**row) for row in rows]


def count_try(session: Session, notice: Notice) -> None:
    session.execute("UPDATE notices SET tries = tries + 1 WHERE action = ? AND type = ?", notice.action, notice.type)


def drop_notice(session: Session, notice: Notice) -> None:
    session.execute("DELETE FROM notices WHERE action = ? AND type = ?", notice.action, notice.type)
