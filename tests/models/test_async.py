import asyncio
import threading

import httpx2
import pytest
from langchain_openai import ChatOpenAI

from deskhand.models import call
from deskhand.models.call import ModelCaller
from deskhand.models.scripted import ScriptedModel
from deskhand.state.errors import ModelError
from tests.models.provider import ASK, STOCK, on_both_apis, streamed_or_not
from tests.openai_server import KEY, HttpError, OpenAIServer


@on_both_apis
@streamed_or_not
def test_waiting_for_openai_takes_no_thread_and_follows_the_same_rules(server, monkeypatch, api, streaming):
    monkeypatch.delattr(call, "in_thread")
    server.play(HttpError(429, headers={"Retry-After": "0"}), "Back.", HttpError(401))
    caller = ModelCaller(server.model(api, streaming=streaming), [STOCK])

    async def ask_twice():
        assert (await caller.aask(ASK)).content == "Back."
        await caller.aask(ASK)

    with pytest.raises(ModelError) as raised:
        asyncio.run(ask_twice())
    assert (raised.value.code, raised.value.__context__, len(server.requests)) == ("model_authentication", None, 3)


def test_a_model_serves_one_event_loop_after_another():
    with OpenAIServer(["One.", "Two.", "Three."], keep_alive=True) as server:
        model = server.model()
        assert [asyncio.run(ModelCaller(model, []).aask(ASK)).content for _ in range(3)] == ["One.", "Two.", "Three."]


def test_what_was_given_in_sync_form_alone_is_still_used(server):
    used = []

    class Logging(ChatOpenAI):
        def _generate(self, *args, **kwargs):
            used.append("subclass")
            return super()._generate(*args, **kwargs)

    with httpx2.Client(event_hooks={"request": [lambda _: used.append("client")]}, trust_env=False) as client:
        key = server.model(api_key=lambda: used.append("key") or KEY)
        for model in (server.model(http_client=client), key, Logging(base_url=server.url, api_key=KEY)):
            server.play("Hello.")
            assert asyncio.run(ModelCaller(model, [STOCK]).aask(ASK)).content == "Hello."
    assert used == ["client", "key", "subclass"]


def test_more_sync_models_wait_at_once_than_the_loop_has_threads():
    together = threading.Barrier(40, timeout=20)
    caller = ModelCaller(ScriptedModel(lambda _: str(together.wait())).with_config(tags=["desk"]), [])

    async def ask_all():
        return await asyncio.gather(*(caller.aask(ASK) for _ in range(40)))

    assert {int(reply.content) for reply in asyncio.run(ask_all())} == set(range(40))
