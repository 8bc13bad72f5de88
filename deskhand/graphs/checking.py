"""Writes that time has overtaken: one in doubt that may since have landed, and one approved long ago and never sent."""

import logging
import time

from deskhand.checkpoints.ledger import Action
from deskhand.graphs.lease import Lease
from deskhand.state.results import Result, failure
from deskhand.state.text import say
from deskhand.tools.declare import Tool
from deskhand.tools.workflow import Workflow

logger = logging.getLogger("deskhand")


def check_again(lease: Lease, *, only_due: bool = False) -> None:
    """Ask the lookup of each write that is being checked. One that can now be finished is left for `act`."""
    for action in [] if lease.rehearsal else lease.ledger.checking(lease.thread.key):
        if only_due and (action.check_at or 0) > time.time():
            continue
        parent = lease.ledger.get(action.parent) if action.parent else None
        changes = lease.executor.look_again(_tool_of(lease, action, parent), action)
        with lease.session.transaction(durable="status" in changes):
            if "status" not in changes:
                lease.ledger.update(action, **changes)
                continue
            lease.ledger.move(action, **changes, told=parent is not None)
            if parent and parent.status == "checking":  # the workflow goes on from that step
                lease.ledger.move(parent, "running", result=None, told=False)


def is_late(lease: Lease, action: Action) -> bool:
    """Whether it has stood still, since it was approved, for longer than an approval lasts."""
    lifetime = action.expires_at - action.created_at if action.expires_at else lease.setup.approval_ttl
    now = time.time()
    return now - action.created_at > lifetime and now - lease.ledger.last_moved_at(action) > lifetime


def too_late(lease: Lease, action: Action) -> Result:
    """In the transaction that ends it. The customer is told by its result, and staff here."""
    logger.warning("Action %s was approved, cut off, and found too late to send.", action.id)
    lease.notify_staff("approval_expired", action)
    return failure("expired", say("too_late", lease.language, what=action.description))


def _tool_of(lease: Lease, action: Action, parent: Action | None) -> Tool | None:
    tool = lease.setup.tools.get((parent or action).function)
    if parent and isinstance(tool, Workflow):
        steps = (each for step in tool.steps for each in (step, step.undo) if each)
        return next((step.tool for step in steps if step.name == action.step), None)
    return tool if isinstance(tool, Tool) and not parent else None
