"""`act`: run the calls that may run, and open an approval for each that needs one."""

from langgraph.runtime import Runtime

from deskhand.graphs import approvals, calls
from deskhand.graphs.hooks import for_tools
from deskhand.graphs.lease import Lease
from deskhand.graphs.messages import draft
from deskhand.graphs.prompt import keep_briefing
from deskhand.graphs.reply import conclude
from deskhand.state.graph import State, Update, has_decisions


def act(state: State, runtime: Runtime[Lease]) -> Update:
    """Adds each result to `messages` and `executed`, and each write that waits to `approvals`, with a `reply`.

    The calls are the state's, as edited. Whether a write may be sent, or was sent already, is the ledger's to say.
    """
    lease = runtime.context
    lease.mark_busy()
    approvals.expire_overdue(lease)
    if draft(state):
        keep_briefing(state, lease)
    calls.record(state, lease)
    with for_tools(state, runtime) as for_middleware:
        workflow = calls.run(state, runtime)

    results = lease.transcript.after(state["position"]["seq"])
    update: Update = {
        **for_middleware,
        "workflow": workflow,
        "executed": [*state.get("executed", ()), *calls.executed(lease, results)],
        "searched": lease.services.keys_found(lease.session, state),
        "reply": None,
    }
    if lease.transcript.open_calls() and not (workflow or has_decisions(state)):
        update["reply"] = conclude({**state, **update}, lease)  # type: ignore[typeddict-item]
    return {**update, **lease.recorded(state)}
