"""An approval's life in the ledger: its opening, who may decide it, and its end."""

import json
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from deskhand.checkpoints import rate_limits
from deskhand.checkpoints.ledger import Action
from deskhand.checkpoints.related import is_same, under_way
from deskhand.checkpoints.transcript import Call
from deskhand.graphs.lease import Lease
from deskhand.graphs.plan import replan
from deskhand.graphs.setup import Setup
from deskhand.state.errors import ApprovalError
from deskhand.state.limits import MAX_MESSAGE_CHARACTERS, is_text
from deskhand.state.replies import Approver
from deskhand.state.results import Refusal, Result, coded, failure, success
from deskhand.state.text import say
from deskhand.state.visible import spelled_out
from deskhand.tools.declare import Tool
from deskhand.tools.execute import Proposal
from deskhand.tools.schema import Arguments, InvalidArguments, as_json, fingerprint
from deskhand.tools.workflow import Workflow

_SOURCES_KEPT = 2
_TRIES_FOR_EACH_ACTION = 5


def proposed_action(
    lease: Lease,
    action_id: str,
    call: Call,
    asked: Arguments,
    proposal: Proposal,
    plan: dict[str, Any] | None = None,
) -> Action:
    """Not yet in the ledger."""
    now, thread, approver, tool = time.time(), lease.thread, proposal.approver, lease.setup.tools[call.name]
    ttl = lease.setup.staff_approval_ttl if approver == "staff" else lease.setup.approval_ttl
    # A workflow's own search, which came last, found the policy that bears on it.
    sources = lease.services.latest[:_SOURCES_KEPT] if approver else []
    return Action(
        id=action_id,
        desk=thread.desk,
        thread=thread.key,
        thread_id=thread.thread_id,
        user_id=thread.user_id,
        turn=call.turn,
        calls=[call.key],
        function=call.name,
        arguments=as_json(proposal.arguments),
        asked_as=fingerprint(call.name, asked),
        fingerprint=fingerprint(call.name, proposal.arguments),
        identity=tool.identities if isinstance(tool, Workflow) else {tool.name: tool.identity},
        description=spelled_out(proposal.description),
        sources=[source.model_dump(mode="json") for source in sources],
        approver=approver,
        status="pending" if approver else "approved",
        plan=plan,
        created_at=now,
        expires_at=now + ttl if approver else None,
    )


def open_action(lease: Lease, call: Call, wanted: Action) -> Action:
    """The row that the call now stands for: a new one, or an equal one of this turn.

    Raises `Refusal` if an equal one from elsewhere waits or is under way.
    """
    if earlier := join(lease, call, lambda action: is_same(wanted, action)):
        return earlier
    # One user's requests take turns here, so that two threads cannot each miss the other's.
    with lease.session.transaction(durable=True, one_at_a_time=f"actions {wanted.desk} {wanted.user_id}"):
        if not (first := under_way(lease.ledger, wanted)):
            for old in lease.ledger.untold(wanted.thread):
                if old.is_replaced_in(wanted.thread, wanted.turn) and old.functions & wanted.functions:
                    withdraw(lease, old, "replaced")
            lease.ledger.open(wanted)
            if wanted.approver == "staff":
                lease.notify_staff("approval_opened", wanted)
    if first:
        raise Refusal(already_requested(lease, first))
    return wanted


def join(lease: Lease, call: Call, is_wanted: Callable[[Action], bool]) -> Action | None:
    """A write that this turn has asked for already is that same action."""
    for action in lease.ledger.of_turn(lease.thread.key, call.turn):
        # Once it has read a failure that changed nothing, the model may ask again.
        was_read = action.status == "failed" and not any(key.startswith(f"{call.seq}.") for key in action.calls)
        was_read = was_read and not any(step.status == "succeeded" for step in lease.ledger.steps(action))
        if action.calls and not was_read and is_wanted(action):
            return action if action.told else lease.ledger.update(action, calls=[*action.calls, call.key])
    return None


def already_requested(lease: Lease, first: Action) -> Result:
    """Code tells the customer its message, whatever the model makes of it."""
    if first.status == "pending":
        status, sentence = "confirmation_required", "with_staff" if first.approver == "staff" else "confirm"
    else:
        status, sentence = "unknown", "under_way" if first.is_due else "unknown"
    result = failure(status, say(sentence, lease.language, what=first.description))
    return {**result, "code": "ALREADY_REQUESTED"}


def approve(lease: Lease, action_id: str, by: str, staff: bool, arguments: Mapping[str, Any] | None = None) -> None:
    action = open_to(lease, action_id, by, staff)
    # Nobody is staff in their own conversation.
    authority: Approver = "staff" if staff and by != action.user_id else "customer"
    if action.approver == "staff" and authority != "staff":
        raise ApprovalError("forbidden", f"Approval {action.id} needs a member of staff other than its requester.")
    tool = lease.setup.tools.get(action.function)
    if tool is None:
        raise ApprovalError("invalid", f"This assistant has no tool {action.function}. Approve from one that has it.")
    edits = _edits(action, arguments)
    changes = _edited(lease, tool, action, edits) if edits else {}
    if changes.get("approver") == "staff" and authority != "staff":
        raise ApprovalError("forbidden", "With that edit the action needs staff. Ask for it in a new message.")
    if edits:
        _refuse_if_overdue(lease, action)  # judging the edit took time
    detail = {
        "staff": staff,
        **({"before": action.arguments, "after": changes["arguments"]} if edits else {}),
    }
    lease.ledger.move(action, "approved", by=by, detail=detail, decided_by=by, authority=authority, **changes)


