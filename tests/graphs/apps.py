"""The compiled graph by itself, and as a node of a host's graph, behind one driver."""

from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

CONFIG = {"configurable": {"thread_id": "t"}}
APPROVE = {"decisions": [{"type": "approve"}]}
TABLES = ("threads", "transcript", "actions", "audit", "traces", "citations", "unanswered", "rate_hits", "requests")


class HostState(MessagesState):
    user_id: str
    reply: dict
    went_on: int


class App:
    def __init__(self, assistant, hosted, sibling=None, saver=None, **breakpoints):
        self.assistant, self.hosted = assistant, hosted
        saver = saver or InMemorySaver()
        if not hosted:
            self.graph = assistant.graph.builder.compile(saver, **breakpoints)
            return
        host = StateGraph(HostState)
        host.add_node("before", lambda state: {"messages": [AIMessage(sibling)]} if sibling else {})
        host.add_node("desk", assistant.graph.builder.compile(**breakpoints))
        host.add_node("after", lambda state: {"went_on": state.get("went_on", 0) + 1})
        host.add_edge(START, "before").add_edge("before", "desk").add_edge("desk", "after")
        self.graph = host.compile(saver)

    def say(self, *messages, config=CONFIG):
        return self.graph.invoke({"messages": list(messages), "user_id": "ann"}, config)

    def resume(self, value=APPROVE, config=CONFIG):
        return self.graph.invoke(Command(resume=value), config)

    def inside(self):
        """The snapshot of deskhand's own graph, where it has stopped."""
        saved = self.graph.get_state(CONFIG, subgraphs=True)
        return saved.tasks[0].state if self.hosted else saved

    def edit_call(self, **arguments):
        saved = self.inside()
        asked = next(m for m in reversed(saved.values["messages"]) if getattr(m, "tool_calls", None))
        edited = AIMessage("", id=asked.id, tool_calls=[{**asked.tool_calls[0], "args": arguments}])
        self.graph.update_state(saved.config, {"messages": [edited]})

    def before(self, node):
        """The earliest checkpoint before that node; in a host, the one before ours."""
        wanted = ("desk",) if self.hosted else (node,)
        return [saved for saved in self.graph.get_state_history(CONFIG) if saved.next == wanted][-1]

    def stored(self):
        return {table: self.assistant.setup.database.rows(f"SELECT * FROM {table}") for table in TABLES}


def texts(messages):
    return [
        message.text for message in messages if message.text and message.type != "tool" and message.text[:6] != "<data>"
    ]
