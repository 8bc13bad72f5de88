"""Requests that come through `Assistant`: each takes the thread, changes what it must, and runs the graph.

None resumes a checkpoint. A run with no new message picks up whatever the ledger says is left.
"""

import asyncio
import time
import uuid
from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from contextvars import copy_context
from typing import Any

from langchain_core.messages import AIMessageChunk, HumanMessage
from langchain_core.runnables.config import var_child_runnable_config
from pydantic import ValidationError

from deskhand.checkpoints.database import ThreadBusy
from deskhand.checkpoints.ledger import Action, Ledger
from deskhand.checkpoints.threads import erase_thread, find_request, unfinished_threads
from deskhand.checkpoints.traces import run_span
from deskhand.graphs import hand_off
from deskhand.graphs.decisions import not_found, withdraw
from deskhand.graphs.locked import LockedGraph
from deskhand.graphs.notifying import send_notices
from deskhand.graphs.run import Run
from deskhand.graphs.settling import settle
from deskhand.state.errors import InputError, NoThreadError
from deskhand.state.limits import checked_context, checked_id, checked_message, is_text
from deskhand.state.replies import Event, Reply
from deskhand.tools import pacing

Listener = Callable[[Event], None]

# A thread that stays locked has a live run, which will finish its own work.
_RECOVERY_WAIT_SECONDS = 5
_YOUNG_RUN_SECONDS = 10


class Entrance:
    def __init__(self, graph: LockedGraph) -> None:
        self._graph = graph
        self._desk = graph.builder.desk
        self._ledger = Ledger(self._desk.database, self._desk.name)

    def chat(
        self,
        text: str,
        thread_id: str,
        user_id: str,
        context: Mapping[str, Any] | None,
        key: str | None,
        loop: asyncio.AbstractEventLoop | None = None,
        listener: Listener | None = None,
    ) -> Reply:
        message = HumanMessage(checked_message(text), id=uuid.uuid4().hex)
        context = checked_context(context)
        key = None if key is None else checked_id("idempotency_key", key)
        with Run(
            self._desk, checked_id("thread_id", thread_id), user_id=checked_id("user_id", user_id), loop=loop
        ) as run:
            seen, reply = find_request(run.session, run.thread.key, key) if key else (False, None)
            if seen:
                return reply or self._wake(run, listener=listener)
            run.request_key, run.new_context = key, context
            run.new_messages = 1
            return self._wake(run, {"messages": [message]}, listener)

    def decide(
        self,
        action_id: str,
        by: str,
        staff: bool,
        decision: Callable[[Run, str, str, bool], None],
        loop: asyncio.AbstractEventLoop | None = None,
    ) -> Reply:
        if not isinstance(staff, bool):
            raise InputError(f"staff must be True or False, not {type(staff).__name__}.")
        action = self.action(action_id)
        if not action.thread:
            raise not_found(action_id)
        with Run(self._desk, action.thread_id, loop=loop) as run:
            decision(run, action_id, checked_id("by", by), staff)
            return self._wake(run)

    def action(self, action_id: str) -> Action:
        action = self._ledger.get(action_id) if is_text(action_id) else None
        if action is None:
            raise not_found(action_id)
        return action

    def settle(self, action_id: str, by: str, succeeded: bool, data: Any, note: str) -> Reply | None:
        if not isinstance(succeeded, bool):
            raise InputError(f"succeeded must be True or False, not {type(succeeded).__name__}.")
        action = self.action(action_id)
        if not action.thread:
            settle(self._desk.database, self._ledger, action, by, succeeded, data, note, "en")
            return None
        with Run(self._desk, action.thread_id) as run:
            if unfinished_threads(run.session, self._desk.name, action.thread_id):
                self._wake(run)  # first tell what a dead process left untold
            settle(run.session, run.ledger, self.action(action_id), by, succeeded, data, note, run.thread.language)
            return self._wake(run)

    def delete_thread(self, thread_id: str) -> bool:
        with suppress(NoThreadError), Run(self._desk, thread_id) as run:
            if any(action.status in ("approved", "running") for action in run.untold()):
                self._wake(run)  # an approval that was recorded is never forgotten
            for action in run.pending():
                withdraw(run, action)
            self._desk.saver.delete_thread(thread_id)
            erase_thread(run.session, run.thread)
            return True
        return False

    def recover(self, *, in_passing: bool = False) -> list[Reply]:
        """One thread's failure is raised only after the others have had their turn.

        `in_passing` is for a caller that comes back soon: it waits for no lock, and tries none of a young run.
        """
        desk, replies, failures = self._desk, [], []
        deadline = time.monotonic() + (0 if in_passing else _RECOVERY_WAIT_SECONDS)
        for thread_id in unfinished_threads(desk.database, desk.name, busy_for=_YOUNG_RUN_SECONDS if in_passing else 0):
            try:
                with Run(desk, thread_id, timeout=max(0, deadline - time.monotonic())) as run:
                    if unfinished_threads(run.session, desk.name, thread_id):
                        replies.append(self._wake(run))
            except (ThreadBusy, NoThreadError):
                continue
            except Exception as error:
                error.add_note(f"While recovering thread {thread_id!r}.")
                failures.append(error)
        send_notices(desk)
        if failures:
            raise failures[0]
        return replies

    def staff_reply(self, thread_id: str, text: str, by: str) -> None:
        with Run(self._desk, thread_id) as run:
            hand_off.staff_reply(run, text, by)

    def hand_back(self, thread_id: str, by: str | None) -> None:
        with Run(self._desk, thread_id) as run:
            hand_off.hand_back(run, by)

    def _wake(self, run: Run, input: dict[str, Any] | None = None, listener: Listener | None = None) -> Reply:
        def run_graph() -> None:
            var_child_runnable_config.set(None)  # called from another graph's node, this is still its own run
            thread_id = run.thread.thread_id
            # Tokens would show the customer a reply that may then be replaced.
            modes = [] if not listener else ["custom"] if self._desk.replace_unsupported else ["messages", "custom"]
            config: Any = {"configurable": {"thread_id": thread_id}}
            for mode, chunk in self._graph.stream_held(run, input or {"messages": []}, config, stream_mode=modes):
                if listener and (event := _event(thread_id, mode, chunk)):
                    listener(event)

        run.streamed = listener is not None
        # Over a network every query is a wait, which other runs should fill.
        with run_span(run.thread), pacing.computing() if self._desk.database.is_local else nullcontext():
            copy_context().run(run_graph)
        assert run.reply is not None
        return run.reply


def _event(thread_id: str, mode: str, chunk: Any) -> Event | None:
    if mode == "custom":
        with suppress(ValidationError):  # a tool may write to LangGraph's stream too
            return Event.model_validate(chunk)
        return None
    message, origin = chunk
    if isinstance(message, AIMessageChunk) and origin["langgraph_node"] == "decide" and message.text:
        return Event(type="token", thread_id=thread_id, text=str(message.text))
    return None
