"""Threads: who owns each, what it carries between runs, the requests that it has had, and its erasure."""

import json
import math
import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import quote

from deskhand.checkpoints.database import Session, insert, paged, where
from deskhand.state.language import Language
from deskhand.state.records import ThreadSummary
from deskhand.state.replies import Reply
from deskhand.state.results import json_text


def thread_key(desk: str, thread_id: str) -> str:
    return f"{quote(desk, safe='')}/{thread_id}"


def thread_id_of(key: str) -> str:
    return key.partition("/")[2]


@dataclass
class Thread:
    desk: str
    thread_id: str
    user_id: str
    context: dict[str, Any] = field(default_factory=dict)
    language: Language = "en"
    busy: bool = False  # from a run's first node until its checkpoint is saved
    handed_off: bool = False
    for_middleware: dict[str, Any] = field(default_factory=dict)  # its state, where the graph is a host's node

    @cached_property
    def key(self) -> str:
        return thread_key(self.desk, self.thread_id)


def load_thread(session: Session, desk: str, thread_id: str) -> Thread | None:
    for row in session.rows("SELECT * FROM threads WHERE key = ?", thread_key(desk, thread_id)):
        flags = bool(row["busy"]), bool(row["handed_off"]), json.loads(row["for_middleware"])
        return Thread(desk, thread_id, row["user_id"], json.loads(row["context"]), row["language"], *flags)
    return None


def save_thread(session: Session, thread: Thread) -> None:
    now = time.time()
    session.execute(
        """INSERT INTO threads (key, desk, thread_id, user_id, context, language, busy, handed_off,
                                for_middleware, created_at, updated_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
           ON CONFLICT (key) DO UPDATE SET context = excluded.context, language = excluded.language,
               busy = excluded.busy, handed_off = excluded.handed_off,
               for_middleware = excluded.for_middleware, updated_at = excluded.updated_at""",
        *(thread.key, thread.desk, thread.thread_id, thread.user_id, json_text(thread.context)),
        *(thread.language, int(thread.busy), int(thread.handed_off), json_text(thread.for_middleware), now, now),
    )


def list_threads(
    session: Session, desk: str, *, user_id: str | None, handed_off: bool | None, limit: int | None, offset: int
) -> list[ThreadSummary]:
    clause, parameters = where({"desk = ?": desk, "user_id = ?": user_id})
    if handed_off is not None:
        clause += f" AND handed_off = {int(bool(handed_off))}"  # a literal, or the partial index is not used
    rows = paged(session, f"SELECT * FROM threads {clause} ORDER BY updated_at DESC", parameters, limit, offset)
    return [ThreadSummary(**row) for row in rows]


def count_handed_off(session: Session, desk: str) -> int:
    return int(session.rows("SELECT COUNT(*) AS n FROM threads WHERE desk = ? AND handed_off = 1", desk)[0]["n"])


def unfinished_threads(session: Session, desk: str, thread_id: str | None = None, *, busy_for: float = 0) -> list[str]:
    """Threads that a run left half done, or that have an outcome to tell or an overdue approval.

    `busy_for` leaves out those whose run began fewer seconds ago.
    """
    only, keys = ("", []) if thread_id is None else ("AND {} = ?", [thread_key(desk, thread_id)])
    now = time.time()
    rows = session.rows(
        f"""SELECT thread_id FROM threads WHERE desk = ? AND busy = 1 {only.format("key")}
            UNION SELECT thread_id FROM actions
            WHERE told = 0 AND desk = ? AND (status <> 'pending' OR expires_at <= ?) {only.format("thread")}
            EXCEPT SELECT thread_id FROM threads WHERE desk = ? AND busy = 1 AND updated_at > ? {only.format("key")}""",
        *(desk, *keys, desk, now, *keys, desk, now - busy_for if busy_for else math.inf, *keys),
    )
    return [row["thread_id"] for row in rows]


def record_request(session: Session, thread: str, key: str, turn: int) -> None:
    insert(session, "requests", {"thread": thread, "key": key, "turn": turn})


def record_reply(session: Session, thread: str, turn: int, reply: Reply) -> None:
    """Any run that finishes the turn gives its reply, so a request that was cut off gets one too."""
    for row in session.rows("SELECT key FROM requests WHERE thread = ? AND reply IS NULL AND turn = ?", thread, turn):
        sql = "UPDATE requests SET reply = ? WHERE thread = ? AND key = ?"
        session.execute(sql, json_text(reply.model_dump(mode="json")), thread, row["key"])


def threads_being_checked(session: Session, desk: str, *, only_due: bool) -> list[str]:
    sql = "SELECT DISTINCT thread_id FROM actions WHERE desk = ? AND status = 'checking' AND check_at <= ?"
    return [row["thread_id"] for row in session.rows(sql, desk, time.time() if only_due else math.inf)]


def claim_resume(session: Session, thread: str, marks: list[str]) -> bool:
    """False, with nothing claimed, if a resume has used one of these marks before."""
    used = "SELECT 1 FROM resumes WHERE thread = ? AND mark = ?"
    if any(session.rows(used, thread, mark) for mark in marks):
        return False
    for mark in marks:
        insert(session, "resumes", {"thread": thread, "mark": mark})
    return True


def release_resume(session: Session, thread: str, marks: list[str]) -> None:
    for mark in marks:
        session.execute("DELETE FROM resumes WHERE thread = ? AND mark = ?", thread, mark)


def find_request(session: Session, thread: str, key: str) -> tuple[bool, Reply | None]:
    """Whether the key was seen, and its reply if it has one yet."""
    for row in session.rows("SELECT reply FROM requests WHERE thread = ? AND key = ?", thread, key):
        return True, Reply.model_validate_json(row["reply"]) if row["reply"] else None
    return False, None


FORGOTTEN = "(forgotten)"


def erase_thread(session: Session, thread: Thread) -> None:
    with session.transaction(durable=True):
        # Cut loose, so that a new thread of the same id inherits none of them.
        session.execute("UPDATE actions SET thread = '', told = 1 WHERE thread = ?", thread.key)
        for table in ("transcript", "citations", "unanswered", "requests", "resumes", "traces", "notices"):
            session.execute(f"DELETE FROM {table} WHERE thread = ?", thread.key)
        session.execute("DELETE FROM threads WHERE key = ?", thread.key)


def blank_user(session: Session, desk: str, user_id: str) -> None:
    """Of the rows of their deleted threads, keep the id, the tool, the status, the times and which staff decided."""
    theirs = "desk = ? AND user_id = ? AND thread = ''"
    with session.transaction(durable=True):
        session.execute(
            f"""UPDATE audit SET detail = '{{}}', actor = CASE WHEN actor = ? THEN ? ELSE actor END
                WHERE action IN (SELECT id FROM actions WHERE {theirs})""",
            *(user_id, FORGOTTEN, desk, user_id),
        )
        session.execute(
            f"""UPDATE actions SET user_id = ?, thread_id = '', arguments = '{{}}', asked_as = '', fingerprint = '',
                    description = '', sources = '[]', result = NULL, plan = CASE WHEN plan IS NOT NULL THEN '{{}}' END,
                    decided_by = CASE WHEN decided_by = ? THEN ? ELSE decided_by END
                WHERE {theirs}""",
            *(FORGOTTEN, user_id, FORGOTTEN, desk, user_id),
        )
        session.execute("DELETE FROM events WHERE desk = ? AND user_id = ?", desk, user_id)
        session.execute("DELETE FROM rate_hits WHERE desk = ? AND user_id = ?", desk, user_id)
