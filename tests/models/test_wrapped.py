import asyncio

import pytest
from langchain.chat_models import init_chat_model
from langchain_core.runnables import ConfigurableField, RunnableLambda

from deskhand import Assistant, ScriptedModel
from deskhand.models.call import ModelCaller
from deskhand.state.errors import InputError, ModelError
from tests.models.provider import ASK, STOCK, broken
from tests.openai_server import KEY, Call, HttpError, Say

WRAPPED = {
    "fallback": lambda server: ScriptedModel([]).with_fallbacks([server.model()]),
    "retry": lambda server: server.model().with_retry(),
    "nested": lambda server: server.model().bind(seed=1).with_config(tags=["a"]).with_fallbacks([ScriptedModel([])]),
    "fields": lambda server: server.model().configurable_fields(model_name=ConfigurableField("model")),
    "init": lambda server: init_chat_model(
        "openai:gpt-4o", configurable_fields=["model"], base_url=server.url, api_key=KEY
    ),
}


@pytest.mark.parametrize("kind", WRAPPED)
def test_a_wrapped_model_keeps_strict_schemas_and_checks(server, kind, tmp_path):
    cut_off = Say(calls=[Call("check_stock", "[1]"), Call("check_stock", {"sku": "A"})], cut_off=True)
    server.play(cut_off, cut_off, "Hello.")
    model = WRAPPED[kind](server)
    caller, config = ModelCaller(model, [STOCK]), {"configurable": {"model": "gpt-4.1"}}
    for reply in (caller.ask(ASK, config), asyncio.run(caller.aask(ASK, config))):
        assert [bool(reason) for reason in broken(reply)] == [True, True]
    assert [body["tools"][0]["function"]["strict"] for body in server.requests] == [True, True]
    assert {body["model"] for body in server.requests} == {"gpt-4.1" if kind in ("fields", "init") else "gpt-4o"}
    with Assistant(model=model, database=tmp_path / "desk.db") as desk:
        assert desk.chat("Hi", thread_id="t", user_id="u").response == "Hello."


def test_a_fallback_is_asked_at_once(server, waits):
    server.play(HttpError(500))
    assert ModelCaller(server.model().with_fallbacks([ScriptedModel(["Spare."])]), [STOCK]).ask(ASK).content == "Spare."
    assert (len(server.requests), waits) == (1, [])


def test_a_model_that_cannot_serve_is_named(server):
    with pytest.raises(InputError, match="already has tools"):
        ModelCaller(server.model().bind_tools([{"name": "a", "parameters": {}}]), [STOCK])
    with pytest.raises(InputError, match="cannot call tools"):
        ModelCaller(RunnableLambda(str), [STOCK])
    with pytest.raises(ModelError, match="No model is named"):
        ModelCaller(init_chat_model(temperature=0), [STOCK]).ask(ASK)
