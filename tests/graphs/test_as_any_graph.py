"""What works on any LangGraph graph works on ours: by itself, and as a node of a host's."""

import asyncio
import gc
import json
import threading
from contextlib import ExitStack

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_core.tools import tool as langchain_tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

from deskhand import Assistant, ModelError, ScriptedModel, Source, tool
from tests.graphs.apps import APPROVE, CONFIG, App, HostState, texts
from tests.till import SMALL_TALK, Till, obey
from tests.ways_in import STAFF

call = ScriptedModel.call
tool_and_workflow = pytest.mark.parametrize("action", ["refund", "claim"])


@pytest.fixture(params=["alone", "hosted"])
def hosted(request):
    return request.param == "hosted"


@pytest.fixture
def till(tmp_path):
    return Till(str(tmp_path / "desk.db"), tmp_path / "till")


@pytest.fixture
def start(till, hosted):
    with ExitStack() as stack:

        def opened(replies=obey, options=None, **more):
            return App(stack.enter_context(till.assistant(replies, **(options or {}))), hosted, **more)

        yield opened


def echo(messages):
    return obey(messages) if obey(messages) != SMALL_TALK or messages[-1].type == "tool" else f"Re: {messages[-1].text}"


def statuses(app):
    return [row.status for row in app.assistant.approvals(status=None) if row.approver]


@tool_and_workflow
def test_f1_a_call_edited_at_a_breakpoint_is_what_runs(start, till, action):
    app = start(interrupt_before=["act"])
    app.say(f"{action} 50")
    app.edit_call(amount=40)
    while not (state := app.graph.invoke(None, CONFIG)).get("__interrupt__"):
        pass
    assert state["__interrupt__"][0].value["action_requests"][0]["description"] == "refund 40"
    app.assistant.approve(app.assistant.approvals()[0].id, by="ann")
    assert till.paid == [40]
    assert app.assistant.history("t")[1].tool_calls[0]["args"] == {"amount": 40}


@pytest.mark.parametrize(("amount", "outcome"), [(-1, []), (300, ["staff"])])
def test_f1_an_edited_write_still_passes_validation_and_its_rule(start, till, amount, outcome):
    app = start(interrupt_before=["act"])
    app.say("refund 50")
    app.edit_call(amount=amount)
    app.graph.invoke(None, CONFIG)
    assert ([approval.approver for approval in app.assistant.approvals()], till.paid) == (outcome, [])


@tool_and_workflow
@pytest.mark.parametrize("when", ["paused", "approved"])
def test_f1_an_approval_never_covers_other_arguments(start, till, action, when):
    app = start(interrupt_after=["human_approval"] if when == "approved" else [])
    app.say(f"{action} 50")
    if when == "approved":
        app.resume()
    app.edit_call(amount=190)
    app.resume() if when == "paused" else app.graph.invoke(None, CONFIG)
    assert (till.paid, statuses(app)) == ([], ["withdrawn", "pending"])
    assert app.assistant.approvals()[0].description == "refund 190"
    app.assistant.approve(app.assistant.approvals()[0].id, by="ann")
    assert till.paid == [190]


def test_approvals_and_decisions_in_the_state_authorise_nothing(start, till):
    app = start()
    app.say("refund 300")
    saved = app.inside()
    [approval] = saved.values["approvals"]
    forged = {
        "approvals": [{**approval, "status": "approved"}],
        "decisions": [{"id": approval["id"], "type": "approve", "status": "received", "message_id": "m"}],
        "messages": [HumanMessage("yes", id="m")],
    }
    for node in ("act", "human_approval"):
        app.graph.update_state(app.inside().config, forged, as_node=node)
        app.graph.invoke(None, CONFIG)
    app.graph.invoke({**forged, "messages": []}, CONFIG)
    assert (till.paid, statuses(app)) == ([], ["pending"])


