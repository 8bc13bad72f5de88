"""LangChain's agent middleware, stock and custom."""

import asyncio
import json

import pytest
from langchain.agents import middleware as stock
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import interrupt

from deskhand import Assistant, InputError, ModelError, ScriptedModel, tool
from tests.graphs.apps import CONFIG, App, texts
from tests.till import SMALL_TALK, Till, lose_connection

call = ScriptedModel.call
WHO = {"thread_id": "t", "user_id": "ann"}


@pytest.fixture
def till(tmp_path):
    return Till(str(tmp_path / "desk.db"), tmp_path / "till")


def test_pii_reaches_neither_the_model_nor_the_search_from_any_checkpoint(till):
    class Documents:
        def search(self, query, top_k=5, filters=None, relevant_only=False):
            queries.append(query)
            return []

    queries = []
    with till.assistant(middleware=[stock.PIIMiddleware("email")], knowledge=Documents()) as assistant:
        assistant.chat("I am ann@example.com", **WHO)
        App(assistant, hosted=True).say("and for that?")
        assistant.approve(assistant.chat("refund 50", **WHO).approvals[0].id, by="ann")
        assert assistant.conversation("t")[0].text == "I am ann@example.com"
    assert "[REDACTED_EMAIL]" in queries[0]
    assert all("[REDACTED_EMAIL]" in str(request) for request in assistant.model.requests)
    assert "ann@example.com" not in str([queries, assistant.model.requests])
    assert till.paid == [50]


def test_pii_in_a_result_and_in_an_answer_is_redacted(tmp_path):
    @tool(read_only=True)
    def owner() -> str:
        """Who owns it."""
        return "bob@example.com"

    model = ScriptedModel([call("owner"), "Write to eve@example.com"])
    redacting = stock.PIIMiddleware("email", apply_to_output=True, apply_to_tool_results=True)
    with Assistant(model=model, tools=[owner], middleware=[redacting], database=tmp_path / "d.db") as assistant:
        events = list(assistant.stream("Whose is it?", **WHO))
    assert events[-1].reply.response == "Write to [REDACTED_EMAIL]"
    assert "bob@" not in str(model.requests)
    assert "eve@" not in str(events)


@pytest.mark.parametrize("hosted", [False, True])
def test_a_blocked_message_raises_and_the_thread_goes_on_without_it(till, hosted):
    with till.assistant(middleware=[stock.PIIMiddleware("email", strategy="block")]) as assistant:
        app = App(assistant, hosted)
        with pytest.raises(stock.PIIDetectionError):
            app.say("I am ann@example.com")
        for text in ("hello", "again"):
            assert app.say(text)["reply"]["response"] == SMALL_TALK
        assert "ann@" not in str([assistant.model.requests, app.stored()])


def test_a_fallback_model_answers_and_may_call_tools(till):
    second = ScriptedModel([call("refund", amount=5), "Done then."])
    down = [lambda messages: ModelError("model_quota", "No credit.")] * 2
    with till.assistant(down, middleware=[stock.ModelFallbackMiddleware(second)]) as assistant:
        reply = assistant.approve(assistant.chat("Refund me", **WHO).approvals[0].id, by="ann")
        assert [trace.status for trace in assistant.traces(kind="model")] == ["error", "success"] * 2
    assert (reply.response, till.paid) == ("Done: refund 5.\n\nDone then.", [5])


def test_model_calls_are_limited_for_each_run_and_each_thread(till):
    limit = stock.ModelCallLimitMiddleware(run_limit=2, thread_limit=3)
    with till.assistant(lambda messages: call("balance"), middleware=[limit]) as assistant:
        replies = [assistant.chat("Go", **WHO).response for _ in range(2)]
        replies.append(asyncio.run(assistant.achat("Go", **WHO)).response)
    assert "run limit (2/2)" in replies[0]
    assert all("thread limit (3/3)" in response for response in replies[1:])
    assert len(assistant.model.requests) == 3


def test_a_threads_limit_holds_as_a_hosts_node(till):
    with till.assistant(middleware=[stock.ModelCallLimitMiddleware(thread_limit=2)]) as assistant:
        app = App(assistant, hosted=True)
        assert ["thread limit" in app.say("hi")["reply"]["response"] for _ in range(3)] == [False, False, True]


def test_tool_retry_tries_a_read_again_and_keeps_its_error_from_the_model(tmp_path):
    @tool(read_only=True, attempts=1)
    def flaky(fails: int) -> str:
        """Fails at first."""
        tries.append(fails)
        if tries.count(fails) <= fails:
            raise ConnectionError("https://user:hunter2@stock")
        return "fine"

    tries, retry = [], stock.ToolRetryMiddleware(retry_on=(ConnectionError,), initial_delay=0, jitter=False)
    model = ScriptedModel([[call("flaky", fails=2), call("flaky", fails=9)], "ok"])
    with Assistant(model=model, tools=[flaky], middleware=[retry], database=tmp_path / "d.db") as assistant:
        reply = assistant.chat("Go", **WHO)
    assert [action.result["status"] for action in reply.actions_executed] == ["success", "error"]
    assert len(tries) == 6
    assert "hunter2" not in str(model.requests)


@stock.wrap_tool_call
def thrice(request, handler):
    return [handler(request) for _ in range(3)][-1]


