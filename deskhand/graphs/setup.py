"""An assistant's parts and settings, which all its runs share."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from deskhand.checkpoints.database import Database
from deskhand.checkpoints.ledger import Ledger
from deskhand.checkpoints.saver import DeskSaver
from deskhand.graphs.middleware import Middleware
from deskhand.knowledge import Searchable
from deskhand.models.call import ModelCaller
from deskhand.state.replies import Event
from deskhand.tools.context import ToolContext
from deskhand.tools.declare import Tool
from deskhand.tools.withdraw import WITHDRAW
from deskhand.tools.workflow import Workflow


@dataclass(frozen=True, kw_only=True)
class Setup:
    name: str
    database: Database
    saver: DeskSaver
    model: ModelCaller
    tools: Mapping[str, Tool | Workflow]
    middleware: Middleware
    knowledge: Searchable | None
    knowledge_filter: Callable[[ToolContext], Mapping[str, Any] | None] | None
    instructions: str | Callable[[ToolContext], str | Awaitable[str]]
    max_iterations: int
    approval_ttl: float
    staff_approval_ttl: float
    keep_checkpoints: bool
    replace_unsupported: bool
    on_event: Callable[[Event], object] | None
    notify: Callable[[Event], object] | None
    default_user: str | None

    @property
    def ledger(self) -> Ledger:
        """For reading outside a run."""
        return Ledger(self.database, self.name)

    @property
    def streams_tokens(self) -> bool:
        """Not where they would show the customer a text that may then be replaced or redacted."""
        return not (self.replace_unsupported or self.middleware.transformers)

    @cached_property
    def has_approvals(self) -> bool:
        return WITHDRAW.name in self.tools

    @cached_property
    def can_hand_off(self) -> bool:
        return any(isinstance(tool, Workflow) and tool.hands_off for tool in self.tools.values())