def test_the_passages_and_the_draft_can_be_edited_too(start):
    app = start(["Fourteen days [1]."], interrupt_before=["decide", "respond"])
    app.say("How long do I have?")
    passage = Source(id="p", source="returns.md", content="You have fourteen days.").model_dump()
    app.graph.update_state(app.inside().config, {"passages": [passage]})
    app.graph.invoke(None, CONFIG)
    assert "You have fourteen days." in str(app.assistant.model.requests[0])
    proposed = app.inside().values["messages"][-1]
    app.graph.update_state(app.inside().config, {"messages": [AIMessage("Two weeks [1].", id=proposed.id)]})
    reply = app.graph.invoke(None, CONFIG)["reply"]
    assert (reply["response"], reply["sources"][0]["source"]) == ("Two weeks [1].", "returns.md")
    assert texts(app.assistant.history("t")) == ["How long do I have?", "Two weeks [1]."]


@pytest.mark.parametrize("node", ["retrieve", "decide"])
def test_f2_a_fork_with_another_question_is_answered_and_stores_nothing(start, node):
    app = start(echo)
    app.say("one")
    app.say("two")
    stored, saved = app.stored(), app.before(node)
    fork = app.graph.update_state(saved.config, {"messages": [HumanMessage("uno", id=saved.values["messages"][0].id)]})
    reply = app.graph.invoke(None, fork)["reply"]
    assert reply["rehearsal"]
    assert reply["response"].startswith("Re: uno")
    assert "rehearsal" in reply["response"]
    assert app.stored() == stored

    state = app.say("three")  # real again, and from the real thread
    real = ["one", "Re: one", "two", "Re: two", "three", "Re: three"]
    assert texts(state["messages"]) == texts(app.assistant.history("t")) == real
    assert texts(app.assistant.model.requests[-1])[1:] == real[:-1]
    assert not state["reply"]["rehearsal"]


@tool_and_workflow
def test_f2_a_rehearsal_gives_a_known_write_its_result_and_sends_no_other(start, till, action):
    app = start()
    app.say(f"{action} 50")
    app.resume()
    stored, saved = app.stored(), app.before("decide")
    [known] = app.graph.invoke(None, saved.config)["reply"]["actions_executed"]
    question = HumanMessage("refund 5, balance", id=saved.values["messages"][0].id)
    state = app.graph.invoke(None, app.graph.update_state(saved.config, {"messages": [question]}))
    write, read = state["reply"]["actions_executed"]
    assert [each["result"]["status"] for each in (known, write, read)] == ["success", "rehearsed", "success"]
    assert "__interrupt__" not in state
    assert (till.paid, app.stored()) == ([50], stored)


def test_f2_after_a_fork_a_plain_message_and_an_approval_pay_once(start, till):
    app = start()
    app.say("refund 300")
    saved = app.before("decide")
    question = HumanMessage("refund 20", id=saved.values["messages"][0].id)
    assert app.graph.invoke(None, app.graph.update_state(saved.config, {"messages": [question]}))["reply"]["rehearsal"]
    app.say("hello")
    state = app.resume({"decisions": [{"type": "approve", **STAFF}]})
    assert (till.paid, state["reply"]["rehearsal"]) == ([300], False)
    assert "refund 20" not in texts(state["messages"])


@tool_and_workflow
def test_no_replay_of_any_checkpoint_changes_what_is_stored(start, till, action):
    app = start()
    app.say(f"{action} 50, balance")
    app.say("yes")
    app.say("thanks")
    stored = app.stored()
    for saved in [*app.graph.get_state_history(CONFIG)]:
        app.graph.invoke(None, saved.config)
        app.resume(config=saved.config)
    changed = [table for table, rows in app.stored().items() if rows != stored[table] and table != "threads"]
    assert (till.paid, changed) == ([50], [])


def test_a_fork_at_the_pause_may_try_the_other_decision(till):
    with till.assistant(keep_checkpoints=True) as assistant:
        assistant.chat("refund 50", thread_id="t", user_id="ann")
        paused = assistant.graph.get_state(CONFIG).config
        assistant.graph.invoke(Command(resume=APPROVE), CONFIG)
        reply = assistant.graph.invoke(Command(resume={"decisions": [{"type": "reject"}]}), paused)["reply"]
        assert (reply["rehearsal"], reply["actions_executed"][0]["result"]["status"]) == (True, "rejected")
        assert (till.paid, assistant.approvals(status=None)[0].status) == ([50], "succeeded")


