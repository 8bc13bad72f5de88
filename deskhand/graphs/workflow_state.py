"""The state of a workflow's subgraph, and what its nodes read from it."""

import operator
from typing import Annotated, Any, NotRequired

from langchain_core.messages import AnyMessage
from typing_extensions import TypedDict

from deskhand.checkpoints.ledger import Action
from deskhand.checkpoints.transcript import Call
from deskhand.graphs.lease import Lease
from deskhand.state.graph import Position, WorkflowCall
from deskhand.state.language import Language
from deskhand.state.results import Refusal, Result, coded
from deskhand.tools.schema import Arguments, InvalidArguments
from deskhand.tools.workflow import Step, Workflow

Report = dict[str, Any]


class WorkflowOutput(TypedDict):
    workflow: WorkflowCall


class WorkflowInput(WorkflowOutput, total=False):
    """With what tells a step whether it is real, and what its tool is to know."""

    messages: list[AnyMessage]
    user_id: str
    context: dict[str, Any]
    language: Language
    position: Position
    rehearsal: bool


class WorkflowState(WorkflowInput):
    steps: Annotated[dict[str, Report], operator.or_]
    refused: NotRequired[Result]  # by the gate


def time_in_steps(result: Result) -> float:
    return float(sum(report["duration_ms"] for report in result["data"]["steps"].values()))


def result_of(workflow: Workflow, state: WorkflowState) -> Result:
    first_with = {report["status"]: name for name, report in reversed(state["steps"].items())}
    in_doubt = first_with.get("running")
    stopped = in_doubt or first_with.get("failed")  # a write in doubt is never told as a failure
    not_run = {"status": "pending" if in_doubt else "cancelled", "duration_ms": 0.0, "result": None}
    steps = {s.name: state["steps"].get(s.name) or {**not_run, "depends_on": [*s.after]} for s in workflow.steps}
    for step in workflow.steps:
        if step.undo and step.undo.name in state["steps"]:
            steps[step.undo.name] = {**state["steps"][step.undo.name], "depends_on": [step.name], "undoes": step.name}
    if stopped:
        return {**steps[stopped]["result"], "step": stopped, "data": {"steps": steps}}
    return {**state.get("refused", {"status": "success"}), "data": {"steps": steps}}


def is_stopped(state: WorkflowState, step: Step | None = None) -> bool:
    """No write starts after any failure. A read needs only the steps that it depends on."""
    if step and step.tool.read_only:
        return any(state["steps"].get(name, {}).get("status") != "success" for name in step.after)
    return any(report["status"] != "success" for report in state["steps"].values())


def input_of(workflow: Workflow, state: WorkflowState, lease: Lease) -> Arguments:
    action = action_of(state, lease)
    try:
        return workflow.parameters.load(action.plan["input"] if action and action.plan else state["workflow"]["input"])
    except InvalidArguments as error:  # the input's model changed while the approval waited
        raise Refusal(coded("INVALID_PARAMETERS", lease.language, str(error))) from None


def step_data(state: WorkflowState) -> dict[str, Any]:
    return {name: report["result"].get("data") for name, report in state["steps"].items()}


def call_of(state: WorkflowState, lease: Lease) -> Call | None:
    return next((call for call in lease.transcript.open_calls() if call.key == state["workflow"]["call"]), None)


def action_of(state: WorkflowState, lease: Lease) -> Action | None:
    """By its id, or by its call: a replayed checkpoint may be older than the row."""
    entry = state["workflow"]
    if lease.rehearsal:
        return None
    if entry["action"]:
        action = lease.ledger.get(entry["action"])
        return action if action and action.thread == lease.thread.key else None
    return next((action for action in lease.untold() if entry["call"] in action.calls), None)
