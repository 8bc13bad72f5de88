"""A person records what really became of an `unknown` action."""

from typing import Any

from deskhand.checkpoints.database import Session
from deskhand.checkpoints.ledger import Action, Ledger
from deskhand.state.errors import ApprovalError, ApprovalErrorCode
from deskhand.state.language import Language
from deskhand.state.results import failure, success
from deskhand.state.text import say


def settle(
    session: Session, ledger: Ledger, action: Action, by: str, succeeded: bool, data: Any, note: str, language: Language
) -> None:
    if action.status != "unknown":
        code: ApprovalErrorCode = "invalid" if not action.ended else "already_decided"
        raise ApprovalError(code, f"Action {action.id} is {action.status}. Only an unknown one can be settled.")
    if action.plan is not None:
        raise ApprovalError("invalid", f"Action {action.id} is a workflow. Settle its unknown step.")
    on_a_thread = bool(action.thread)
    result = success(data) if succeeded else failure("error", say("did_not_happen", language))
    with session.transaction(durable=True):
        told = bool(action.parent) or not on_a_thread
        ledger.move(
            action, "succeeded" if succeeded else "failed", by=by, detail={"note": note}, result=result, told=told
        )
        parent = ledger.get(action.parent) if action.parent else None
        if parent and parent.status == "unknown" and on_a_thread:  # the workflow goes on from that step
            ledger.move(parent, "running", by=by, result=None, told=False)
        elif parent and parent.status == "unknown":
            ledger.move(
                parent, "failed", by=by, result=failure("error", "Its thread was deleted before it could finish.")
            )