def test_a_run_that_died_is_real_when_it_is_tried_again(start, till):
    class Died(BaseException):
        pass

    def die():
        raise Died

    app = start([call("balance"), lambda messages: die(), "Nothing so far."])
    with pytest.raises(Died):
        app.say("What have I had?")
    app.assistant.recover()
    state = app.graph.invoke(None, CONFIG)
    assert (state["reply"]["rehearsal"], texts(state["messages"])) == (False, ["What have I had?", "Nothing so far."])


def test_f3_the_model_sees_what_a_host_gives_it(start, hosted):
    app = start(sibling="Sales here: passing you on.")
    stray = AIMessage("", tool_calls=[{"name": "refund", "args": {"amount": 5}, "id": "theirs"}])
    spoke_last = [] if hosted else [AIMessage("Sales here: passing you on.")]
    app.say(SystemMessage("Ann is a gold member."), "I am Ann", AIMessage("Hello, Ann"), stray, "Help", *spoke_last)
    app.say("And now?")
    first, second = app.assistant.model.requests
    assert "Ann is a gold member." in first[0].text
    assert "Ann is a gold member." in second[0].text
    assert texts(first[1:]) == ["I am Ann", "Hello, Ann", "Sales here: passing you on.", "Help"]
    assert not any(getattr(message, "tool_calls", None) for message in first)
    assert "I am Ann" in texts(second)
    assert texts(app.assistant.history("t")) == ["Help", SMALL_TALK, "And now?", SMALL_TALK]
    assert app.assistant.approvals(status=None) == []


@pytest.mark.parametrize("typed", [False, True])
def test_f4_the_pause_says_all_and_the_question_stands_in_the_messages(start, typed):
    app = start()
    state = app.say("refund 50")
    [request] = state["__interrupt__"][0].value["action_requests"]
    assert (request["approver"], request["expires_at"]) == ("customer", state["reply"]["approvals"][0]["expires_at"])
    asked = "Please confirm: refund 50. Answer yes or no."
    assert state["reply"]["response"] == state["messages"][-1].text == asked

    messages = (app.say("yes") if typed else app.resume())["messages"]
    assert texts(messages) == ["refund 50", asked, *["yes"] * typed, f"Done: refund 50.\n\n{SMALL_TALK}"]
    assert [message.type for message in messages[:3]] == ["human", "ai", "tool"]


def test_f5_a_resume_decides_though_the_customer_wrote_meanwhile(start, till, hosted):
    app = start(echo)
    app.say("refund 300")
    assert app.say("Any news?")["reply"]["response"] == "Re: Any news?"
    app.say("And now?")
    state = app.resume({"decisions": [{"type": "approve", **STAFF}]})
    assert (till.paid, state.get("went_on")) == ([300], 1 if hosted else None)
    assert texts(state["messages"]) == [
        *("refund 300", "Waiting for our team’s approval: refund 300.", "Any news?", "Re: Any news?"),
        *("And now?", "Re: And now?", "Done: refund 300."),
    ]


@pytest.mark.parametrize("going_on", [None, Command(resume=APPROVE)], ids=["None", "resume"])
def test_f5_a_host_goes_on_after_a_decision_made_elsewhere(start, till, hosted, going_on):
    app = start()
    app.say("refund 50")
    app.assistant.approve(app.assistant.approvals()[0].id, by="ann")
    state = app.graph.invoke(going_on, CONFIG)
    assert (till.paid, state.get("went_on"), state["reply"]["rehearsal"]) == ([50], 1 if hosted else None, False)
    assert state["messages"][-1].text == state["reply"]["response"] == f"Done: refund 50.\n\n{SMALL_TALK}"


