"""Receipts for writes other than a customer's message, by which a repeated idempotency key is known."""

import hashlib

from deskhand.checkpoints.database import Session
from deskhand.state.limits import checked_id
from deskhand.state.replies import Reply
from deskhand.state.results import json_text


def receipt_key(key: str | None, *scope: str | None) -> str | None:
    """`scope` says who does what, so that nobody's key can stand for another's."""
    if key is None:
        return None
    return hashlib.sha256(ascii((checked_id("idempotency_key", key), *scope)).encode()).hexdigest()


def find_receipt(session: Session, thread: str, key: str | None) -> tuple[bool, Reply | None]:
    """Whether the write was made, and its reply if it has one."""
    for row in session.rows("SELECT reply FROM receipts WHERE thread = ? AND key = ?", thread, key) if key else ():
        return True, Reply.model_validate_json(row["reply"]) if row["reply"] else None
    return False, None


def keep_receipt(session: Session, thread: str, key: str | None, reply: Reply | None = None) -> None:
    """No reply is kept for a thread that has been erased meanwhile."""
    if key:
        text = json_text(reply.model_dump(mode="json")) if reply else None
        sql = "INSERT INTO receipts VALUES (?, ?, (SELECT CAST(? AS TEXT) FROM threads WHERE key = ?))"
        session.execute(sql, thread, key, text, thread)
