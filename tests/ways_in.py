"""One driver for each way into an assistant, so that one test covers them all."""

import asyncio
from dataclasses import dataclass

from langgraph.types import Command

from deskhand import ApprovalError, Reply

WAYS = ("sync", "async", "graph")
GRAPH_WAYS = ("graph", "async_graph")
USER, THREAD = "ann", "t1"
STAFF = {"by": "sam", "staff": True}


@dataclass
class Refused:
    """An `ApprovalError`, in the shape of the graph's reply to a refused decision."""

    error: str


class Door:
    def __init__(self, way, assistant, user=USER):
        self.way, self.assistant, self.user = way, assistant, user
        self.interrupts = []

    def chat(self, text, thread=THREAD):
        if self.way in GRAPH_WAYS:
            return self.invoke({"messages": [("user", text)], "user_id": self.user}, config(thread))
        return self._call("chat", text, thread_id=thread, user_id=self.user)

    def ask(self, text, thread=THREAD):
        """The id of the approval that this message opens."""
        return self.chat(text, thread).approvals[-1].id

    def approve(self, id, arguments=None, thread=THREAD, **who):
        who = {"by": self.user, **who}
        if self.way not in GRAPH_WAYS:
            return self._call("approve", id, arguments=arguments, **who)
        kind = {"type": "edit", "edited_action": {"args": arguments}} if arguments else {"type": "approve"}
        return self.resume({"decisions": [{"id": id, **kind, **who}]}, config(thread))

    def reject(self, id, **who):
        who = {"by": self.user, **who}
        if self.way not in GRAPH_WAYS:
            return self._call("reject", id, **who)
        return self.resume({"decisions": [{"id": id, "type": "reject", **who}]})

    def resume(self, value, at=None):
        return self.invoke(Command(resume=value), at)

    def invoke(self, input, at=None):
        graph, at = self.assistant.graph, at or config()
        output = asyncio.run(graph.ainvoke(input, at)) if self.way == "async_graph" else graph.invoke(input, at)
        self.interrupts = output.get("__interrupt__", [])
        return Reply.model_validate(output["reply"])

    def statuses(self):
        return [row.status for row in self.assistant.approvals(status=None)]

    def said(self, type):
        return [message.text for message in self.assistant.history(THREAD) if message.type == type and message.text]

    def goes_on(self):
        """The thread answers a new message, and neither the model nor the transcript has a call without its result."""
        reply = self.chat("Thank you for your help")
        assert (reply.status, reply.error) == ("done", None)
        assert "Anything else?" in reply.response
        for messages in (*self.assistant.model.requests, self.assistant.history(THREAD)):
            owed = []
            for message in messages:
                if message.type == "tool":
                    owed.remove(message.tool_call_id)
                else:
                    assert not owed
                    owed = [call["id"] for call in getattr(message, "tool_calls", ())]
            assert not owed
        return reply

    def _call(self, method, *arguments, **options):
        try:
            if self.way == "async":
                return asyncio.run(getattr(self.assistant, f"a{method}")(*arguments, **options))
            return getattr(self.assistant, method)(*arguments, **options)
        except ApprovalError as error:
            return Refused(error.code)


def config(thread=THREAD):
    return {"configurable": {"thread_id": thread}}
