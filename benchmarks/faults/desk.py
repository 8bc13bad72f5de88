"""The assistant under test, and the controls that break it."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from langchain_core.messages import BaseMessage

from benchmarks.faults.backends import Books, Payment
from deskhand import Assistant, ScriptedModel, ToolContext, tool
from deskhand.state.errors import StorageError

T = TypeVar("T")
Control = Literal["ledger", "wait"]

TRAVEL_SECONDS = 0.02  # to a back end, and again for its answer to come back
LANDING_SECONDS = 0.5  # what a send to the back end with a lookup takes on top of that
LOOKUP_TOOL_TIMEOUT = 2
PATIENCE_SECONDS = 90
PING, PONG = "Are you still there?", "Still here."


@dataclass(frozen=True)
class Setup:
    database: str
    name: str  # new for each run, so that runs can share a database
    books: Books
    control: Control | None
    private_server: bool
    replays: bool


class Till:
    """The refund tools. They `announce` when a write leaves, and when the back end has committed it."""

    def __init__(self, books: Books, announce: Callable[[str], object] = lambda moment: None) -> None:
        self.during = ""

        def send(commit: Callable[[], None]) -> dict[str, bool]:
            announce("send")
            time.sleep(TRAVEL_SECONDS)
            commit()
            announce("commit")
            time.sleep(TRAVEL_SECONDS)
            return {"paid": True}

        @tool(approval="staff", idempotent=True, rate_limit=None)
        def refund_keyed(order: int, cents: int, ctx: ToolContext) -> dict[str, bool]:
            """Refund an order through the back end that honours keys."""
            return send(lambda: books.pay_once(Payment(order, cents, self.during), ctx.idempotency_key))

        @tool(approval="staff", rate_limit=None)
        def refund_keyless(order: int, cents: int) -> dict[str, bool]:
            """Refund an order through the back end that has no keys."""
            return send(lambda: books.pay(Payment(order, cents, self.during)))

        def look_up(arguments: dict[str, Any], ctx: ToolContext) -> dict[str, bool] | None:
            return {"paid": True} if books.look_up(arguments["order"]) else None

        @tool(approval="staff", lookup=look_up, timeout=LOOKUP_TOOL_TIMEOUT, rate_limit=None)
        def refund_lookup(order: int, cents: int) -> dict[str, bool]:
            """Refund an order through the slow back end that has no keys, but can be asked what it paid."""
            misses = books.misses(order)

            def land() -> None:
                time.sleep(LANDING_SECONDS)
                books.pay(Payment(order, cents, self.during, overtaken=books.misses(order) > misses))

            return send(land)

        self.tools = [refund_keyed, refund_keyless, refund_lookup]


def _answer(messages: list[BaseMessage]) -> Any:
    last = messages[-1]
    if last.type != "human":
        return "Noted."
    if last.text == PING:
        return PONG
    function, order, cents = last.text.split()
    return ScriptedModel.call(function, order=int(order), cents=int(cents))


def open_assistant(setup: Setup, till: Till) -> Assistant:
    model = ScriptedModel(_answer)
    return patiently(
        lambda: Assistant(
            name=setup.name, model=model, tools=till.tools, database=setup.database, keep_checkpoints=setup.replays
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


def _believe_lookups_at_once() -> None:
    from deskhand.checkpoints.postgres import PostgresDatabase

    PostgresDatabase.locks_can_be_lost = False


def _forget_sends() -> None:
    from deskhand.checkpoints.ledger import Action
    from deskhand.tools.declare import Tool
    from deskhand.tools.execute import Executor

    guarded = Executor.write

    def write(self: Executor, tool: Tool, action: Action) -> Action:
        if action.status == "running":
            action = self.ledger.update(action, status="approved")
        return guarded(self, tool, action)

    Executor.write = write  # type: ignore[method-assign]


# The only reach into deskhand. Each switches one protection off.
CONTROLS: dict[Control, Callable[[], None]] = {"ledger": _forget_sends, "wait": _believe_lookups_at_once}
