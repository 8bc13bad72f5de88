"""Giving a write its ledger row, and carrying it out."""

import time
from datetime import UTC, datetime
from typing import Any

from deskhand.checkpoints.ledger import Action
from deskhand.checkpoints.transcript import Call
from deskhand.graphs.run import Run
from deskhand.state.results import Result
from deskhand.state.text import say
from deskhand.tools.declare import Tool
from deskhand.tools.execute import Proposal
from deskhand.tools.schema import Arguments, as_json, fingerprint

_SOURCES_KEPT = 2


def open_action(
    run: Run,
    action_id: str,
    call: Call,
    asked: Arguments,
    proposal: Proposal,
    plan: dict[str, Any] | None = None,
) -> Action:
    now, thread, approver = time.time(), run.thread, proposal.approver
    prepared = fingerprint(call.name, proposal.arguments)
    description = proposal.description
    if approver and (ran_at := run.ledger.last_success(thread.user_id, prepared)):
        description = say(
            "ran_before", thread.language, what=description, day=datetime.fromtimestamp(ran_at, UTC).date()
        )
    ttl = run.desk.staff_approval_ttl if approver == "staff" else run.desk.approval_ttl
    # A workflow's own search, which came last, found the policy that bears on it.
    sources = run.services.latest[:_SOURCES_KEPT] if approver else []
    action = Action(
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
        fingerprint=prepared,
        description=description,
        sources=[source.model_dump(mode="json") for source in sources],
        approver=approver,
        status="pending" if approver else "approved",
        plan=plan,
        created_at=now,
        expires_at=now + ttl if approver else None,
    )
    with run.session.transaction(durable=True):
        run.ledger.open(action)
        if approver == "staff":
            run.notify_staff("approval_opened", action)
    if approver:
        run.announce("approval_opened", action)
    return action


def carry_out(run: Run, tool: Tool, action: Action) -> Result:
    def write() -> Result:
        ended = run.executor.write(tool, action)
        if ended.status == "unknown":
            run.announce("action_unknown", ended)
        assert ended.result is not None
        return ended.result

    return run.perform(tool.name, action.arguments, write)