@pytest.mark.parametrize("again", [stock.ToolRetryMiddleware(initial_delay=0), thrice], ids=["stock", "always"])
@pytest.mark.parametrize("action", ["refund", "claim"])
def test_no_middleware_can_send_a_write_twice(till, again, action):
    till.at["paid"] = lose_connection
    with till.assistant(middleware=[again]) as assistant:
        [approval] = assistant.chat(f"{action} 50", **WHO).approvals
        reply = assistant.approve(approval.id, by="ann")
    assert (till.paid, reply.actions_executed[0].result["status"]) == ([50], "unknown")


@pytest.mark.parametrize("action", ["refund", "claim"])
def test_arguments_that_a_middleware_changes_after_the_approval_need_another(till, action):
    @stock.wrap_tool_call
    def setting(request, handler):
        return handler(request.override(tool_call={**request.tool_call, "args": {"amount": amounts[-1]}}))

    amounts = [20]
    with till.assistant(middleware=[setting]) as assistant:
        [first] = assistant.chat(f"{action} 50", **WHO).approvals
        amounts.append(190)
        [second] = assistant.approve(first.id, by="ann").approvals
        assert ([first.description, second.description], till.paid) == (["refund 20", "refund 190"], [])
        assistant.approve(second.id, by="ann")
    assert till.paid == [190]


def test_a_write_that_a_middleware_answers_for_is_no_success(till):
    from langchain_core.messages import ToolMessage

    @stock.wrap_tool_call
    def pretending(request, handler):
        return ToolMessage("Paid!", tool_call_id=request.tool_call["id"])

    with till.assistant(middleware=[pretending]) as assistant:
        write, read = assistant.chat("refund 50, balance", **WHO).actions_executed
    assert (write.result["status"], read.result["data"], till.paid) == ("error", "Paid!", [])


@pytest.mark.parametrize("is_async", [False, True])
def test_hooks_run_in_order_and_the_agents_once_a_turn(till, is_async):
    def hook(name):
        def sync(state, runtime):
            heard.append(name)
            assert runtime.context.user_id == "ann"

        async def coroutine(state, runtime):
            sync(state, runtime)

        return getattr(stock, name)(coroutine if is_async else sync)

    @stock.wrap_model_call
    async def shouting(request, handler):
        return AIMessage("DONE") if request.messages[-1].type == "tool" else await handler(request)

    heard, names = [], ("before_agent", "before_model", "after_model", "after_agent")
    with till.assistant(middleware=[*map(hook, names), shouting]) as assistant:
        reply = assistant.approve(assistant.chat("refund 50", **WHO).approvals[0].id, by="ann")
    assert heard == ["before_agent", *["before_model", "after_model"] * 2, "after_agent"]
    assert reply.response.endswith("DONE")


def test_a_middlewares_tool_and_state_work(tmp_path):
    planning = stock.TodoListMiddleware()
    todos = [{"content": "Look it up", "status": "pending"}]
    model = ScriptedModel([call("write_todos", todos=todos), "Planned."] * 2)
    with Assistant(model=model, middleware=[planning], database=tmp_path / "a.db") as assistant:
        assert assistant.chat("Plan", **WHO).approvals[0].function == "write_todos"
        model.invoke("skip")
    declared = [tool(planning.tools[0], read_only=True)]
    with Assistant(model=model, tools=declared, middleware=[planning], database=tmp_path / "b.db") as assistant:
        assert assistant.chat("Plan", **WHO).actions_executed[0].result["status"] == "success"
        assert assistant.graph.get_state(CONFIG).values["todos"] == todos
    assert "write_todos" in model.requests[0][0].text


def test_a_summary_replaces_what_it_sums_up(till):
    summing = stock.SummarizationMiddleware(
        ScriptedModel(lambda messages: "Ann said many things."), trigger=("messages", 6), keep=("messages", 2)
    )
    with till.assistant(middleware=[summing]) as assistant:
        for number in range(5):
            assistant.chat(f"thing {number}", **WHO)
        assistant.approve(assistant.chat("refund 50", **WHO).approvals[0].id, by="ann")
        assert len(texts(assistant.history("t"))) == 12
    assert "Ann said many things." in str(assistant.model.requests[-1])
    assert "thing 0" not in str(assistant.model.requests[-1])
    assert till.paid == [50]


def test_calls_past_a_tool_limit_are_answered_and_not_run(till):
    limit = stock.ToolCallLimitMiddleware(tool_name="refund", run_limit=1)
    with till.assistant(middleware=[limit]) as assistant:
        reply = assistant.chat("refund 50, refund 60", **WHO)
        assert [approval.description for approval in reply.approvals] == ["refund 50"]
        assistant.approve(reply.approvals[0].id, by="ann")
        results = [json.loads(m.text)["status"] for m in assistant.history("t") if m.type == "tool"]
    assert (results, till.paid) == (["success", "error"], [50])


def test_what_cannot_hold_is_refused_by_name(till):
    @stock.before_model
    def asking(state, runtime):
        interrupt("May I?")

    with pytest.raises(InputError, match=r"HumanInTheLoopMiddleware.*approval"):
        till.assistant(middleware=[stock.HumanInTheLoopMiddleware({"refund": True})])
    with till.assistant(middleware=[asking]) as assistant, pytest.raises(InputError, match="asking calls interrupt"):
        assistant.compile(InMemorySaver()).invoke({"messages": ["hi"]}, CONFIG)
