import json

import httpx2
import openai
import pytest
from langchain_core.callbacks import BaseCallbackHandler, UsageMetadataCallbackHandler
from langchain_core.messages import SystemMessage
from langchain_core.runnables import RunnableLambda

from deskhand.models.call import ModelCaller
from deskhand.models.strict import strict_tool
from deskhand.state.errors import ModelError
from tests.models.provider import ASK, STOCK
from tests.openai_server import KEY, HttpError

watched_or_not = pytest.mark.parametrize("config", [None, {"callbacks": [BaseCallbackHandler()]}])


@pytest.mark.parametrize(
    "settings",
    [
        {"default_headers": {"X-Team": "desk"}, "default_query": {"region": "eu"}, "organization": "org-1"},
        {"api_key": lambda: KEY},
        {"model": "o3", "reasoning_effort": "low", "max_tokens": 50},
        {"stop": ["END"], "seed": 1, "logit_bias": {7: 1}, "extra_body": {}},
        {"model_kwargs": {"extra_headers": {"X-Team": "desk"}, "extra_query": {"region": "eu"}}},
        {"model_kwargs": {"user": openai.omit}},
        {"temperature": 0.2, "extra_body": {"temperature": openai.omit, "top_k": 3}},
    ],
)
def test_the_address_headers_and_body_are_chat_openais_own(server, settings):
    sent, messages = [], [SystemMessage("Be brief."), *ASK]
    server.play("Ours.", "Theirs.")
    with httpx2.Client(event_hooks={"request": [sent.append]}, trust_env=False) as client:
        model = server.model(http_client=client, timeout=30, **settings)
        ModelCaller(model, [STOCK]).ask(messages)
        model.bind_tools([strict_tool(STOCK)]).invoke(messages)
    for request in sent:
        request.headers.pop("x-stainless-raw-response", None)  # the client's note to itself
    ours, theirs = ((request.url, dict(request.headers), json.loads(request.content)) for request in sent)
    assert ours == theirs


@watched_or_not
@pytest.mark.parametrize(
    ("status", "words"),
    [(400, "prompt is too long"), (400, "litellm.ContextWindowExceededError"), (500, "It exceeds the context window")],
)
def test_a_request_that_is_too_long_is_named_so_and_not_sent_again(server, waits, config, status, words):
    server.play(HttpError(status, message=words))
    with pytest.raises(ModelError, match="larger context"):
        ModelCaller(server.model(), [STOCK]).ask(ASK, config)
    assert waits == []


def test_a_callback_of_the_surrounding_run_hears_though_the_config_names_none(server):
    server.play("Hello.")
    caller, usage = ModelCaller(server.model(), [STOCK]), UsageMetadataCallbackHandler()
    RunnableLambda(lambda messages: caller.ask(messages, {"tags": ["desk"]})).invoke(ASK, {"callbacks": [usage]})
    assert [counts["total_tokens"] for counts in usage.usage_metadata.values()] == [18]