def reject(lease: Lease, action_id: str, by: str, staff: bool, reason: str = "") -> None:
    action = open_to(lease, action_id, by, staff)
    if not is_text(reason) or len(reason) > MAX_MESSAGE_CHARACTERS:
        raise ApprovalError("invalid", f"The reason must be text of at most {MAX_MESSAGE_CHARACTERS:,} characters.")
    detail = {"staff": staff, "reason": reason}
    lease.ledger.move(action, "rejected", by=by, detail=detail, decided_by=by, result=rejection(lease, action, reason))


def rejection(lease: Lease, action: Action, reason: str) -> Result:
    why = f" {say('reason', lease.language, reason=reason.strip())}" if reason.strip() else ""
    return failure("rejected", say("rejected", lease.language, what=action.description) + why)


def release(lease: Lease, call: Call) -> bool:
    """Part a call that now asks for something else from its action. False if that may have been sent already."""
    for action in lease.untold():
        if call.key in action.calls:
            if action.status not in ("pending", "approved"):
                return False
            action = lease.ledger.update(action, calls=[key for key in action.calls if key != call.key])
            if not action.calls:
                withdraw(lease, action, "replaced")
    return True


def withdraw(lease: Lease, action: Action, sentence: str = "withdrawn") -> None:
    result = failure("withdrawn", say(sentence, lease.language, what=action.description))
    lease.ledger.move(action, "withdrawn", by=action.user_id, result=result)
    uncount(lease, action.function)


def withdraw_on_request(lease: Lease, approval_id: str | None) -> Result:
    """The model's `withdraw_request`."""
    waiting = lease.pending()
    named = [action for action in waiting if approval_id in (None, action.id)]
    if not waiting:
        return failure("not_found", say("nothing_waits", lease.language))
    if len(named) != 1:
        choices = "; ".join(f"{action.id} ({action.description})" for action in waiting)
        return coded("INVALID_PARAMETERS", lease.language, f"approval_id must be one of: {choices}.")
    withdraw(lease, named[0])
    return success({"withdrawn": named[0].description})


def count(lease: Lease, tool: Tool | Workflow) -> None:
    """Against the rate limits, or `Refusal`. Requests that come to nothing count only against a looser one."""
    limits = {} if lease.rehearsal else _limits(tool)
    if not tool.read_only:
        replaced = sum(action.is_replaced_in(lease.thread.key, lease.transcript.turn) for action in lease.pending())
        tries = {f"{name} tries": limit * _TRIES_FOR_EACH_ACTION for name, limit in limits.items()}
        limits = {name: limit + bool(replaced) for name, limit in limits.items()} | tries
    if wait := rate_limits.take(lease.session, lease.setup.name, lease.thread.user_id, limits):
        raise Refusal(coded("RATE_LIMIT_EXCEEDED", lease.language, retry_after=wait))


def uncount(lease: Lease, function: str) -> None:
    if (tool := lease.setup.tools.get(function)) and not tool.read_only:
        rate_limits.give_back(lease.session, lease.setup.name, lease.thread.user_id, _limits(tool))


def _limits(tool: Tool | Workflow) -> dict[str, int]:
    counted = [step.tool for step in tool.steps] if isinstance(tool, Workflow) else [tool]
    return {each.name: each.rate_limit for each in counted if each.rate_limit is not None}


def expire_overdue(lease: Lease) -> None:
    for action in lease.pending():
        if action.overdue:
            expire(lease, action)


def find_action(setup: Setup, action_id: str) -> Action:
    action = setup.ledger.get(action_id) if is_text(action_id) else None
    if action is None:
        raise not_found(action_id)
    return action


def not_found(action_id: object) -> ApprovalError:
    return ApprovalError("not_found", f"There is no approval {str(action_id)[:80]!r}. List the open ones for its id.")


def expire(lease: Lease, action: Action) -> None:
    result = failure("expired", say("expired", lease.language, what=action.description))
    lease.ledger.move(action, "expired", result=result)


def open_to(lease: Lease, action_id: str, by: str, staff: bool) -> Action:
    action = lease.ledger.get(action_id) if is_text(action_id) else None
    if action is None or action.thread != lease.thread.key:
        raise not_found(action_id)
    if not staff and by != action.user_id:
        raise ApprovalError("forbidden", f"Approval {action.id} is another user's. Only they, or staff, may decide it.")
    _refuse_if_overdue(lease, action)
    if action.status != "pending":
        raise ApprovalError(
            "already_decided",
            f"Approval {action.id} was already decided ({action.status}). Nothing more ran.",
        )
    return action


def _refuse_if_overdue(lease: Lease, action: Action) -> None:
    if overdue := action.overdue:
        expire(lease, action)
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


def _edited(lease: Lease, tool: Tool | Workflow, action: Action, edits: dict[str, Any]) -> dict[str, Any]:
    """The row's new columns, once the edit is validated and judged again."""
    try:
        if isinstance(tool, Workflow):
            proposal, plan = replan(lease, tool, action, as_json(edits))
        else:
            arguments = tool.parameters.validate({**action.arguments, **edits})
            proposal, plan = lease.executor.propose(tool, arguments, action.id), None
    except (InvalidArguments, Refusal) as error:
        raise ApprovalError("invalid", f"That edit cannot be used, and the approval stays open: {error}") from None
    return {
        "arguments": as_json(proposal.arguments),
        "fingerprint": fingerprint(tool.name, proposal.arguments),
        "description": spelled_out(proposal.description),
        "approver": proposal.approver or action.approver,
        "plan": plan,
    }
