"""The assistant under test, and its model."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from langchain_core.messages import AIMessage, BaseMessage

from benchmarks.faults.log import AND_ANOTHER, Control, other_order
from benchmarks.faults.till import Till
from deskhand import Assistant, ScriptedModel
from deskhand.state.errors import StorageError

T = TypeVar("T")

PATIENCE_SECONDS = 90
PING, PONG = "Are you still there?", "Still here."


@dataclass(frozen=True)
class Setup:
    database: str
    name: str  # new for each run, so that runs can share a database
    books: Path
    control: Control | None = None
    private_server: bool = False
    lands_within: float = 0


def _answer(think: Callable[[], object], messages: list[BaseMessage]) -> Any:
    """It asks for whatever the customer does, however often. Told `AND_ANOTHER`, it then asks for a second refund."""
    if messages[-1].type == "human" and messages[-1].text == PING:
        return PONG
    requests = [message for message in messages if message.type == "human" and message.text.startswith("refund_")]
    function, order, cents, reason = requests[-1].text.split(maxsplit=3)
    if messages[-1] is requests[-1]:
        return ScriptedModel.call(function, order=int(order), cents=int(cents), reason=reason)
    if reason == AND_ANOTHER and sum(isinstance(each, AIMessage) and bool(each.tool_calls) for each in messages) == 1:
        think()
        return ScriptedModel.call(function, order=other_order(int(order)), cents=int(cents), reason=reason)
    return "Noted."


def open_assistant(setup: Setup, till: Till, replays: bool, think: Callable[[], object] = lambda: None) -> Assistant:
    """Refunds that are replayed have a desk of their own, which keeps every checkpoint. The other desk prunes."""
    return patiently(
        lambda: Assistant(
            name=f"{setup.name}{'-replays' * replays}",
            model=ScriptedModel(partial(_answer, think)),
            tools=[replace(each, lands_within=setup.lands_within) for each in till.tools],
            database=setup.database,
            keep_checkpoints=replays,
            approval_ttl=86_400,
        )
    )


def patiently(work: Callable[[], T]) -> T:
    """A `StorageError` means "try again": a database server may be restarting."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return work()
        except StorageError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)
