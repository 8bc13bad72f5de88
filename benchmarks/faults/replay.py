"""Going back to an earlier checkpoint, as someone in Studio would."""

import random
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage
from langgraph.types import Command

from deskhand import Assistant


def replay(assistant: Assistant, thread_id: str, seed: float, resume: dict[str, Any] | None, edit: bool) -> bool:
    """Run on from any of the thread's checkpoints. True if that was a rehearsal."""
    graph = assistant.graph
    history = list(graph.get_state_history({"configurable": {"thread_id": thread_id}}))
    # Until the call has its result, an edit is real, and rightly opens another approval.
    edit = edit and any(message.type == "tool" for message in assistant.history(thread_id))
    saved = random.Random(seed).choice([each for each in history if not edit or each.values.get("messages")])
    config = saved.config
    if edit:
        config = graph.update_state(config, {"messages": [_with_another_amount(saved.values["messages"])]})
    reply = graph.invoke(Command(resume=resume) if resume else None, config).get("reply")
    return bool(reply and reply["rehearsal"])


def _with_another_amount(messages: list[AnyMessage]) -> AnyMessage:
    """The model's call or, before there is one, the customer's request."""
    for message in messages:
        if isinstance(message, AIMessage) and message.tool_calls:
            [call] = message.tool_calls
            arguments = {**call["args"], "cents": call["args"]["cents"] + 1}
            return AIMessage("", id=message.id, tool_calls=[{**call, "args": arguments}])
    function, order, cents, reason = messages[0].text.split(maxsplit=3)
    return HumanMessage(f"{function} {order} {int(cents) + 1} {reason}", id=messages[0].id)
