"""A process that serves one call at a time, and the harness's handle on it."""

import multiprocessing
import os
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, Literal

from benchmarks.faults.desk import CONTROLS, PATIENCE_SECONDS, Setup, Till, open_assistant
from benchmarks.faults.replay import replay
from deskhand import ApprovalError
from deskhand.state.errors import StorageError

_FORKS = multiprocessing.get_context("forkserver")
# A restart then costs a fork, not the import of LangGraph. A module that cannot be imported is passed over.
_FORKS.set_forkserver_preload([__name__, "deskhand.checkpoints.postgres"])
_PROCESS_TABLE = threading.Lock()  # `start` polls every child, which races with another thread's `join`


@dataclass(frozen=True)
class Blow:
    after: Literal["start", "send", "commit"]  # of the call, of its write, or at the back end
    seconds: float
    instead_of_kill: Callable[[], None] | None = None  # the process then lives on


@dataclass(frozen=True)
class Outcome:
    kind: Literal["replied", "refused", "try_again", "killed", "broke"]
    value: Any = None


def _name(pid: int | None) -> str:
    return f"worker-{pid}"


def _serve(setup: Setup, pipe: Connection) -> None:
    if setup.control:
        CONTROLS[setup.control]()
    till = Till(setup.books, announce=pipe.send)
    if setup.private_server:
        setup = replace(setup, database=f"{setup.database}?application_name={_name(os.getpid())}")
    with open_assistant(setup, till) as assistant:
        pipe.send("ready")
        while True:
            try:
                till.during, method, arguments = pipe.recv()
            except EOFError:  # the harness is gone
                return
            pipe.send("start")
            work = partial(replay, assistant) if method == "replay" else getattr(assistant, method)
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

    @property
    def name(self) -> str:
        """What its connections are called on the private server. It changes with the process."""
        return _name(self._process.pid if self._process else None)

    def start(self) -> None:
        """Unless it is running."""
        if self._process:
            return
        self._pipe, theirs = _FORKS.Pipe()
        self._process = _FORKS.Process(target=_serve, args=(self._setup, theirs), daemon=True)
        with _PROCESS_TABLE, theirs:
            self._process.start()
        self._pipe.recv()

    def call(self, name: str, method: str, arguments: dict[str, Any], blow: Blow | None) -> Outcome:
        """Call `replay`, or a method of `Assistant`. A reply that comes before a kill is due spares the process."""
        self.start()
        self._pipe.send((name, method, arguments))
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
