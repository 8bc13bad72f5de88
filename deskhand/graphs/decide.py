"""`decide`: the only node that calls the model. It records no message, so a breakpoint after it may edit the draft."""

from langchain_core.messages import BaseMessage
from langgraph.runtime import Runtime

from deskhand import workers
from deskhand.graphs.asking import aask, ask, drafted
from deskhand.graphs.hooks import around_model
from deskhand.graphs.lease import Lease
from deskhand.graphs.messages import draft
from deskhand.graphs.prompt import prompt
from deskhand.graphs.reply import direct_answers, ending_the_turn_on_error
from deskhand.state.errors import ModelError
from deskhand.state.graph import State, Update, has_decisions


def decide(state: State, runtime: Runtime[Lease]) -> Update:
    """Adds the model's next message, as a draft: calls for `act`, or an answer for `respond`."""
    lease = runtime.context
    if not _is_the_models_turn(state, lease):
        return {}
    try:
        with ending_the_turn_on_error(state, lease):
            if lease.setup.middleware:
                return around_model(state, runtime)
            return drafted(state, lease, ask(lease, lease.setup.model, prompt(state, lease)))
    except ModelError as error:
        return {"error": error.code}


async def adecide(state: State, runtime: Runtime[Lease]) -> Update:
    """`decide`, with no thread held while the model works."""
    lease = runtime.context
    if not _is_the_models_turn(state, lease):
        return {}
    if callable(lease.setup.instructions):  # the app's code may block

        def prepared() -> list[BaseMessage]:
            with lease.working(), ending_the_turn_on_error(state, lease):
                return prompt(state, lease)

        messages = await workers.in_thread(prepared)
    else:
        messages = prompt(state, lease)
    try:
        return drafted(state, lease, await aask(lease, lease.setup.model, messages))
    except ModelError as error:
        return {"error": error.code}


def _is_the_models_turn(state: State, lease: Lease) -> bool:
    has_work = state["position"]["open_calls"] or any(each["status"] != "pending" for each in state["approvals"])
    if has_work or has_decisions(state) or state.get("error") or draft(state) or lease.thread.handed_off:
        return False
    return lease.transcript.awaits_answer() and not direct_answers(lease).ends_turn
