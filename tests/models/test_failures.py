import logging
import time
from email.utils import formatdate

import httpx2
import pytest

from deskhand.models import openai
from deskhand.models.call import ModelCaller
from deskhand.models.scripted import ScriptedModel
from deskhand.state.errors import ModelError
from tests.models.provider import ASK, STOCK, on_both_apis, streamed_or_not
from tests.openai_server import KEY, Call, Drop, Hang, HttpError, Say


def failure_of(model):
    with pytest.raises(ModelError) as raised:
        ModelCaller(model, [STOCK]).ask(ASK)
    assert "\n" not in str(raised.value)
    assert raised.value.__context__ is None
    return raised.value


@on_both_apis
@streamed_or_not
@pytest.mark.parametrize(
    ("fault", "code"),
    [
        (HttpError(429, "rate_limit_exceeded"), "model_rate_limited"),
        (HttpError(500), "model_unavailable"),
        (Drop(), "model_unavailable"),
    ],
)
def test_a_passing_fault_gets_three_tries(server, waits, api, streaming, fault, code):
    model = server.model(api, streaming=streaming)
    server.play(fault, fault, "Back.", fault, fault, fault, "Too late.")
    assert ModelCaller(model, []).ask(ASK).content == "Back."
    assert 0 < waits[0] < waits[1]
    assert failure_of(model).code == code
    assert len(server.requests) == 6


@on_both_apis
@streamed_or_not
@pytest.mark.parametrize(
    ("fault", "code", "cause"),
    [
        (HttpError(429, "insufficient_quota"), "model_quota", "billing"),
        (HttpError(401), "model_authentication", "OPENAI_API_KEY"),
        (HttpError(403), "model_authentication", "permissions"),
        (HttpError(400, message="No such\nparameter: 'top_k'."), "model_bad_request", "top_k"),
        (HttpError(400, "context_length_exceeded"), "model_bad_request", "too long"),
        (HttpError(404, "model_not_found"), "model_bad_request", "DESKHAND_MODEL"),
    ],
)
def test_a_lasting_fault_gets_one_try_and_is_named(server, api, streaming, fault, code, cause):
    server.play(fault, "Never asked for.")
    error = failure_of(server.model(api, streaming=streaming, max_retries=4))
    assert (error.code, len(server.requests)) == (code, 1)
    assert cause in str(error)


@on_both_apis
@pytest.mark.parametrize(
    "fault",
    [
        Say("Twelve ar", stream_fault="end"),
        Say(stream_fault="end"),
        Say("Twelve ar", stream_fault="error"),
        Say(calls=[Call("refund", '{"amount": 1')], stream_fault="drop"),
    ],
)
def test_a_stream_that_fails_half_way_is_asked_for_again(server, waits, api, fault):
    server.play(fault, "Twelve are left.")
    reply = ModelCaller(server.model(api, streaming=True), [STOCK]).ask(ASK)
    assert (reply.content, reply.tool_calls) == ("Twelve are left.", [])


def test_a_server_that_never_signals_the_end_can_be_allowed(server):
    server.play(Say(calls=[Call("check_stock", {"sku": "A1"})], stream_fault="end"))
    reply = ModelCaller(server.model(streaming=True, require_finish_signal=False), [STOCK]).ask(ASK)
    assert reply.tool_calls[0]["args"] == {"sku": "A1"}


@pytest.mark.parametrize(
    ("headers", "least", "most"),
    [
        (lambda: {"Retry-After": "7"}, 7, 7),
        (lambda: {"retry-after-ms": "1500", "Retry-After": "2"}, 1.5, 1.5),
        (lambda: {"Retry-After": formatdate(time.time() + 40, usegmt=True)}, 10, 40),
        (lambda: {"Retry-After": "soon"}, 0.1, 1),
    ],
)
def test_retry_after_is_honoured(server, waits, headers, least, most):
    server.play(HttpError(429, headers=headers()), "Back.")
    assert ModelCaller(server.model(), []).ask(ASK).content == "Back."
    assert least <= waits[0] <= most


def test_waiting_stops_at_a_minute_in_all(server, waits):
    server.play(*[HttpError(429, headers={"Retry-After": "40"})] * 3)
    assert "40 s" in str(failure_of(server.model()))
    assert waits == [40]


@on_both_apis
@pytest.mark.parametrize("own_timeout", [True, False])
def test_a_silent_server_times_out(server, waits, monkeypatch, api, own_timeout):
    if not own_timeout:
        monkeypatch.setattr(openai, "TIMEOUT", 0.05)
    server.play(Hang(), Hang(), Hang())
    assert "timed out" in str(failure_of(server.model(api, timeout=0.05 if own_timeout else None)))


def test_no_part_of_a_key_is_shown(server, caplog):
    caplog.set_level(logging.INFO, "deskhand")
    wrong = failure_of(server.model(api_key="sk-wrong-Zq81LmPw77Xy"))
    server.play(HttpError(400, message=f"Bad header ({KEY[8:]}) or token=Hunter2Hunter2 here"))
    echoed = failure_of(server.model(default_headers={"X-Token": "Hunter2Hunter2"}))
    shown = f"{wrong} {echoed} {caplog.text}"
    assert "Bad header" in shown
    assert not [part for part in ("sk-", "77Xy", KEY[-4:], "Hunter") if part in shown]


def test_another_models_error_text_is_neither_shown_nor_logged(caplog):
    caplog.set_level(logging.DEBUG, "deskhand")
    error = failure_of(ScriptedModel([RuntimeError("password=hunter2")]))
    assert error.code == "model_unavailable"
    assert "RuntimeError" in str(error)
    assert "hunter2" not in str(error)
    assert "RuntimeError" in caplog.text
    assert "hunter2" not in caplog.text
    assert {record.levelname for record in caplog.records} == {"DEBUG"}


@on_both_apis
def test_an_error_inside_a_200_is_named(server, api):
    body = {"error": {"code": "insufficient_quota", "message": "Pay."}}
    with httpx2.Client(transport=httpx2.MockTransport(lambda _: httpx2.Response(200, json=body))) as client:
        assert failure_of(server.model(api, http_client=client)).code == "model_quota"
