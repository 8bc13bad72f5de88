"""The assistant's graph. The state carries the turn; the ledger alone says whether money moved."""

from typing import Literal

from langgraph.graph import END, START

from deskhand.graphs.act import act
from deskhand.graphs.decide import adecide, decide
from deskhand.graphs.human_approval import human_approval
from deskhand.graphs.locked import LockingBuilder, Step
from deskhand.graphs.messages import draft
from deskhand.graphs.respond import respond
from deskhand.graphs.retrieve import retrieve
from deskhand.graphs.setup import Setup
from deskhand.graphs.workflow import compile_workflow
from deskhand.state.graph import State, has_decisions
from deskhand.tools.workflow import Workflow

NODES = ("retrieve", "decide", "act", "human_approval", "respond")


def build_graph(setup: Setup) -> LockingBuilder:
    workflows = [tool for tool in setup.tools.values() if isinstance(tool, Workflow)]
    graph = LockingBuilder(setup)
    graph.add_node("retrieve", Step(retrieve, starts_turn=True))
    graph.add_node("decide", Step(decide, adecide))
    graph.add_node("act", Step(act))
    graph.add_node("human_approval", Step(human_approval))
    graph.add_node("respond", Step(respond))

    graph.add_edge(START, "retrieve")
    graph.add_edge("retrieve", "decide")
    graph.add_conditional_edges("decide", after_decide)
    graph.add_conditional_edges("act", after_act, ["decide", "human_approval", *(each.name for each in workflows)])
    for workflow in workflows:
        graph.add_node(workflow.name, compile_workflow(workflow))
        graph.add_edge(workflow.name, "act")
    graph.add_edge("human_approval", "act")
    graph.add_conditional_edges("respond", after_respond)
    return graph


def after_decide(state: State) -> Literal["act", "respond"]:
    """To `act` with new calls, or with work that an earlier request left."""
    proposed = draft(state)
    has_calls = (proposed and proposed.tool_calls) or ("position" in state and state["position"]["open_calls"])
    approved = any(approval["status"] != "pending" for approval in state.get("approvals", ()))
    return "act" if has_calls or approved or has_decisions(state) else "respond"


def after_act(state: State) -> Literal["decide", "human_approval"] | str:
    """Or into the workflow of that name. `act` gives a reply only when a call waits for a person."""
    if workflow := state.get("workflow"):
        return workflow["name"]
    return "human_approval" if state.get("reply") or has_decisions(state) else "decide"


def after_respond(state: State) -> Literal["human_approval", "__end__"]:
    return "human_approval" if state.get("approvals") else END  # type: ignore[return-value]
