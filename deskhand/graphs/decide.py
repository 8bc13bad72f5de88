"""`decide`: the only node that calls the model. It records no message, so a breakpoint after it may edit the draft."""

from collections.abc import Callable
from functools import partial

from langchain_core.messages import AIMessage
from langgraph.runtime import Runtime

from deskhand import workers
from deskhand.graphs.asking import Ask, aask, advance, ask, drafting, drive
from deskhand.graphs.hooks import around_model
from deskhand.graphs.lease import Lease
from deskhand.graphs.messages import draft
from deskhand.graphs.reply import direct_answers, ending_the_turn_on_error
from deskhand.state.errors import ModelError
from deskhand.state.graph import State, Update, has_decisions


def decide(state: State, runtime: Runtime[Lease]) -> Update:
    """Adds the model's next message, checked, as a draft: calls for `act`, or an answer for `respond`."""
    lease = runtime.context
    if not _is_the_models_turn(state, lease):
        return {}
    with ending_the_turn_on_error(state, lease):
        if lease.setup.middleware:
            return around_model(state, runtime)
        return drive(drafting(state, lease), partial(ask, lease, lease.setup.model))


async def adecide(state: State, runtime: Runtime[Lease]) -> Update:
    """`decide`, with no thread held while the model works."""
    lease = runtime.context
    if not _is_the_models_turn(state, lease):
        return {}
    steps = drafting(state, lease)

    def go_on(outcome: Callable[[], AIMessage | None]) -> Ask | Update:
        with lease.working(), ending_the_turn_on_error(state, lease):
            try:
                reply: AIMessage | ModelError | None = outcome()
            except ModelError as error:
                reply = error
            return advance(steps, reply)

    step = await workers.in_thread(partial(go_on, lambda: None))
    while isinstance(step, Ask):
        step = await workers.in_thread(partial(go_on, await aask(lease, lease.setup.model, step)))
    return step


def _is_the_models_turn(state: State, lease: Lease) -> bool:
    has_work = state["position"]["open_calls"] or any(each["status"] != "pending" for each in state["approvals"])
    if has_work or has_decisions(state) or state.get("error") or draft(state) or lease.thread.handed_off:
        return False
    return lease.transcript.awaits_answer() and not direct_answers(lease).ends_turn
