"""A write that is sent again under its key, to another worker."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.server.served import STAFF, bearer, error, say, token


@pytest.fixture
def workers(office, database, client, client_of):
    with office.assistant(database) as other:
        yield client, client_of(other)


def post(worker, path, key="k", who=STAFF, **body):
    return worker.post(path, json=body, headers={**who, "Idempotency-Key": key})


def test_a_late_repeat_neither_takes_a_thread_over_nor_hands_it_back(workers, assistant):
    one, two = workers
    say(one, "Hello")
    for worker in workers:
        assert post(worker, "/handoffs/reply", thread_id="t", text="Sam here").status_code == 204
        assert post(worker, "/handoffs/hand-back", thread_id="t").status_code == 204
    assert assistant.threads(handed_off=True) == []
    post(one, "/handoffs/reply", who=bearer(token("kim", staff=True)), thread_id="t", text="Kim here")
    post(two, "/handoffs/hand-back", thread_id="t")
    assert len(assistant.threads(handed_off=True)) == 1
    assert [said.text for said in assistant.conversation("t") if said.role == "staff"] == ["Sam here", "Kim here"]


@pytest.mark.parametrize(
    ("text", "verb", "body", "payments"),
    [("pay 500", "approve", {}, 1), ("pay 500", "reject", {}, 0), ("call doubtful", "settle", {"succeeded": True}, 0)],
)
def test_a_repeated_decision_gets_its_first_reply(workers, assistant, office, text, verb, body, payments):
    say(workers[0], text)
    [action] = assistant.approvals(status=None)
    path = f"/approvals/{action.id}/{verb}"
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda worker: post(worker, path, **body), workers * 2))
    assert [(answer.status_code, answer.json()) for answer in answers] == [(200, answers[0].json())] * 4
    assert error(post(workers[1], path, "another", **body)) == (409, "already_decided")
    assert len(office.paid) == payments
    assistant.delete_thread("t")
    assert assistant.setup.database.rows("SELECT * FROM receipts") == []
