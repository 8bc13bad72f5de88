"""A process that serves one call at a time, and the harness's handle on it."""

import logging
import multiprocessing
import os
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, Literal

from langgraph.types import Command

from benchmarks.faults.backends import Books
from benchmarks.faults.controls import CONTROLS
from benchmarks.faults.desk import PATIENCE_SECONDS, Setup, open_assistant
from benchmarks.faults.replay import replay
from benchmarks.faults.till import Till
from deskhand import ApprovalError, Assistant
from deskhand.state.errors import StorageError

_FORKS = multiprocessing.get_context("forkserver")
# A restart then costs a fork, not the import of LangGraph. A module that cannot be imported is passed over.
_FORKS.set_forkserver_preload(["deskhand.checkpoints.postgres", "benchmarks.faults.warm"])
_PROCESS_TABLE = threading.Lock()  # `start` polls every child, which races with another thread's `join`
TILL = Till()


@dataclass(frozen=True)
class Blow:
    # The call starts; it queues for its thread; its write leaves; the back end accepts it; the model is asked again.
    after: Literal["start", "queue", "send", "commit", "think"]
    seconds: float
    instead_of_kill: Callable[[], None] | None = None  # the process then lives on


@dataclass(frozen=True)
class Outcome:
    kind: Literal["replied", "refused", "try_again", "killed", "broke"]
    value: Any = None


def _name(pid: int | None) -> str:
    return f"worker-{pid}"


def _resume(assistant: Assistant, thread_id: str, by: str) -> None:
    """Staff's approval of whatever the thread waits for, with no id."""
    resume = {"decisions": [{"type": "approve", "by": by, "staff": True}]}
    assistant.graph.invoke(Command(resume=resume), {"configurable": {"thread_id": thread_id}})


def _announce_queueing(assistant: Assistant, pipe: Connection) -> None:
    """Only so can the harness know that a message has arrived, and waits behind the run that holds its thread."""
    database = assistant.setup.database
    hold = database.hold

    def announced(thread: str, timeout: float | None = None) -> Any:
        if timeout is None:
            pipe.send("queue")
        return hold(thread, timeout)

    database.hold = announced  # type: ignore[method-assign]


def _serve(setup: Setup, pipe: Connection) -> None:
    def think() -> None:
        """The model takes as long as the harness wants."""
        pipe.send("think")
        pipe.recv()

    @cache
    def desk(replays: bool) -> Assistant:
        assistant = open_assistant(setup, TILL, replays, think)
        _announce_queueing(assistant, pipe)
        return assistant

    if setup.control:
        CONTROLS[setup.control].apply()
    logging.disable(logging.WARNING)  # of each planned mishap and outage
    TILL.books, TILL.announce = Books(setup.books), pipe.send
    if setup.private_server:
        setup = replace(setup, database=f"{setup.database}?application_name={_name(os.getpid())}")
    own: dict[str, Callable[..., object]] = {"replay": replay, "resume": _resume}
    with suppress(EOFError):  # the harness is gone
        while True:
            TILL.during, replays, method, arguments = pipe.recv()
            assistant = desk(replays)
            if not method:
                pipe.send("ready")
                continue
            pipe.send("start")
            work = partial(own[method], assistant) if method in own else getattr(assistant, method)
            try:
                outcome = Outcome("replied", work(**arguments))
            except ApprovalError as error:
                outcome = Outcome("refused", error.code)
            except StorageError as error:
                outcome = Outcome("try_again", str(error))
            except Exception:
                outcome = Outcome("broke", traceback.format_exc())
            pipe.send(outcome)


class Worker:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._process: BaseProcess | None = None
        self._desks: set[bool] = set()

    @property
    def name(self) -> str:
        """What its connections are called on the private server. It changes with the process."""
        return _name(self._process.pid if self._process else None)

    def start(self, replays: bool) -> None:
        """Unless it is running, with that desk open."""
        if not self._process:
            self._pipe, theirs = _FORKS.Pipe()
            self._process, self._desks = _FORKS.Process(target=_serve, args=(self._setup, theirs), daemon=True), set()
            with _PROCESS_TABLE, theirs:
                self._process.start()
        if replays not in self._desks:
            self._desks.add(replays)
            self._pipe.send(("", replays, None, None))
            while self._pipe.recv() != "ready":
                continue

    def call(self, name: str, replays: bool, method: str, arguments: dict[str, Any], blow: Blow | None) -> Outcome:
        """Call `replay`, `resume` or a method of `Assistant`. A reply before a kill is due spares the process."""
        self.start(replays)
        self._pipe.send((name, replays, method, arguments))
        deadline, doomed = time.monotonic() + PATIENCE_SECONDS, False
        while self._pipe.poll(max(0, deadline - time.monotonic())):
            try:
                message = self._pipe.recv()
            except EOFError:
                self.kill()
                return Outcome("broke", "The worker died by itself.")
            if isinstance(message, Outcome):
                return message
            if blow and message == blow.after:
                if blow.instead_of_kill:
                    time.sleep(blow.seconds)
                    blow.instead_of_kill()
                else:
                    deadline, doomed = time.monotonic() + blow.seconds, True
                blow = None
            if message == "think":
                self._pipe.send("go on")
        last_words = self.kill()
        return last_words or (Outcome("killed") if doomed else Outcome("broke", f"{method} hung."))

    def kill(self) -> Outcome | None:
        """SIGKILL. Gives the reply, if the process got it out first."""
        if not self._process:
            return None
        with _PROCESS_TABLE:
            self._process.kill()
        reply = None
        with self._pipe:
            try:
                while True:
                    if isinstance(message := self._pipe.recv(), Outcome):
                        reply = message
            except (EOFError, OSError):
                pass
        with _PROCESS_TABLE:
            self._process.join()
            self._process.close()
        self._process = None
        return reply
