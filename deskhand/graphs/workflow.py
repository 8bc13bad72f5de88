"""A workflow as a subgraph: its checks, the `approval` gate, its other steps, their undos, and `finish`.

It never interrupts. The gate opens one approval and the subgraph ends; once that is approved it is
entered again. Each write has its own ledger row, so entering it after a crash repeats none.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from deskhand.checkpoints.ledger import Action, new_action_id
from deskhand.checkpoints.threads import save_thread
from deskhand.graphs.actions import carry_out, open_action
from deskhand.graphs.admission import end_call
from deskhand.graphs.node import Node
from deskhand.graphs.plans import plan, read_step, step_arguments, went_well
from deskhand.graphs.run import Run
from deskhand.graphs.workflow_state import (
    WorkflowInput,
    WorkflowState,
    action_of,
    call_of,
    input_of,
    is_stopped,
    result_of,
    step_data,
    time_in_steps,
)
from deskhand.state.results import Refusal, Result, failure
from deskhand.state.text import say
from deskhand.tools.schema import Arguments, as_json, fingerprint
from deskhand.tools.workflow import FINISH, GATE, Step, Workflow


def compile_workflow(workflow: Workflow) -> CompiledStateGraph[WorkflowState, None, WorkflowInput, WorkflowInput]:
    graph = StateGraph(WorkflowState, input_schema=WorkflowInput, output_schema=WorkflowInput)
    checks = [step.name for step in workflow.checks]
    waits_for: dict[str, list[str]] = {step.name: [*step.after] for step in workflow.checks}
    waits_for[GATE] = _leaves(waits_for)
    last_write = GATE
    for step in workflow.steps:
        if step.name not in checks:
            # Writes run one at a time, in the order declared.
            earlier = [name for name in step.after if name not in checks]
            waits_for[step.name] = earlier if step.tool.read_only else sorted({*earlier, last_write})
            last_write = last_write if step.tool.read_only else step.name
    undos = {step.undo.name: step for step in reversed(workflow.steps) if step.undo}
    for name in (*undos, FINISH):
        waits_for[name] = _leaves(waits_for)

    functions: dict[str, Callable[[WorkflowState, Run], Any]] = {
        **{step.name: partial(_step, workflow, step) for step in workflow.steps},
        **{name: partial(_undo, workflow, step) for name, step in undos.items()},
        GATE: partial(_gate, workflow),
        FINISH: partial(_finish, workflow),
    }
    for name, earlier in waits_for.items():
        graph.add_node(name, Node(functions[name]))
        graph.add_edge(earlier if len(earlier) > 1 else earlier[0] if earlier else START, name)
    graph.add_edge(FINISH, END)
    return graph.compile(name=workflow.name)


def _leaves(waits_for: dict[str, list[str]]) -> list[str]:
    return [name for name in waits_for if not any(name in earlier for earlier in waits_for.values())]


def _step(workflow: Workflow, step: Step, state: WorkflowState, run: Run) -> dict[str, Any]:
    action, is_check = action_of(state, run), step in workflow.checks
    running = action if action and action.status == "running" else None
    # After a crash, our own writes could fail the reads that led to them.
    if running and running.plan and (kept := running.plan["checks"].get(step.name)):
        return {"steps": {step.name: kept}}
    if is_stopped(state, step) or not (is_check or running):
        return {}
    return _performed(workflow, step, running, state, run)


def _undo(workflow: Workflow, step: Step, state: WorkflowState, run: Run) -> dict[str, Any]:
    """Nothing is undone while a write is in doubt: a person may yet find that it went through."""
    action = action_of(state, run)
    statuses = {name: report["status"] for name, report in state["steps"].items()}
    must_undo = "failed" in statuses.values() and "running" not in statuses.values()
    if must_undo and statuses.get(step.name) == "success" and step.undo and action and action.status == "running":
        return _performed(workflow, step.undo, action, state, run)
    return {}


def _performed(
    workflow: Workflow, step: Step, running: Action | None, state: WorkflowState, run: Run
) -> dict[str, Any]:
    started = time.perf_counter()
    try:
        if step.tool.read_only:
            result = read_step(run, step, input_of(workflow, state, run), step_data(state))
        else:
            assert running is not None
            result = _write_step(workflow, step, running, state, run)
    except Refusal as refusal:
        result = refusal.result
    status = "success" if went_well(step, result) else "running" if result["status"] == "unknown" else "failed"
    duration_ms = round((time.perf_counter() - started) * 1000, 1)
    report = {"status": status, "duration_ms": duration_ms, "depends_on": [*step.after], "result": result}
    return {"steps": {step.name: report}}


def _write_step(workflow: Workflow, step: Step, parent: Action, state: WorkflowState, run: Run) -> Result:
    row = run.ledger.step(parent, step.name)
    if row is None:
        run.ledger.update(parent, plan={**(parent.plan or {}), "checks": state["steps"]})
        row = _open_step(run, step, parent, input_of(workflow, state, run), step_data(state))
    return row.result if row.ended and row.result else carry_out(run, step.tool, row)


def _open_step(run: Run, step: Step, parent: Action, input: Arguments, results: dict[str, Any]) -> Action:
    assert parent.plan is not None
    action_id = new_action_id()
    if approved := parent.plan["steps"].get(step.name):
        arguments, description = approved["arguments"], approved["description"]
    else:
        proposal = run.executor.propose(step.tool, step_arguments(run, step, input, results), action_id)
        arguments, description = as_json(proposal.arguments), proposal.description
    known_as = fingerprint(step.tool.name, arguments)
    row = replace(
        parent,
        id=action_id,
        parent=parent.id,
        step=step.name,
        function=step.tool.name,
        arguments=arguments,
        description=description,
        asked_as=known_as,
        fingerprint=known_as,
        status="approved",
        told=True,  # the workflow's own row tells the outcome
        calls=[],
        sources=[],
        plan=None,
        result=None,
        approver=None,
        expires_at=None,
        created_at=time.time(),
    )
    return run.ledger.open(row)


def _gate(workflow: Workflow, state: WorkflowState, run: Run) -> dict[str, Any]:
    """Open the workflow's row on the first entry. Once it is approved, start it, if nothing has changed."""
    action, call = action_of(state, run), call_of(state, run)
    if workflow.read_only or is_stopped(state) or not (action.status == "approved" if action else call):
        return {}
    try:
        input = input_of(workflow, state, run)
        action_id = action.id if action else new_action_id()
        edits = action.plan["edits"] if action and action.plan else {}
        proposal, planned = plan(run, workflow, input, edits, step_data(state), action_id)
        if action is None:
            assert call is not None
            action = open_action(run, action_id, call, input, proposal, planned)
        elif _approved_arguments(planned) != _approved_arguments(action.plan or {}):
            raise Refusal(failure("error", say("changed", run.thread.language)))
        if action.status == "approved":
            run.executor.check_authority(action, proposal.approver)
            run.ledger.move(action, "running", plan={**planned, "checks": state["steps"]})
    except Refusal as refusal:
        return {"refused": refusal.result}
    return {"workflow": {**state["workflow"], "action": action.id}}


def _finish(workflow: Workflow, state: WorkflowState, run: Run) -> dict[str, Any]:
    action, call, result = action_of(state, run), call_of(state, run), result_of(workflow, state)
    if action is None:
        if call:
            end_call(run, call, result, time_in_steps(result))
    elif action.status in ("approved", "running"):
        _end(workflow, run, action, result)
    return {}


def _end(workflow: Workflow, run: Run, action: Action, result: Result) -> None:
    def record() -> Result:
        with run.session.transaction(durable=True):
            if result["status"] != "success":
                run.ledger.move(action, "unknown" if result["status"] == "unknown" else "failed", result=result)
                return result
            run.ledger.move(action, "succeeded", result=result)
            if workflow.hands_off:
                run.thread.handed_off = True
                save_thread(run.session, run.thread)
                run.notify_staff("handed_off", action)
                run.announce("handed_off", action)
        return result

    run.perform(workflow.name, action.arguments, record, time_in_steps(result))


def _approved_arguments(planned: dict[str, Any]) -> dict[str, Any]:
    return {name: step["arguments"] for name, step in planned["steps"].items()}
