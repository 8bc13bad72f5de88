"""Threads paused on a host's checkpointer. `python -m tests.stored.hosted FOLDER` writes them in today's format."""

import sqlite3
import sys
from contextlib import closing, contextmanager
from pathlib import Path

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph

from deskhand import ScriptedModel
from tests.stored.desk import desk

REQUESTS = {"tool": ("pay", 20), "workflow": ("claim", 150), "staff": ("claim", 300)}


class HostState(MessagesState):
    user_id: str
    reply: dict
    went_on: int


@contextmanager
def hosts(folder, effects, replies):
    """The assistant, and its graph on a host's checkpointer: alone, and as a node."""
    with (
        desk(folder / "desk.db", effects, replies) as assistant,
        SqliteSaver.from_conn_string(str(folder / "host.db")) as saver,
    ):
        host = StateGraph(HostState)
        host.add_node("desk", assistant.compile())
        host.add_node("after", lambda state: {"went_on": state.get("went_on", 0) + 1})
        host.add_edge(START, "desk").add_edge("desk", "after")
        yield assistant, {"alone": assistant.compile(saver), "node": host.compile(saver)}


def ask_for_it(messages):
    function, amount = messages[-1].text.split()
    return ScriptedModel.call(function, amount=int(amount))


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir()
    with hosts(folder, [], ask_for_it) as (_, graphs):
        for way, graph in graphs.items():
            for request, (function, amount) in REQUESTS.items():
                thread_id = f"{way}-{request}"
                message = {"messages": [f"{function} {amount}"], "user_id": thread_id}
                assert graph.invoke(message, {"configurable": {"thread_id": thread_id}})["__interrupt__"]
    for file in ("desk.db", "host.db"):
        with closing(sqlite3.connect(folder / file)) as connection:
            connection.executescript("PRAGMA journal_mode = DELETE; PRAGMA page_size = 1024; VACUUM")
