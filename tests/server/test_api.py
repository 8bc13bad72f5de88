import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import ANY
from urllib.parse import quote

import pytest
from langchain_core.messages import AIMessage
from prometheus_client.parser import text_string_to_metric_families
from pydantic import BaseModel

from deskhand import Source, Step, Workflow, tool
from deskhand.checkpoints.threads import Thread
from deskhand.checkpoints.traces import Outcome, record_outcome
from deskhand.server.service import seen_by
from deskhand.server.tokens import Identity
from deskhand.state.errors import ModelError
from deskhand.state.replies import Event
from tests.server.served import ADA, EVE, STAFF, bearer, error, events, say, token


def test_staff_edit_and_double_click_and_the_customer_has_one_receipt(client, office):
    id = say(client, "pay 500")["approvals"][0]["id"]
    detail = client.get(f"/approvals/{id}", headers=STAFF).json()
    assert (list(detail["schema"]["properties"]), detail["settleable"]) == (["amount"], False)

    def approve(body):
        return client.post(f"/approvals/{id}/approve", json=body, headers=STAFF).status_code

    assert [approve({"arguments": {"amount": -1}}), approve({"argument": {"amount": 300}})] == [422, 422]
    with ThreadPoolExecutor() as pool:
        assert sorted(pool.map(approve, [{"arguments": {"amount": 300}}] * 2)) == [200, 409]
    assert office.paid == [300]
    thread = client.get("/threads/t", headers=ADA).json()
    assert [receipt["id"] for message in thread["messages"] for receipt in message["receipts"]] == [id]
    assert thread["approvals"] == []
    assert ("approved", "agent-smith") in [
        (entry["event"], entry["by"]) for entry in client.get(f"/approvals/{id}/audit", headers=STAFF).json()
    ]


def test_a_rejection_runs_nothing_and_its_reason_is_told(client, office):
    id = say(client, "pay 500")["approvals"][0]["id"]
    client.post(f"/approvals/{id}/reject", json={"reason": "Too late"}, headers=STAFF)
    assert "Too late" in client.get("/threads/t", headers=ADA).text
    assert office.paid == []


def test_a_stream_ends_with_the_reply_and_a_repeated_key_gets_it_again(client, assistant):
    request = {"json": {"thread_id": "t", "text": "call balance"}, "headers": {**ADA, "Idempotency-Key": "k"}}
    response = client.post("/chat/stream", **request)
    assert response.headers["Content-Type"].startswith("text/event-stream")
    names = [name for name, _ in events(response)]
    assert (names[:2], names[-1]) == (["tool_started", "tool_finished"], "reply")
    assert client.post("/chat", **request).json() == events(response)[-1][1]["reply"]
    assert events(client.post("/chat/stream", **request)) == events(response)[-1:]
    assert len(assistant.conversation("t")) == 2


def test_a_failing_database_is_told_without_its_path(client, assistant, office, database):
    with ThreadPoolExecutor() as pool:
        stream = pool.submit(client.post, "/chat/stream", json={"thread_id": "t", "text": "call slow"}, headers=ADA)
        assert office.entered.acquire(timeout=30)
        assistant.setup.database.execute("DROP TABLE threads")
        office.release.set()
    name, data = events(stream.result())[-1]
    assert (name, data["error"]["code"]) == ("error", "unavailable")
    assert error(client.get("/health")) == (503, "unavailable")
    assert database not in stream.result().text + client.get("/health").text


def test_a_thread_id_is_any_text(client):
    for id in ["a", "a\n", "a/", "/a//b", "a/../b", "a%2Fb", "é ?#&\n😀", "x" * 200]:
        say(client, f"This is {id!r}", thread=id)
        thread = client.get(f"/threads/{quote(id, safe='')}", headers=ADA).json()
        assert (thread["thread_id"], thread["messages"][0]["text"]) == (id, f"This is {id!r}")


def test_claims_become_context_and_their_language_beats_the_hint(client, office):
    english = bearer(token(language="en-GB", plan="gold"))
    say(client, "call whoami", who=english, language="fr")
    say(client, "call whoami", language="fr")
    assert office.contexts == [{"language": "en-GB", "plan": "gold"}, {"language": "fr"}]
    assert [client.get("/me", headers=who).json()["language"] for who in (english, ADA)] == ["en", None]