@pytest.mark.parametrize("way", ["approve", "typed", "resume", "approve with no checkpoint"])
def test_every_decision_shows_in_the_update_of_human_approval(till, way):
    class Updates(BaseCallbackHandler):
        def on_chain_end(self, outputs, **details):
            if isinstance(outputs, dict) and any(d["status"] == "taken" for d in outputs.get("decisions", ())):
                seen.append(outputs["decisions"][0])

    seen, watched = [], {"callbacks": [Updates()]}
    with till.assistant() as assistant:
        graph = assistant.compile(InMemorySaver()) if "no checkpoint" in way else assistant.graph
        graph.invoke({"messages": ["refund 50"], "user_id": "ann"}, CONFIG)
        [approval] = assistant.approvals()
        if way == "typed":
            assistant.chat("yes", thread_id="t", user_id="ann", config=watched)
        elif way == "resume":
            graph.invoke(Command(resume=APPROVE), {**CONFIG, **watched})
        else:
            assistant.approve(approval.id, by="sam", staff=True, config=watched)
        assert "sam" not in str(assistant.graph.get_state(CONFIG).values)
    assert (seen[0]["id"], seen[0]["type"], till.paid) == (approval.id, "approve", [50])


def test_a_resume_with_no_id_counts_once_for_each_message(start, till):
    app = start([call("refund", amount=5), call("refund", amount=190), SMALL_TALK])
    app.say("Refund a little, then the rest")
    app.resume("nonsense")  # a refused one does not count
    app.resume()
    for again in (Command(resume=APPROVE), None, None):  # a host gives its last resume again, unasked
        [pause] = app.graph.invoke(again, CONFIG)["__interrupt__"]
    assert till.paid == [5]
    assert pause.value["action_requests"][0]["id"] in pause.value["reply"]["error_detail"]
    app.resume({pause.id: APPROVE})
    assert till.paid == [5, 190]


def test_a_resume_sent_before_the_pause_approves_nothing(start, till):
    app = start(interrupt_before=["decide"])
    app.say("refund 50")
    app.resume()
    for _ in range(2):
        app.graph.invoke(None, CONFIG)
    assert till.paid == []


@pytest.mark.parametrize("asks_first", ["the host", "another desk"])
def test_a_resume_that_answered_another_pause_of_the_task_approves_nothing(till, asks_first):
    with till.assistant() as desk, till.assistant(name="other") as other:
        ours, theirs = desk.compile(), other.compile()

        def node(state, config):
            interrupt("Sure?") if asks_first == "the host" else theirs.invoke({"messages": ["refund 5"]}, config)
            return ours.invoke(state, config)

        host = StateGraph(HostState).add_node("both", node).add_edge(START, "both").compile(InMemorySaver())
        for given in ({"messages": ["refund 50"], "user_id": "ann"}, Command(resume=APPROVE), None, None):
            host.invoke(given, CONFIG)
        assert ([approval.description for approval in desk.approvals()], 50 in till.paid) == (["refund 50"], False)


def test_a_yes_sent_to_an_old_checkpoint_approves_nothing_newer(start, till):
    app = start()
    app.say("refund 50")
    old = app.graph.get_state(CONFIG).config
    app.say("refund 190")
    assert app.say("yes", config=old)["reply"]["response"].startswith("Please confirm: refund 190")
    assert till.paid == []
    app.say("yes")
    assert till.paid == [190]


def test_a_host_that_joins_late_keeps_its_own_order_and_the_model_the_whole_thread(till):
    with till.assistant(echo) as assistant:
        assistant.chat("one", thread_id="t", user_id="ann")
        app = App(assistant, hosted=True)
        app.say("two")
        assert texts(app.say("three")["messages"]) == ["two", "Re: two", "three", "Re: three"]
        assert texts(assistant.model.requests[-1])[1:] == ["one", "Re: one", "two", "Re: two", "three"]


def test_the_stream_of_messages_has_what_code_wrote(start):
    app = start()
    app.say("refund 50")
    chunks = app.graph.stream(Command(resume=APPROVE), CONFIG, stream_mode="messages", subgraphs=True)
    assert any("Done: refund 50." in message.text for _, (message, _) in chunks)


