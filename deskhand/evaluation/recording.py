"""A desk's tools, with writes that reach the ledger and no back end."""

from dataclasses import replace
from typing import Any

from deskhand.tools.declare import Tool
from deskhand.tools.workflow import Step, Workflow


def recorded(tool: Tool | Workflow) -> Tool | Workflow:
    """Its checks and its approval rule are the real ones."""
    if isinstance(tool, Workflow):
        return replace(tool, steps=[_step(step) for step in tool.steps])
    return _tool(tool)


def _step(step: Step) -> Step:
    return replace(step, tool=_tool(step.tool), undo=step.undo and _step(step.undo))


def _tool(tool: Tool) -> Tool:
    if tool.read_only:
        return tool
    return replace(tool, function=_record, context_parameter=None, lookup=None, tells_callbacks=False)


def _record(**arguments: Any) -> dict[str, Any]:
    return {**arguments, "recorded": True}