def test_lists_are_filtered_and_paged(client):
    for thread, who, amount in [("a", ADA, 5), ("b", EVE, 500), ("c", ADA, 600)]:
        say(client, f"pay {amount}", thread, who)

    def listed(path, who=STAFF):
        return "".join(row["thread_id"] for row in client.get(path, headers=who).json())

    assert [listed("/approvals"), listed("/approvals", ADA), listed("/approvals?approver=staff")] == ["abc", "ac", "bc"]
    assert listed("/approvals?newest_first=true&limit=2&offset=1") == "ba"
    assert [listed("/threads"), listed("/threads?user_id=eve"), listed("/threads", EVE)] == ["cba", "b", "b"]


def test_the_model_is_quiet_during_a_hand_off_and_staff_stay_nameless(client, assistant):
    id = say(client, "pay 500")["approvals"][0]["id"]
    client.post(f"/approvals/{id}/approve", headers=STAFF)
    assert client.post("/handoffs/reply", json={"thread_id": "t", "text": "Hello"}, headers=STAFF).status_code == 204
    asked = len(assistant.model.requests)
    assert say(client, "Anyone?")["status"] == "handed_off"
    assert len(assistant.model.requests) == asked
    assert client.post("/handoffs/hand-back", json={"thread_id": "t"}, headers=STAFF).status_code == 204
    assert say(client, "Thanks")["response"] == "Noted."
    for path in ("/threads/t", "/approvals?status=all"):
        assert "agent-smith" in client.get(path, headers=STAFF).text
        assert "agent-smith" not in client.get(path, headers=ADA).text


def test_a_customer_is_not_told_why_the_model_failed(office, database, client_of):
    failure = ModelError("model_unavailable", "Start the server at llm.internal.")
    client = client_of(assistant := office.assistant(database, lambda _: failure))
    reply = say(client, "Hello")
    assert (reply["error"], reply["response"]) == ("model_unavailable", "I cannot answer right now.")
    streamed = client.post("/chat/stream", json={"thread_id": "t", "text": "Bonjour à vous"}, headers=ADA)
    assert "llm.internal" not in streamed.text + client.get("/threads/t", headers=ADA).text
    assert "llm.internal" in assistant.traces(kind="model")[0].cause


def test_a_customer_sees_a_passage_without_its_documents_notes(office, database, client_of):
    class Handbook:
        def search(self, query, **_):
            return [Source(id="1", source="a.md", content="Open daily.", metadata={"title": "Hours", "owner": "Bo"})]

    client = client_of(office.assistant(database, lambda _: "Daily [1].", knowledge=Handbook()))
    assert say(client, "When are you open?")["sources"][0]["metadata"] == {"title": "Hours"}
    assert "owner" not in client.get("/threads/t", headers=ADA).text
    assert "owner" in client.get("/threads/t", headers=STAFF).text


@pytest.mark.parametrize("in_doubt", [False, True])
def test_a_customer_does_not_see_what_a_workflow_tells_its_steps(office, database, client_of, in_doubt):
    @tool(describe=lambda *_: "Tell the team")
    def notify(text: str) -> str:
        """Tell the team."""
        if in_doubt:
            raise ConnectionError
        return "sent"

    class Nothing(BaseModel):
        pass

    office.tools.append(Workflow("flag", "Flag it.", Nothing, [Step("tell", notify, lambda *_: {"text": "risky"})]))
    client = client_of(office.assistant(database))
    streamed = client.post("/chat/stream", json={"thread_id": "t", "text": "call flag"}, headers=ADA)
    assert "risky" not in streamed.text + client.get("/approvals?status=all", headers=ADA).text
    [step] = [row for row in client.get("/approvals?status=all", headers=STAFF).json() if "risky" in str(row)]
    for event in (
        Event(type="tool_started", thread_id="t", arguments=step["arguments"]),
        Event(type="action_unknown", thread_id="t", approval=step),  # as after a crash, if the workflow was removed
    ):
        assert "risky" not in seen_by(Identity("ada"), event).model_dump_json()


