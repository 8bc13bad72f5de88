"""Your graph waits at the assistant's node, staff decide outside it, and your graph then goes on."""

from tempfile import TemporaryDirectory

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from deskhand import Assistant, ScriptedModel, tool

paid = []


@tool(approval="staff")
def refund(amount: int) -> None:
    """Refund the user."""
    paid.append(amount)


class State(MessagesState):
    user_id: str
    reply: dict


def survey(state: State) -> dict:
    return {"messages": [("ai", "How did we do?")]}


model = ScriptedModel([ScriptedModel.call("refund", amount=300), "It is on its way."])
with (
    TemporaryDirectory() as folder,
    Assistant(model=model, tools=[refund], database=f"{folder}/desk.db") as assistant,
):
    graph = StateGraph(State)
    graph.add_node("desk", assistant.compile())
    graph.add_node("survey", survey)
    graph.add_edge(START, "desk")
    graph.add_edge("desk", "survey")
    app = graph.compile(checkpointer=InMemorySaver())

    config = {"configurable": {"thread_id": "t1"}}
    state = app.invoke({"messages": [("user", "Refund me 300")], "user_id": "ann"}, config)
    print("The customer reads:", state["reply"]["response"])

    # The staff pages and `deskhand approve` do the same, from any process.
    [approval] = assistant.approvals(approver="staff")
    assistant.approve(approval.id, by="sam", staff=True)
    print(f"Paid {paid}, and your graph still waits at {app.get_state(config).next}")

    state = app.invoke(None, {"configurable": {"thread_id": approval.thread_id}})
    print("It catches up:", state["reply"]["response"])
    print(f"Paid {paid}, and your next node asks: {state['messages'][-1].text}")
