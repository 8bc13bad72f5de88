"""A run: one request's hold on one thread, and all that it reads and stores through that hold."""

import asyncio
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from deskhand.checkpoints.ledger import Action, Ledger
from deskhand.checkpoints.outbox import NoticeType, queue_notice
from deskhand.checkpoints.threads import Thread, load_thread, save_thread, thread_key
from deskhand.checkpoints.traces import drop_old_traces, traced
from deskhand.checkpoints.transcript import Call, Transcript
from deskhand.graphs.desk import Desk
from deskhand.graphs.identity import Caller
from deskhand.graphs.notifying import send_notices
from deskhand.graphs.services import RunServices
from deskhand.state.errors import NoThreadError, NotOwnerError, StorageError
from deskhand.state.replies import Event, EventType, ExecutedAction, Reply
from deskhand.state.results import Result, json_text
from deskhand.tools import workers
from deskhand.tools.context import ToolContext
from deskhand.tools.execute import Executor

logger = logging.getLogger("deskhand")

_ON_EVENT_SECONDS = 30


class Run:
    def __init__(
        self,
        desk: Desk,
        thread_id: str,
        *,
        user_id: str | None = None,
        default_user: str | None = None,
        loop: asyncio.AbstractEventLoop | None = None,
        timeout: float | None = None,
    ) -> None:
        """Wait for the thread's lock. `user_id` must own it. A new thread goes to that user, or `default_user`."""
        self.desk = desk
        self.loop = loop
        with ExitStack() as hold:
            self.session = hold.enter_context(desk.database.hold(thread_key(desk.name, thread_id), timeout))
            self.thread = self._claim(thread_id, user_id, default_user)
            self.transcript = Transcript(self.session, self.thread.key)
            self._hold = hold.pop_all()
        self.ledger = Ledger(self.session, desk.name)
        self.services = RunServices(desk, self.session)
        self.own_checkpoints = True  # False where a host brings the checkpointer
        self.nested = False  # True as a node of another graph
        self.caller: Caller | None = None  # whom LangGraph's server verified
        self.request_key: str | None = None
        self.new_context: dict[str, Any] | None = None  # not the state's, which may be a host's old copy
        self.new_messages = 0  # how many of the user's latest messages came with this request
        self.late_resume: object = None  # decisions that came when no pause was waiting
        self.ending = False  # only the pause or the end is left
        self.first_new = len(self.transcript.entries)  # entries from here on were made by this run
        self.first_unshown: int | None = None  # entries from here on are not yet in the state's messages
        self.executed: dict[str, ExecutedAction] = {}  # by call key
        self.refusal: str | None = None  # the code of a decision that could not be taken
        self.reply: Reply | None = None
        self.streamed = True  # False when the caller is known to read no events
        self.stream: Callable[[Event], None] | None = None
        self._events: list[Event] = []
        self._has_notices = False
        self._untold: tuple[int, list[Action]] | None = None
        self._users = 1
        self._counting = threading.Lock()

    def _claim(self, thread_id: str, user_id: str | None, default_user: str | None) -> Thread:
        thread = load_thread(self.session, self.desk.name, thread_id)
        if thread is None:
            if not (owner := user_id or default_user):
                raise NoThreadError(thread_id)
            return Thread(self.desk.name, thread_id, owner)
        if user_id is not None and user_id != thread.user_id:
            raise NotOwnerError(f"Thread {thread_id!r} belongs to another user. Use another thread id.")
        return thread

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, *error: object) -> None:
        self.leave()

    @contextmanager
    def working(self) -> Iterator[None]:
        """Keep the lock while a node works: a cancelled caller leaves, but its node's thread goes on."""
        with self._counting:
            if not self._users:
                raise StorageError("This run has ended and no longer holds its thread.")
            self._users += 1
        try:
            yield
        finally:
            self.leave()

    def leave(self) -> None:
        with self._counting:
            self._users -= 1
            if self._users:
                return
        self._hold.close()
        # Only now, so that a handler may itself decide an approval or write to this thread.
        for event in self._events:
            try:
                workers.resolve(self.desk.on_event and self.desk.on_event(event), None, _ON_EVENT_SECONDS)
            except Exception:
                logger.exception("on_event failed on %s", event.type)
        if self._has_notices:
            with suppress(StorageError):  # they are stored, so `recover` sends them
                send_notices(self.desk, self.thread.key)

    def mark_busy(self) -> None:
        if not self.thread.busy:
            self.thread.busy = True
            save_thread(self.session, self.thread)

    def finish(self) -> None:
        """After the checkpoint is saved. A run that stopped short of a reply leaves the thread to `recover`."""
        if self.reply is None:
            return
        self.thread.busy = False
        with self.session.transaction():
            save_thread(self.session, self.thread)
            drop_old_traces(self.session, self.desk.name)
            if self.own_checkpoints and not self.desk.keep_checkpoints:
                self.desk.database.prune_checkpoints(self.session, self.thread.key)

    @property
    def ctx(self) -> ToolContext:
        thread = self.thread
        return ToolContext(thread.user_id, thread.thread_id, thread.context, "", thread.language, self.services)

    @property
    def executor(self) -> Executor:
        return Executor(self.ledger, self.ctx, self.loop, self.desk.database.locks_can_be_lost)

    def untold(self) -> list[Action]:
        """Only this run changes its thread's rows, so they are read again only after it has.

        Not for use inside a transaction, whose rollback would go unnoticed.
        """
        writes, known = self.ledger.writes, self._untold  # read once: parallel steps share them
        if known is None or known[0] != writes:
            known = self._untold = writes, self.ledger.untold(self.thread.key)
        return list(known[1])

    def pending(self) -> list[Action]:
        return [action for action in self.untold() if action.status == "pending"]

    def answer(self, call: Call, result: Result, action: Action | None = None) -> None:
        """Give a call its one result."""
        content = {**result, "approval_id": action.id} if action and action.approver else result
        if action and action.arguments != call.arguments:  # prepared or edited: the model must know what ran
            content = {**content, "arguments": action.arguments}
        fields = {"content": json_text(content), "tool_call_id": call.id, "name": call.name}
        self.transcript.append("result", fields, call=call)
        arguments = action.arguments if action else call.arguments
        self.executed[call.key] = ExecutedAction(function=call.name, arguments=arguments, result=result)

    def perform(
        self, function: str, arguments: dict[str, Any], work: Callable[[], Result], earlier_ms: float = 0
    ) -> Result:
        """Do one call's work, with its progress events and its trace."""
        self._emit("tool_started", function=function, arguments=arguments)
        with traced(self.session, self.thread, "tool", function) as outcome:
            result, outcome.earlier_ms = work(), earlier_ms
            outcome.status, outcome.detail = result["status"], {"arguments": arguments, "result": result}
            outcome.detail["error"] = result.get("message")
        self._emit("tool_finished", function=function, arguments=arguments, result=result)
        return result

    def announce(self, type: EventType, action: Action | None = None) -> None:
        """Tell the stream now, and `on_event` when the run ends."""
        if not (self.stream or self.desk.on_event):
            return
        event = Event(type=type, thread_id=self.thread.thread_id, approval=action.approval() if action else None)
        if self.stream:
            self.stream(event)
        if self.desk.on_event:
            self._events.append(event)

    def notify_staff(self, type: NoticeType, action: Action) -> None:
        """Within the transaction of the change. The notice goes out when the run ends."""
        if self.desk.notify:
            queue_notice(self.session, type, action)
            self._has_notices = True

    def _emit(self, type: EventType, **fields: Any) -> None:
        if self.stream:
            self.stream(Event(type=type, thread_id=self.thread.thread_id, **fields))
