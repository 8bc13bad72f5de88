"""The tool that every desk with approvals has. The graph runs it itself, since it changes only the ledger."""

from collections.abc import Collection
from typing import Annotated

from pydantic import Field

from deskhand.tools.declare import Tool, tool
from deskhand.tools.workflow import Workflow


def withdraw_request(
    approval_id: Annotated[str | None, Field(description="Which request, if more than one waits.")] = None,
) -> None:
    """Take back a request that still waits for approval, because the user no longer wants it as it stands."""
    raise NotImplementedError("Only the graph can withdraw a request.")


WITHDRAW = tool(withdraw_request, rate_limit=None)


def needs_approvals(tools: Collection[Tool | Workflow]) -> bool:
    steps = (step for each in tools if isinstance(each, Workflow) for step in each.steps)
    used = [*tools, *(step.tool for step in steps)]
    return any(isinstance(each, Tool) and each.approval for each in used)
