"""Who may decide an approval, and what each decision does to the ledger. Every way in comes here."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from deskhand.checkpoints.ledger import Action
from deskhand.graphs.plans import replan
from deskhand.graphs.run import Run
from deskhand.state.errors import ApprovalError
from deskhand.state.limits import MAX_MESSAGE_CHARACTERS, is_text
from deskhand.state.replies import Approver
from deskhand.state.results import Refusal, failure
from deskhand.state.text import say
from deskhand.tools.declare import Tool
from deskhand.tools.schema import InvalidArguments, as_json, fingerprint
from deskhand.tools.workflow import Workflow


def approve(run: Run, action_id: str, by: str, staff: bool, arguments: Mapping[str, Any] | None = None) -> None:
    action = _open_to(run, action_id, by, staff)
    # Nobody is staff in their own conversation.
    authority: Approver = "staff" if staff and by != action.user_id else "customer"
    if action.approver == "staff" and authority != "staff":
        raise ApprovalError("forbidden", f"Approval {action.id} needs a member of staff other than its requester.")
    tool = run.desk.tools.get(action.function)
    if tool is None:
        raise ApprovalError("invalid", f"This assistant has no tool {action.function}. Approve from one that has it.")
    edits = _edits(action, arguments)
    changes = _edited(run, tool, action, edits) if edits else {}
    if changes.get("approver") == "staff" and authority != "staff":
        raise ApprovalError("forbidden", "With that edit the action needs staff. Ask for it in a new message.")
    if edits:
        _refuse_if_overdue(run, action)  # judging the edit took time
    detail = {
        "staff": staff,
        **({"before": action.arguments, "after": changes["arguments"]} if edits else {}),
    }
    moved = run.ledger.move(action, "approved", by=by, detail=detail, decided_by=by, authority=authority, **changes)
    run.announce("approval_decided", moved)


def reject(run: Run, action_id: str, by: str, staff: bool, reason: str = "") -> None:
    action = _open_to(run, action_id, by, staff)
    if not is_text(reason) or len(reason) > MAX_MESSAGE_CHARACTERS:
        raise ApprovalError("invalid", f"The reason must be text of at most {MAX_MESSAGE_CHARACTERS:,} characters.")
    language = run.thread.language
    message = say("rejected", language, what=action.description)
    if reason.strip():
        message = f"{message} {say('reason', language, reason=reason.strip())}"
    detail = {"staff": staff, "reason": reason}
    moved = run.ledger.move(
        action, "rejected", by=by, detail=detail, decided_by=by, result=failure("rejected", message)
    )
    run.announce("approval_decided", moved)


def answer_by_message(run: Run, action: Action, yes: bool | None) -> None:
    """The customer wrote while `action` waited for them: yes, no, or something else."""
    if yes is not None and not action.overdue:
        with suppress(ApprovalError):  # it expired this instant, or its tool is gone; the reply shows which
            (approve if yes else reject)(run, action.id, action.user_id, False)
    elif action.overdue:
        _expire(run, action)
    else:
        withdraw(run, action)


def withdraw(run: Run, action: Action) -> None:
    result = failure("withdrawn", say("withdrawn", run.thread.language, what=action.description))
    run.announce("approval_decided", run.ledger.move(action, "withdrawn", by=action.user_id, result=result))


def expire_overdue(run: Run) -> None:
    for action in run.pending():
        if action.overdue:
            _expire(run, action)


def not_found(action_id: object) -> ApprovalError:
    return ApprovalError("not_found", f"There is no approval {str(action_id)[:80]!r}. List the open ones for its id.")


def _expire(run: Run, action: Action) -> None:
    result = failure("expired", say("expired", run.thread.language, what=action.description))
    run.announce("approval_expired", run.ledger.move(action, "expired", result=result))


def _open_to(run: Run, action_id: str, by: str, staff: bool) -> Action:
    action = run.ledger.get(action_id) if is_text(action_id) else None
    if action is None or action.thread != run.thread.key:
        raise not_found(action_id)
    if not staff and by != action.user_id:
        raise ApprovalError("forbidden", f"Approval {action.id} is another user's. Only they, or staff, may decide it.")
    _refuse_if_overdue(run, action)
    if action.status != "pending":
        raise ApprovalError(
            "already_decided",
            f"Approval {action.id} was already decided ({action.status}). Nothing more ran.",
        )
    return action


def _refuse_if_overdue(run: Run, action: Action) -> None:
    if overdue := action.overdue:
        _expire(run, action)
    if overdue or action.status == "expired":
        raise ApprovalError("expired", f"Approval {action.id} has expired, and nothing ran. Ask for the action again.")


def _edits(action: Action, arguments: Mapping[str, Any] | None) -> dict[str, Any]:
    """What really differs. Approval pages send every value back, and each as a string."""
    if arguments is not None and not isinstance(arguments, Mapping):
        raise ApprovalError("invalid", "The edited arguments must be a dict of names and values.")
    edits = {}
    for name, value in (arguments or {}).items():
        current = action.arguments.get(name)
        if isinstance(value, str) and isinstance(current, list | dict):
            with suppress(ValueError):
                value = json.loads(value)
        elif current is None and value in ("", "null"):
            value = None
        if name not in action.arguments or value != current:
            edits[name] = value
    return edits


def _edited(run: Run, tool: Tool | Workflow, action: Action, edits: dict[str, Any]) -> dict[str, Any]:
    """The row's new columns, once the edit is validated and judged again."""
    try:
        if isinstance(tool, Workflow):
            proposal, plan = replan(run, tool, action, as_json(edits))
        else:
            arguments = tool.parameters.validate({**action.arguments, **edits})
            proposal, plan = run.executor.propose(tool, arguments, action.id), None
    except (InvalidArguments, Refusal) as error:
        raise ApprovalError("invalid", f"That edit cannot be used, and the approval stays open: {error}") from None
    return {
        "arguments": as_json(proposal.arguments),
        "fingerprint": fingerprint(tool.name, proposal.arguments),
        "description": proposal.description,
        "approver": proposal.approver or action.approver,
        "plan": plan,
    }
