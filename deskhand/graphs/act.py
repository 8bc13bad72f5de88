"""`act`: run the calls that are ready, and open an approval for each that needs one.

It works from the transcript and the ledger, not from the checkpoint, so a replay, a fork or a
recovery finds only what is really left to do.
"""

from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any

from langgraph.types import Command

from deskhand.checkpoints.ledger import Action, new_action_id
from deskhand.checkpoints.transcript import Call
from deskhand.graphs import decisions
from deskhand.graphs.actions import carry_out, open_action
from deskhand.graphs.admission import admit, end_call, joined_earlier
from deskhand.graphs.decide import current_turn
from deskhand.graphs.human_approval import action_requests
from deskhand.graphs.reply import conclude
from deskhand.graphs.run import Run
from deskhand.state.graph import State, WorkflowCall
from deskhand.state.results import Refusal, Result, coded, failure
from deskhand.state.text import say
from deskhand.tools.declare import Tool
from deskhand.tools.schema import Arguments, as_json, fingerprint
from deskhand.tools.workflow import Workflow

PARALLEL_READS = 4

Read = tuple[Call, Tool, Arguments]


def act(state: State, run: Run) -> Command[str]:
    run.mark_busy()
    decisions.expire_overdue(run)
    entering = _finish_approved(run) or _start_new(run)
    if entering:
        return Command(goto=entering[0], update={"workflow": entering[1]})
    _give_outcomes(run)
    if not run.transcript.open_calls():
        return Command(goto="decide")
    turn = current_turn(state, run)
    reply = conclude(run, turn)
    # The run that follows the decision may cite what this one found.
    searched = [*turn.get("searched", ()), *(source.model_dump(mode="json") for source in run.services.found)]
    update = {
        "reply": reply.model_dump(mode="json"),
        "shown": action_requests(reply),
        "turn": {**turn, "searched": searched},
    }
    return Command(goto="human_approval", update=update)


def _finish_approved(run: Run) -> tuple[str, WorkflowCall] | None:
    for action in run.untold():
        if action.status not in ("approved", "running"):
            continue
        tool = run.desk.tools.get(action.function)
        if isinstance(tool, Workflow) and action.plan is not None:
            return tool.name, {"input": action.plan["input"], "call": None, "action": action.id}
        if isinstance(tool, Tool) and action.plan is None:
            carry_out(run, tool, action)
        elif action.status == "running":  # its tool was removed since
            _give_up(run, action)
        else:
            run.ledger.move(action, "failed", result=coded("FUNCTION_NOT_FOUND", run.thread.language))
    return None


def _give_up(run: Run, action: Action) -> None:
    """With a workflow's step that was cut off, since that is what a person is shown."""
    for step in run.ledger.page(
        status="running", thread_id=action.thread_id, user_id=None, approver=None, limit=None, offset=0
    ):
        if step.parent == action.id:
            run.announce("action_unknown", run.executor.give_up(step))
    run.announce("action_unknown", run.executor.give_up(action))


def _start_new(run: Run) -> tuple[str, WorkflowCall] | None:
    """Calls keep the order asked: the reads before a write are done before it is sent."""
    started = {key for action in run.untold() for key in action.calls}
    reads: list[Read] = []
    for call in run.transcript.open_calls():
        if call.key in started:
            continue
        try:
            if (admitted := admit(run, call)) is None:
                continue
            tool, arguments = admitted
            if isinstance(tool, Workflow):
                _read_all(run, reads)
                return tool.name, {"input": as_json(arguments), "call": call.key, "action": None}
            if tool.read_only:
                reads.append((call, tool, arguments))
            elif (action := _open(run, call, tool, arguments)) and action.status == "approved":
                _read_all(run, reads)
                carry_out(run, tool, action)
        except Refusal as refusal:
            end_call(run, call, refusal.result)
    _read_all(run, reads)
    return None


def _open(run: Run, call: Call, tool: Tool, arguments: Arguments) -> Action | None:
    action_id = new_action_id()
    proposal = run.executor.propose(tool, arguments, action_id)
    if joined_earlier(run, call, fingerprint(tool.name, proposal.arguments)):
        return None
    return open_action(run, action_id, call, arguments, proposal)


def _read_all(run: Run, reads: list[Read]) -> None:
    def read(tool: Tool, arguments: Arguments) -> Result:
        return run.perform(tool.name, as_json(arguments), lambda: run.executor.read(tool, arguments))

    if len(reads) < 2:
        results: list[Any] = [read(tool, arguments) for _, tool, arguments in reads]
    else:
        with ThreadPoolExecutor(PARALLEL_READS) as pool:
            futures = [pool.submit(copy_context().run, read, tool, arguments) for _, tool, arguments in reads]
        results = [future.result() for future in futures]
    for (call, _, _), result in zip(reads, results, strict=True):
        run.answer(call, result)
    reads.clear()


def _give_outcomes(run: Run) -> None:
    """Answer each call whose action has ended, or waits for staff while the conversation has moved on."""
    calls = run.transcript.open_calls()
    for action in run.untold() if calls else ():
        theirs = [call for call in calls if call.key in action.calls]
        if action.result is not None:
            with run.session.transaction():
                for call in theirs:
                    run.answer(call, action.result, action)
                # Code tells an approval's outcome, and any doubt. The rest is the model's to tell.
                if theirs and action.approver is None and action.status != "unknown":
                    run.ledger.update(action, told=True)
        elif action.turn != run.transcript.turn:
            waiting = failure("confirmation_required", say("with_staff", run.thread.language, what=action.description))
            for call in theirs:
                run.answer(call, waiting, action)
