import base64
from concurrent.futures import ThreadPoolExecutor

from deskhand.state.attachments import MAX_ATTACHMENT_BYTES
from tests.server.served import ADA, EVE, STAFF, error, say, until

PAGE = b"GIF89a<html><script>alert(1)</script>"


def upload(data, name="photo.html"):
    return {"name": name, "base64": base64.b64encode(data).decode()}


def largest():
    return [upload(b"%PDF-" + bytes([n]) * (MAX_ATTACHMENT_BYTES - 5)) for n in range(4)]


def post(client, attachments, who=ADA, thread="t", text=""):
    return client.post("/chat", json={"thread_id": thread, "text": text, "attachments": attachments}, headers=who)


def test_only_the_threads_user_and_staff_get_an_attachment_and_never_as_a_page(client):
    say(client, "", attachments=[upload(PAGE)])
    say(client, "Hello", thread="eves", who=EVE)
    (about,) = client.get("/threads/t", headers=ADA).json()["messages"][0]["attachments"]

    def get(who, thread="t"):
        return client.get(f"/attachments/{about['id']}", params={"thread_id": thread}, headers=who)

    assert get(ADA).content == get(STAFF).content == PAGE
    headers = get(ADA).headers
    assert (headers["Content-Type"], headers["Content-Disposition"]) == ("application/octet-stream", "attachment")
    assert headers["X-Content-Type-Options"] == "nosniff"
    assert "sandbox" in headers["Content-Security-Policy"]
    assert error(get(EVE)) == error(get(EVE, "eves")) == error(get(STAFF, "none")) == (404, "not_found")
    assert error(get({})) == (401, "unauthenticated")


def test_what_is_past_the_limits_is_refused_with_its_cause(client, assistant):
    refusals = {
        "at most 4": [upload(PAGE)] * 5,
        "larger than 5 MB": [upload(PAGE + bytes(MAX_ATTACHMENT_BYTES))],
        "no PDF": [upload(b"<svg/>")],
        "Base64": [{"base64": "a"}],
    }
    for cause, attachments in refusals.items():
        response = post(client, attachments)
        assert (response.status_code, cause in response.text) == (422, True), response.text
    assert error(post(client, [{}] * 200_000)) == (413, "too_large")
    assert assistant.threads() == []


def test_the_largest_message_fits_and_fills_its_senders_share_until_its_turn_ends(client, office):
    with ThreadPoolExecutor() as pool:
        first = pool.submit(post, client, largest(), text="call slow")
        assert office.entered.acquire(timeout=30)
        more = [upload(PAGE + bytes(600_000))]
        assert error(post(client, more, thread="u")) == (429, "rate_limited")
        assert post(client, more, who=EVE, thread="eves").is_success
        say(client, "Hello", thread="u")
        office.release.set()
        assert first.result().is_success
    until(lambda: post(client, more, thread="u").is_success)
