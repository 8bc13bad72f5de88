import json
from types import SimpleNamespace

import pytest

from deskhand.checkpoints import rate_limits
from deskhand.server import gate, rates
from deskhand.server.errors import Refused
from tests.server.served import ADA, EVE, STAFF, bearer, error, post_and_hold, say

JSON = {"Content-Type": "application/json"}


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now, time=lambda: clock.now)
    monkeypatch.setattr(rates, "time", clock)
    monkeypatch.setattr(rate_limits, "time", clock)
    return clock


def test_the_longest_message_fits_and_a_longer_one_is_refused(client):
    def send(text):
        return client.post("/chat", content=json.dumps({"thread_id": "t", "text": text}), headers=ADA | JSON)

    assert send("😀" * 20_000).status_code == 200
    assert error(send("a" * 20_001)) == error(send(" ")) == (422, "invalid")
    assert "20000" in send("a" * 20_001).text


def test_a_large_body_is_refused_whether_declared_or_chunked(client, assistant):
    chunks = [b'{"thread_id": "t", "text": "Hello"', b"", b"}"]
    for path, limit in {"/chat": gate.MAX_CHAT_BYTES, "/approvals/a/reject": gate.MAX_BODY_BYTES}.items():
        chunks[1] = b" " * limit
        for content in (b"".join(chunks), iter(chunks)):
            assert error(client.post(path, content=content, headers=ADA | JSON)) == (413, "too_large")
    with post_and_hold(client.base_url.port, "/chat", {}, {**ADA, "Content-Length": 10**10}) as connection:
        assert b" 413 " in connection.recv(100)
    assert assistant.threads() == []


def test_a_stalled_upload_is_given_up(client, monkeypatch):
    monkeypatch.setattr(gate, "BODY_SECONDS", 0.05)
    with post_and_hold(client.base_url.port, "/chat", {}, {**ADA, "Content-Length": 100}) as connection:
        assert b" 408 " in connection.recv(100)


def test_odd_json_is_invalid_and_runs_nothing(client, office):
    path = f"/approvals/{say(client, 'pay 500')['approvals'][0]['id']}/approve"
    values = ["NaN", "1e999", "9" * 5000, '"\\ud800"', '1, "\\ud800": 1', "[" * 500 + "]" * 500, "[" * 100_000]
    for body in [*(f'{{"arguments": {{"amount": {value}}}}}' for value in values), b"\xff", '{"\\ud800": 1}']:
        assert error(client.post(path, content=body, headers=STAFF | JSON)) == (422, "invalid"), body[:50]
    as_a_form = client.post(path, data={"arguments": "amount=1"}, headers=STAFF)
    assert error(as_a_form) == (422, "invalid")
    assert office.paid == []


def test_json_that_curl_sends_as_a_form_is_told_the_missing_header(client):
    headers = {**ADA, "Content-Type": "application/x-www-form-urlencoded"}
    response = client.post("/chat", content='{"thread_id": "t", "text": "Hi"}', headers=headers)
    assert error(response) == (422, "invalid")
    assert "Content-Type" in response.text


def test_too_many_messages_wait_while_polls_and_other_users_go_on(clock, monkeypatch, assistant, client_of):
    monkeypatch.setattr(rates, "MESSAGES", 2)
    client = client_of(assistant)
    for text in ("One", "Two"):
        say(client, text)
    for path in ("/chat", "/chat/stream"):
        refused = client.post(path, json={"thread_id": "t", "text": "Three"}, headers=ADA)
        assert (*error(refused), refused.headers["Retry-After"]) == (429, "rate_limited", "60")
    assert len(client.get("/threads/t", headers=ADA).json()["messages"]) == 4
    say(client, "One", "other", EVE)
    clock.now += 60
    say(client, "Three")


def test_workers_share_one_allowance_which_outlasts_no_step_of_the_clock(
    clock, monkeypatch, office, database, client, client_of
):
    monkeypatch.setattr(rates, "MESSAGES", 1)
    clock.now = 3600
    say(client, "One")
    with office.assistant(database) as other:
        second, clock.now = client_of(other), 0
        refused = second.post("/chat", json={"thread_id": "t", "text": "Two"}, headers=ADA)
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "60")
        clock.now = 60
        say(second, "Hi", "other", EVE)
        assert other.setup.database.rows("SELECT user_id FROM rate_hits") == [{"user_id": "eve"}]
        say(second, "Two")


def test_too_many_requests_are_refused(clock, monkeypatch, assistant, client_of):
    monkeypatch.setattr(rates, "REQUESTS", 3)
    client = client_of(assistant)
    assert [client.get("/me", headers=who).status_code for who in [ADA] * 4 + [EVE]] == [200, 200, 200, 429, 200]


def test_guests_share_their_address_allowance(clock, monkeypatch, assistant, client_of):
    monkeypatch.setattr(rates, "GUEST_MESSAGES_PER_ADDRESS", 1)
    client = client_of(assistant, guests=True)

    def new_guest(address):  # as a proxy on this machine reports it
        return client.post("/guests", headers={"X-Forwarded-For": address})

    guests = [new_guest(f"2001:db8::{n}") for n in range(11)]
    assert [guest.status_code for guest in guests] == [200] * 10 + [429]
    assert new_guest("2001:db8:1::1").status_code == 200
    first, second = (bearer(guest.json()["token"]) for guest in guests[:2])
    say(client, "Hello", who=first)
    assert client.post("/chat", json={"thread_id": "b", "text": "Hello"}, headers=second).status_code == 429


def test_ten_polling_tabs_fit_for_an_hour(clock):
    rate = rates.Rate("requests", rates.REQUESTS)
    for _ in range(2400):
        clock.now += 1.5
        for _ in range(10):
            rate.take("ada")
    with pytest.raises(Refused):  # noqa: PT012
        for _ in range(rates.REQUESTS):
            rate.take("ada")


def test_rates_remember_a_bounded_number_of_callers(monkeypatch):
    monkeypatch.setattr(rates, "CALLERS_KEPT", 100)
    rate = rates.Rate("requests", 1)
    for n in range(1000):
        rate.take(str(n))
    assert len(rate._full_at) == 100
