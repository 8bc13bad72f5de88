"""`respond`: end the turn."""

from langgraph.graph.message import push_message
from langgraph.runtime import Runtime

from deskhand.graphs.hooks import after_turn
from deskhand.graphs.lease import Lease
from deskhand.graphs.messages import draft, mark_of
from deskhand.graphs.prompt import keep_briefing
from deskhand.graphs.reply import conclude, ending_the_turn_on_error
from deskhand.state.graph import State, Update


def respond(state: State, runtime: Runtime[Lease]) -> Update:
    """Replaces the model's draft with what the customer is told: the ledger's outcomes, then the checked answer."""
    lease = runtime.context
    lease.mark_busy()
    keep_briefing(state, lease)
    with ending_the_turn_on_error(state, lease):
        update = after_turn(state, runtime)
    reply = conclude({**state, **update}, lease)  # type: ignore[typeddict-item]
    update |= {"reply": reply, **lease.recorded(state, update.get("messages"))}
    # LangGraph streams no message twice, and the draft's tokens lack what code has added or corrected.
    proposed = draft(state)
    streamed = proposed and mark_of(proposed, lease.transcript.thread).get("streamed", True)
    for message in update["messages"]:
        if proposed and message.id == proposed.id and message.text not in ("", proposed.text if streamed else ""):
            push_message(message, state_key=None)
    return update