def test_f6_tools_have_their_events(start):
    app = start()

    async def events():
        stream = app.graph.astream_events({"messages": ["balance"], "user_id": "ann"}, CONFIG, version="v2")
        return [event async for event in stream if event["event"].startswith("on_tool")]

    started, ended = asyncio.run(events())
    assert (started["event"], started["name"], ended["event"]) == ("on_tool_start", "balance", "on_tool_end")
    assert json.loads(ended["data"]["output"].text)["data"]["total"] == 0


def test_f6_chat_takes_callbacks_tags_and_metadata(till):
    class Heard(BaseCallbackHandler):
        def on_chat_model_start(self, serialized, messages, *, tags, metadata, **details):
            heard.append(("mine" in tags, metadata["shop"]))

    heard = []
    with till.assistant() as assistant:
        config = {"callbacks": [Heard()], "tags": ["mine"], "metadata": {"shop": "north"}}
        assistant.chat("hi", thread_id="t", user_id="ann", config=config)
    assert heard == [(True, "north")]


def test_f7_a_model_with_fallbacks_answers(tmp_path, hosted):
    down = ScriptedModel(lambda messages: ModelError("model_quota", "No credit."))
    with Assistant(model=down.with_fallbacks([ScriptedModel(["Standing in."])]), database=tmp_path / "d.db") as desk:
        assert App(desk, hosted).say("hi")["reply"]["response"] == "Standing in."


def test_f8_instructions_may_be_a_function_of_the_user(start):
    app = start(options={"instructions": lambda ctx: f"You serve {ctx.user_id}, on the {ctx.context['plan']} plan."})
    for run in (app.graph.invoke, lambda *given, **more: asyncio.run(app.graph.ainvoke(*given, **more))):
        run({"messages": ["hi"]}, CONFIG, context={"user_id": "ann", "context": {"plan": "gold"}})
        assert app.assistant.model.requests[-1][0].text.startswith("You serve ann, on the gold plan.")


def test_an_error_in_the_apps_own_code_is_raised_and_ends_the_turn(till):
    with till.assistant(instructions=lambda ctx: ctx.context["plan"]) as assistant:
        with pytest.raises(KeyError):
            assistant.chat("hi", thread_id="t", user_id="ann")
        assistant.recover()
        assert assistant.recover() == []
        assert assistant.chat("hi", thread_id="t", user_id="ann", context={"plan": "x"}).response == SMALL_TALK


def test_f9_messages_alone_start_a_guests_thread(start):
    app = start()
    for thread_id in "ab":
        assert app.graph.invoke({"messages": ["hi"]}, {"configurable": {"thread_id": thread_id}})["reply"]["response"]
    assert len({thread.user_id for thread in app.assistant.threads()}) == 2


@pytest.mark.parametrize(("wrong", "code"), [("yes", "invalid"), (APPROVE, "forbidden")])
def test_f9_a_wrong_resume_shows_one_that_works(start, till, wrong, code):
    app = start()
    app.say("refund 300")
    reply = app.resume(wrong)["__interrupt__"][0].value["reply"]
    assert reply["error"] == code
    app.resume(json.loads(reply["error_detail"].partition("resume with ")[2]))
    assert till.paid == [300]


def test_f9_a_copied_thread_goes_on_as_a_rehearsal(start, till):
    saver, copy = InMemorySaver(), {"configurable": {"thread_id": "copy"}}
    app = start(echo, saver=saver)
    app.say("hello")
    app.say("refund 50")
    for saved in reversed([*saver.list({"configurable": {"thread_id": "t"}})]):
        at = {"configurable": {**(saved.parent_config or saved.config)["configurable"], "thread_id": "copy"}}
        saver.put(at, saved.checkpoint, saved.metadata, saved.checkpoint["channel_versions"])
    stored = app.stored()
    assert app.resume(config=copy)["reply"]["rehearsal"]
    for text in ("more", "refund 7"):
        reply = app.say(text, config=copy)["reply"]
        assert reply["rehearsal"]
    assert reply["actions_executed"][0]["result"]["status"] == "rehearsed"
    assert "Re: more" in str(app.assistant.model.requests[-1])
    assert (till.paid, app.stored()) == ([], stored)


