"""What a run lends to its tools through `ToolContext`: the documents, the conversation, and a look at the ledger."""

import logging
from collections.abc import Iterator, Mapping
from typing import Any

from deskhand.checkpoints.conversation import conversation_until
from deskhand.checkpoints.database import Session
from deskhand.checkpoints.ledger import Action, Ledger
from deskhand.graphs.desk import Desk
from deskhand.knowledge.filters import narrowed
from deskhand.state.errors import KnowledgeError
from deskhand.state.records import Message
from deskhand.state.replies import Source
from deskhand.state.results import json_text
from deskhand.tools import pacing
from deskhand.tools.context import ToolContext
from deskhand.tools.schema import as_json

logger = logging.getLogger("deskhand")

_MESSAGES = 50


class RunServices:
    def __init__(self, desk: Desk, session: Session) -> None:
        self._desk = desk
        self._session = session
        self._ledger = Ledger(session, desk.name)
        self.found: list[Source] = []  # by every search of this run
        self.latest: list[Source] = []  # by the last search that found any

    def search(self, ctx: ToolContext, query: str, top_k: int, filters: Mapping[str, Any]) -> list[Source]:
        if self._desk.knowledge is None:
            return []
        if self._desk.knowledge_filter:
            try:
                filters = narrowed(filters, self._desk.knowledge_filter(ctx) or {})
            except Exception as error:
                logger.exception("knowledge_filter failed")
                raise KnowledgeError(f"knowledge_filter raised {type(error).__name__}; see the log.") from error
        with pacing.waiting():
            found = self._desk.knowledge.search(query, top_k=top_k, filters=dict(filters) or None, relevant_only=True)
        self.found += found
        self.latest = found or self.latest
        return found

    def open_actions(self, ctx: ToolContext, function: str, matching: Mapping[str, Any]) -> list[dict[str, Any]]:
        wanted = as_json(matching)
        own = self._ledger.get(ctx.idempotency_key)
        own = (self._ledger.get(own.parent) if own and own.parent else None) or own
        return [
            arguments
            for action in self._ledger.in_flight(function, json_text(next(iter(wanted.values()))) if wanted else "")
            if action.id != ctx.idempotency_key
            and not (own and action.number > own.number and (action.status, action.approver) == ("pending", "staff"))
            for arguments in self._writes_of(action, function)
            if wanted.items() <= arguments.items()
        ]

    def conversation(self, ctx: ToolContext) -> list[Message]:
        own = self._ledger.get(ctx.idempotency_key)
        return conversation_until(self._session, self._desk.name, ctx.thread_id, own.turn if own else None, _MESSAGES)

    def _writes_of(self, action: Action, function: str) -> Iterator[dict[str, Any]]:
        if action.plan is None:
            yield action.arguments
            return
        for name, step in action.plan.get("steps", {}).items():
            # A step that has begun has a row of its own, which speaks for it.
            if step["function"] == function and self._ledger.step(action, name) is None:
                yield step["arguments"]
