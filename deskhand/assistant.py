"""The one object that an app holds."""

import asyncio
import os
import queue
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, Self

from langchain_core.language_models import BaseChatModel
from langchain_core.retrievers import RetrieverLike
from langchain_core.tools import BaseTool
from langchain_core.vectorstores import VectorStore
from langgraph.checkpoint.base import BaseCheckpointSaver

from deskhand.checkpoints.database import open_database
from deskhand.checkpoints.ledger import Ledger
from deskhand.checkpoints.saver import DeskSaver
from deskhand.graphs import decisions
from deskhand.graphs.desk import Desk
from deskhand.graphs.entrance import Entrance
from deskhand.graphs.graph import compile_graph, tools_by_name
from deskhand.graphs.locked import LockedGraph
from deskhand.knowledge import Searchable, as_searchable
from deskhand.models.call import ModelCaller
from deskhand.models.choose import choose_model
from deskhand.operations import Operations
from deskhand.state.errors import InputError
from deskhand.state.limits import checked_id
from deskhand.state.replies import Event, Reply
from deskhand.tools import workers
from deskhand.tools.context import ToolContext
from deskhand.tools.declare import Tool, tool
from deskhand.tools.workflow import Workflow


class Assistant(Operations):
    """Answers from `knowledge`, acts through `tools`, and keeps all that happens in `database`.

    Threads and event loops may share one, and processes may share its database.
    """

    default_user: str | None = None  # sample desks have one, for Studio and the command line

    def __init__(
        self,
        *,
        name: str = "default",
        model: BaseChatModel | str | None = None,
        tools: Sequence[Tool | Workflow | BaseTool] = (),
        knowledge: Searchable | VectorStore | RetrieverLike | None = None,
        knowledge_filter: Callable[[ToolContext], Mapping[str, Any] | None] | None = None,
        database: str | os.PathLike[str] | None = None,
        instructions: str = "",
        max_iterations: int = 5,
        approval_ttl: float = 300,
        staff_approval_ttl: float = 259_200,
        keep_checkpoints: bool = False,
        on_event: Callable[[Event], object] | None = None,
        notify: Callable[[Event], object] | None = None,
        replace_unsupported: bool = False,
    ) -> None:
        if not (max_iterations >= 1 and approval_ttl > 0 and staff_approval_ttl > 0):
            raise InputError("max_iterations, approval_ttl and staff_approval_ttl must each be above 0.")
        self.name = checked_id("name", name)
        self.model = choose_model(model)
        self.knowledge = None if knowledge is None else as_searchable(knowledge)
        by_name = tools_by_name([tool(given) if isinstance(given, BaseTool) else given for given in tools])
        self.tools = tuple(by_name.values())
        caller = ModelCaller(self.model, [each.spec for each in self.tools])
        self._database = open_database(database)
        self._ledger = Ledger(self._database, name)
        self._desk = Desk(
            name=name,
            database=self._database,
            saver=DeskSaver(self._database, name),
            model=caller,
            tools=by_name,
            knowledge=self.knowledge,
            knowledge_filter=knowledge_filter,
            instructions=instructions,
            max_iterations=max_iterations,
            approval_ttl=approval_ttl,
            staff_approval_ttl=staff_approval_ttl,
            keep_checkpoints=keep_checkpoints,
            on_event=on_event,
            notify=notify,
            replace_unsupported=replace_unsupported,
            default_user=self.default_user,
        )
        self.graph = self.compile(self._desk.saver)
        self._entrance = Entrance(self.graph)
        self._on_close = ExitStack()  # what was opened for this assistant alone
        # For `doctor` and the connectors: a desk's back ends, by the argument that gave them, and its currency.
        self._backends: Mapping[str, object] = {}
        self._currency: str | None = None

    def compile(self, checkpointer: BaseCheckpointSaver[Any] | None = None) -> LockedGraph:
        """The same graph, for a host that brings its own checkpointer: Studio, or a parent graph."""
        return compile_graph(self._desk, checkpointer)

    def close(self) -> None:
        with self._on_close:
            self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def chat(
        self,
        text: str,
        *,
        thread_id: str,
        user_id: str,
        context: Mapping[str, Any] | None = None,
        idempotency_key: str | None = None,
    ) -> Reply:
        """Answer a message. `context` is trusted JSON from the app, and the thread keeps the latest."""
        return self._entrance.chat(text, thread_id, user_id, context, idempotency_key)

    async def achat(
        self,
        text: str,
        *,
        thread_id: str,
        user_id: str,
        context: Mapping[str, Any] | None = None,
        idempotency_key: str | None = None,
    ) -> Reply:
        """`chat`. If the caller is cancelled, the turn still finishes."""
        chat = partial(self._entrance.chat, text, thread_id, user_id, context, idempotency_key)
        return await workers.in_thread(partial(chat, loop=asyncio.get_running_loop()))

    def stream(
        self,
        text: str,
        *,
        thread_id: str,
        user_id: str,
        context: Mapping[str, Any] | None = None,
        idempotency_key: str | None = None,
    ) -> Iterator[Event]:
        """`chat`, as events that end with the `reply`. If the reader stops, the turn still finishes."""
        events: queue.SimpleQueue[Event | None] = queue.SimpleQueue()
        chat = partial(self._entrance.chat, text, thread_id, user_id, context, idempotency_key)
        turn = workers.start(partial(chat, listener=events.put))
        turn.add_done_callback(lambda _: events.put(None))
        yield from iter(events.get, None)
        yield Event(type="reply", thread_id=thread_id, reply=turn.result())

    async def astream(
        self,
        text: str,
        *,
        thread_id: str,
        user_id: str,
        context: Mapping[str, Any] | None = None,
        idempotency_key: str | None = None,
    ) -> AsyncIterator[Event]:
        """`stream`."""
        loop = asyncio.get_running_loop()
        events: asyncio.Queue[Event | None] = asyncio.Queue()

        def put(event: Event | None) -> None:
            with suppress(RuntimeError):  # the reader's loop has closed
                loop.call_soon_threadsafe(events.put_nowait, event)

        chat = partial(self._entrance.chat, text, thread_id, user_id, context, idempotency_key)
        turn = workers.start(partial(chat, loop=loop, listener=put))
        turn.add_done_callback(lambda _: put(None))
        while event := await events.get():
            yield event
        yield Event(type="reply", thread_id=thread_id, reply=turn.result())

    def approve(self, id: str, *, by: str, staff: bool = False, arguments: Mapping[str, Any] | None = None) -> Reply:
        """Approve, and run the action now. `arguments` replaces the named ones. Raises `ApprovalError`."""
        return self._entrance.decide(id, by, staff, partial(decisions.approve, arguments=arguments))

    async def aapprove(
        self, id: str, *, by: str, staff: bool = False, arguments: Mapping[str, Any] | None = None
    ) -> Reply:
        """`approve`."""
        decision, loop = partial(decisions.approve, arguments=arguments), asyncio.get_running_loop()
        return await workers.in_thread(partial(self._entrance.decide, id, by, staff, decision, loop))

    def reject(self, id: str, *, by: str, staff: bool = False, reason: str = "") -> Reply:
        """Reject. The customer is told the `reason`. Raises `ApprovalError`."""
        return self._entrance.decide(id, by, staff, partial(decisions.reject, reason=reason))

    async def areject(self, id: str, *, by: str, staff: bool = False, reason: str = "") -> Reply:
        """`reject`."""
        decision, loop = partial(decisions.reject, reason=reason), asyncio.get_running_loop()
        return await workers.in_thread(partial(self._entrance.decide, id, by, staff, decision, loop))
