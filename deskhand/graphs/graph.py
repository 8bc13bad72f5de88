"""The assistant's graph."""

from collections.abc import Sequence
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import END, START

from deskhand.graphs.act import act
from deskhand.graphs.decide import decide
from deskhand.graphs.desk import Desk
from deskhand.graphs.human_approval import human_approval
from deskhand.graphs.locked import DeskGraph, LockedGraph
from deskhand.graphs.node import Node
from deskhand.graphs.respond import respond
from deskhand.graphs.retrieve import retrieve
from deskhand.graphs.workflow import compile_workflow
from deskhand.state.errors import InputError
from deskhand.tools.declare import Tool
from deskhand.tools.workflow import Workflow

_NODES = ("retrieve", "decide", "act", "human_approval", "respond")


def compile_graph(desk: Desk, checkpointer: BaseCheckpointSaver[Any] | None) -> LockedGraph:
    workflows = {name: tool for name, tool in desk.tools.items() if isinstance(tool, Workflow)}
    graph = DeskGraph(desk)
    graph.add_edge(START, "retrieve")
    graph.add_node("retrieve", Node(retrieve))
    graph.add_edge("retrieve", "decide")
    graph.add_node("decide", Node(decide), destinations=("act", "respond"))
    graph.add_node("act", Node(act), destinations=("decide", "human_approval", *workflows))
    for name, workflow in workflows.items():
        graph.add_node(name, compile_workflow(workflow))
        graph.add_edge(name, "act")
    graph.add_node("human_approval", Node(human_approval))
    graph.add_edge("human_approval", "act")
    graph.add_node("respond", Node(respond), destinations=(END, "human_approval"))
    return graph.compile_locked(checkpointer)


def tools_by_name(tools: Sequence[Tool | Workflow]) -> dict[str, Tool | Workflow]:
    by_name: dict[str, Tool | Workflow] = {}
    for tool in tools:
        if not isinstance(tool, Tool | Workflow):
            raise InputError(f"{getattr(tool, '__name__', tool)!r} is not a tool. Declare it with @deskhand.tool.")
        if tool.name in by_name or (isinstance(tool, Workflow) and tool.name in _NODES):
            raise InputError(f"The name {tool.name} is taken. Rename that tool or workflow.")
        by_name[tool.name] = tool
    return by_name