def test_f9_an_erased_thread_does_not_come_back_from_a_hosts_checkpoint(start, till):
    app = start()
    app.say("my secret")
    app.say("refund 50")
    app.assistant.delete_thread("t")
    with pytest.raises(ValueError, match="no thread"):
        app.resume()
    assert (till.paid, app.assistant.threads()) == ([], [])
    app.say("hi")
    assert texts(app.assistant.history("t")) == ["hi", SMALL_TALK]
    assert "my secret" not in str(app.assistant.model.requests[-1])


def test_f10_a_stream_that_is_left_unread_blocks_nothing(start):
    app = start()
    stream = app.graph.stream({"messages": ["hi"], "user_id": "ann"}, CONFIG, subgraphs=True)
    while "retrieve" not in next(stream)[1]:
        pass
    assert app.assistant.chat("again", thread_id="t", user_id="ann").response == SMALL_TALK
    with app.assistant.setup.database.transaction():  # where the collector may happen to run
        del stream
        gc.collect()
    assert texts(app.assistant.history("t")) == ["hi", SMALL_TALK, "again", SMALL_TALK]


@pytest.mark.parametrize("declared", ["ours", "langchain's"])
def test_f11_a_direct_result_reaches_the_customer_unchanged(tmp_path, hosted, declared):
    wording = "Article 12 [3]: you may withdraw within 14 days."

    def notice() -> str:
        """The legal notice."""
        return wording

    @tool(read_only=True)
    def clock() -> str:
        """The time."""
        return "noon"

    direct = (
        tool(notice, read_only=True, return_direct=True)
        if declared == "ours"
        else tool(langchain_tool(notice, return_direct=True), read_only=True)
    )
    model = ScriptedModel([call("notice"), [call("notice"), call("clock")], "It is noon."])
    with Assistant(model=model, tools=[direct, clock], database=tmp_path / "d.db") as assistant:
        app = App(assistant, hosted)
        reply = app.say("My rights?")["reply"]
        assert (reply["response"], reply["unsupported"], len(model.requests)) == (wording, [], 1)
        assert app.say("And the time?")["reply"]["response"] == f"{wording}\n\nIt is noon."


def test_the_state_holds_neither_a_failures_cause_nor_a_documents_notes(tmp_path):
    class Documents:
        def search(self, query, top_k=5, filters=None, relevant_only=False):
            return [Source(id="p", source="a.md", content="Text.", metadata={"title": "A", "note": "internal"})]

    model = ScriptedModel(["See [1].", ModelError("model_quota", "No credit at llm.internal.")])
    with Assistant(model=model, knowledge=Documents(), database=tmp_path / "d.db", keep_checkpoints=True) as desk:
        answered, failed = (desk.chat("What is A?", thread_id="t", user_id="ann") for _ in range(2))
        assert (answered.sources[0].metadata["note"], failed.error_detail) == ("internal", "No credit at llm.internal.")
        assert "internal" not in str([saved.values for saved in desk.graph.get_state_history(CONFIG)])


def test_a_turn_that_waits_for_the_model_holds_no_thread(tmp_path):
    class Waiting(ScriptedModel):
        async def _agenerate(self, messages, **options):
            waiting.append(None)
            await everyone.wait()
            return self._generate(messages)

        async def _astream(self, messages, **options):
            yield

    async def crowd(assistant):
        turns = []
        for number in range(40):
            turns.append(asyncio.create_task(assistant.achat("hi", thread_id=str(number), user_id="ann")))
            while len(waiting) <= number:
                await asyncio.sleep(0.001)
        threads = threading.active_count()
        everyone.set()
        return threads, await asyncio.gather(*turns)

    waiting, everyone, before = [], asyncio.Event(), threading.active_count()
    with Assistant(model=Waiting(lambda messages: "ok"), database=tmp_path / "d.db") as assistant:
        threads, replies = asyncio.run(crowd(assistant))
    assert threads - before < 20
    assert [reply.response for reply in replies] == ["ok"] * 40
