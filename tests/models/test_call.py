import pytest
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessage

from deskhand.models.call import ModelCaller, read_message
from deskhand.models.scripted import ScriptedModel
from deskhand.state.errors import InputError
from tests.models.provider import ASK, STOCK, answered, broken, streamed_or_not
from tests.openai_server import Call, Say

call = ScriptedModel.call


class MayStream(ScriptedModel):
    streaming: bool = False  # LangChain streams behind `invoke` when this is set


def ask(reply, streaming):
    return ModelCaller(MayStream([reply], streaming=streaming), [STOCK]).ask(ASK)


@streamed_or_not
def test_half_written_arguments_are_not_completed(streaming):
    half = {"name": "refund", "args": '{"amount": 12', "id": "x", "error": None}
    reply = ask(AIMessage("", tool_calls=[call("a", n=1) | {"id": "x"}], invalid_tool_calls=[half]), streaming)
    assert [item["args"] for item in reply.tool_calls] == [{"n": 1}, {}]
    assert [bool(reason) for reason in broken(reply)] == [False, True]
    assert len({item["id"] for item in reply.tool_calls}) == 2


@streamed_or_not
def test_the_last_call_before_the_token_limit_must_not_run(streaming):
    calls = [call("a", n=1), call("refund", amount=12)]
    reply = ask(AIMessage("", tool_calls=calls, response_metadata={"stop_reason": "max_tokens"}), streaming)
    assert [item["args"] for item in reply.tool_calls] == [{"n": 1}, {}]
    assert "cut off" in broken(reply)[1]


def test_signed_thinking_is_kept_and_calls_stay_in_order():
    thinking = {"type": "thinking", "thinking": "Look it up.", "signature": "abc"}
    first, second = ({"type": "tool_use", "id": name, "name": name, "input": {}} for name in "ab")
    message = AIMessage(
        [thinking, first, second],
        tool_calls=[call("b") | {"id": "b"}],
        invalid_tool_calls=[{"name": "a", "args": "{", "id": "a", "error": None}],
        additional_kwargs={"signature": b"\xff"},
        response_metadata={"model_provider": "other", "headers": {"long": "x" * 999}},
    )
    stored = answered(ask(message, streaming=False))[0]
    assert [item["name"] for item in stored.tool_calls] == ["a", "b"]
    assert stored.content == [thinking, second]
    assert set(stored.response_metadata) == {"model_provider", "broken_calls", "request_digest"}


def test_a_refusal_block_becomes_text():
    assert ask(AIMessage([{"type": "refusal", "refusal": "No."}]), streaming=False).content == "No."


def test_tools_are_bound_once_in_openais_format():
    bound = []

    class Recording(ScriptedModel):
        def bind_tools(self, tools):
            bound.append(tools)
            return self

    caller = ModelCaller(Recording(["One.", "Two."]), [STOCK])
    assert [caller.ask(ASK).content for _ in range(2)] == ["One.", "Two."]
    function = {"name": STOCK.name, "description": STOCK.description, "parameters": STOCK.parameters}
    assert bound == [[{"type": "function", "function": function}]]


def test_a_model_that_cannot_call_tools_serves_only_a_desk_without_any():
    model = FakeListChatModel(responses=["Hello."])
    assert ModelCaller(model, []).ask(ASK).content == "Hello."
    with pytest.raises(InputError, match="cannot call tools"):
        ModelCaller(model, [STOCK])


def test_reading_a_checked_reply_again_changes_nothing_and_an_edit_mends_a_call(server):
    server.play(Say("Look.", [Call("check_stock", "[1]"), Call("check_stock", {"sku": "A1"})], reasoning=True))
    reply = ModelCaller(server.model("responses"), [STOCK]).ask(ASK)
    assert broken(reply)[0]
    assert read_message(reply, ASK) == read_message(reply, [*ASK, reply]) == reply
    reply.tool_calls[0]["args"] = {"sku": "B2"}
    assert broken(read_message(reply, ASK)) == [None, None]


def test_settings_reach_the_request_and_win_over_bound_ones(server):
    server.play("One.", "Two.")
    model = server.model().bind(temperature=1, seed=7)
    for tools in ([STOCK], []):
        ModelCaller(model, tools, tool_choice="none", temperature=0).ask(ASK)
    sent = [(body.get("tool_choice"), body["temperature"], body["seed"]) for body in server.requests]
    assert sent == [("none", 0, 7), (None, 0, 7)]
