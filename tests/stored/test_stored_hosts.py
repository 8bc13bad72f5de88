"""Pauses as earlier releases left them on a host's checkpointer. Never rewrite a folder: add one."""

import shutil
from pathlib import Path

import pytest
from langgraph.types import Command

from tests.stored.hosted import hosts

APPROVE = Command(resume={"decisions": [{"type": "approve"}]})
AS_STAFF = Command(resume={"decisions": [{"type": "approve", "by": "sam", "staff": True}]})
YES = {"messages": ["yes"]}
EFFECTS = {"tool": [20], "workflow": ["note", 150], "staff": ["note", 300]}


@pytest.mark.parametrize("release", ["hosted-3"])
@pytest.mark.parametrize("way", ["alone", "node"])
@pytest.mark.parametrize(
    ("paused_on", "answer"),
    [("tool", APPROVE), ("tool", YES), ("workflow", APPROVE), ("workflow", YES), ("staff", AS_STAFF)],
    ids=["tool-resume", "tool-yes", "workflow-resume", "workflow-yes", "staff-resume"],
)
def test_a_pause_on_a_hosts_checkpointer_resumes_and_pays_once(tmp_path, release, way, paused_on, answer):
    folder, effects = shutil.copytree(Path(__file__).parent / release, tmp_path / release), []
    thread_id = f"{way}-{paused_on}"
    config = {"configurable": {"thread_id": thread_id}}
    with hosts(folder, effects, lambda messages: "ok") as (assistant, graphs):
        state = graphs[way].invoke(answer, config)
        assert effects == EFFECTS[paused_on]
        assert (state["reply"]["status"], state["reply"]["rehearsal"]) == ("done", False)
        assert state["messages"][-1].text.startswith("Done")
        assert state.get("went_on") == (1 if way == "node" else None)

        graphs[way].invoke(answer, config)
        state = graphs[way].invoke({"messages": ["thanks"]}, config)
        assert (state["reply"]["response"], effects) == ("ok", EFFECTS[paused_on])
        said = [
            [m.text for m in each if m.type == "human"] for each in (state["messages"], assistant.history(thread_id))
        ]
        assert said[0] == said[1]
