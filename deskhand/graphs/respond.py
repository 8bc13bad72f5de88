"""`respond`: end the turn."""

from langgraph.runtime import Runtime

from deskhand.graphs.hooks import after_turn
from deskhand.graphs.lease import Lease
from deskhand.graphs.reply import conclude, ending_the_turn_on_error
from deskhand.state.graph import State, Update


def respond(state: State, runtime: Runtime[Lease]) -> Update:
    """Replaces the model's draft with what the customer is told: the ledger's outcomes, then the checked answer."""
    lease = runtime.context
    lease.mark_busy()
    with ending_the_turn_on_error(state, lease):
        update = after_turn(state, runtime)
    reply = conclude({**state, **update}, lease)  # type: ignore[typeddict-item]
    return {**update, "reply": reply, **lease.recorded(state, update.get("messages"))}