def test_an_unknown_action_is_counted_and_settled_once(client):
    say(client, "call doubtful")
    say(client, "pay 500", thread="other")
    client.post("/handoffs/reply", json={"thread_id": "other", "text": "Hello"}, headers=STAFF)
    assert client.get("/stats", headers=STAFF).json()["counts"] == {"pending": 1, "unknown": 1, "handed_off": 1}
    path = f"/approvals/{client.get('/approvals?status=unknown', headers=STAFF).json()[0]['id']}"
    assert client.get(path, headers=STAFF).json()["settleable"]
    settled = [client.post(f"{path}/settle", json={"succeeded": True}, headers=STAFF).status_code for _ in range(2)]
    assert settled == [200, 409]
    assert client.get("/stats", headers=STAFF).json()["counts"]["unknown"] == 0


def test_stats_give_percentiles_by_tool_and_by_hour(client, assistant):
    hour, thread = (time.time() // 3600 - 2) * 3600, Thread(assistant.name, "t", "ada")
    for n in range(1, 21):
        record_outcome(
            assistant.setup.database,
            thread,
            Outcome("tool", "pay", "success" if n > 3 else "error", {}, hour + 3500, n),
        )
    record_outcome(assistant.setup.database, thread, Outcome("tool", "balance", "success", {}, hour - 86_400, 700))
    stats = client.get("/stats", headers=STAFF).json()
    percentiles = {name: (row["p50_duration_ms"], row["p95_duration_ms"]) for name, row in stats["tools"].items()}
    assert percentiles == {"pay": (10, 19), "balance": (700, 700)}
    assert len(stats["hours"]) == 24
    at = time.strftime("%Y-%m-%dT%H:00:00Z", time.gmtime(hour))
    assert [row for row in stats["hours"] if row["calls"]] == [
        {"at": at, "calls": 20, "failures": 3, "p50_duration_ms": 10, "p95_duration_ms": 19, "tokens": ANY}
    ]


def test_metrics_have_no_label_that_a_caller_chose(client):
    say(client, "call balance")
    for n in range(3):
        client.get(f"/threads/chosen-{n}", headers=ADA)
        client.get(f"/chosen-{n}", headers=ADA)
        client.get(f"/static/chosen-{n}")
    client.request("PURGE", "/me", headers=ADA)
    text = client.get("/metrics", headers=STAFF).text
    assert "chosen" not in text
    assert "PURGE" not in text
    samples = [sample[:3] for family in text_string_to_metric_families(text) for sample in family.samples]
    labels = {"method": "GET", "route": "/threads/{thread_id}", "status": "404"}
    assert ("deskhand_http_requests_total", labels, 3) in samples
    assert ("deskhand_tool_calls", {"tool": "balance"}, 1) in samples


def test_a_known_time_zone_reaches_tools_unless_the_token_has_one(client, office):
    say(client, "call whoami", timezone="Asia/Tokyo")
    say(client, "call whoami", thread="u", timezone="../nowhere")
    say(client, "call whoami", who=bearer(token("ada", timezone="Europe/Paris")), timezone="Asia/Tokyo")
    assert [context.get("timezone") for context in office.contexts] == ["Asia/Tokyo", None, "Europe/Paris"]


def test_tokens_are_summed_for_prometheus_and_by_the_hour(office, database, client_of):
    usage = {"input_tokens": 100, "output_tokens": 7, "total_tokens": 107, "input_token_details": {"cache_read": 60}}
    with office.assistant(database, model=lambda _: AIMessage("Hello.", usage_metadata=usage)) as assistant:
        client = client_of(assistant)
        say(client, "Hello")
        say(client, "Hello again")
        stats, text = client.get("/stats", headers=STAFF).json(), client.get("/metrics", headers=STAFF).text
    for kind, count in {"input": 200, "cached": 120, "output": 14}.items():
        by_hour = [hour["tokens"][f"{kind}_tokens"] for hour in stats["hours"]]
        assert stats["tokens"][f"{kind}_tokens"] == sum(by_hour) == count
        assert f'deskhand_model_tokens{{kind="{kind}"}} {count}.0' in text
