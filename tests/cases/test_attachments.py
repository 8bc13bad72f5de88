"""A photo or a PDF reaches the model and staff, or the customer hears why not."""

import base64

import pytest
from langchain_core.messages import HumanMessage

from deskhand import Assistant, InputError, ModelError, ScriptedModel
from tests.graphs.apps import CONFIG, App
from tests.openai_server import OpenAIServer

WHO = {"thread_id": "t", "user_id": "ann"}
PHOTO, PDF = b"\x89PNG\r\n\x1a\n broken mug", b"%PDF-1.7 receipt"
ENCODED = base64.b64encode(PHOTO).decode()


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_h10_they_reach_the_model_in_later_turns_too_and_staff(database, tmp_path, api):
    (tmp_path / "receipt.pdf").write_bytes(PDF)
    with OpenAIServer(["I see.", "Yes."]) as server, Assistant(model=server.model(api), database=database) as desk:
        desk.chat("", **WHO, attachments=[("mug.png", PHOTO), tmp_path / "receipt.pdf"])
        desk.chat("Is it broken?", **WHO)
        photo, receipt = desk.conversation("t")[0].attachments
        assert [(each.name, desk.attachment("t", each.id)) for each in (photo, receipt)] == [
            ("mug.png", PHOTO),
            ("receipt.pdf", PDF),
        ]
        assert ENCODED not in str(desk.graph.get_state(CONFIG).values)
        desk.forget("ann")
        with pytest.raises(InputError):
            desk.attachment("t", photo.id)
    assert all(
        f"data:image/png;base64,{ENCODED}" in str(body) and "receipt.pdf" in str(body) for body in server.requests
    )


@pytest.mark.parametrize("hosted", [False, True])
@pytest.mark.parametrize(
    "block",
    [
        {"type": "image", "base64": ENCODED, "mime_type": "image/png"},
        {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{ENCODED}"}},
        {"type": "image", "source_type": "base64", "data": ENCODED, "mime_type": "image/png"},
    ],
)
def test_h10_the_graph_takes_langchains_blocks(tmp_path, hosted, block):
    with Assistant(model=ScriptedModel(["I see."]), database=tmp_path / "d.db") as desk:
        state = App(desk, hosted).say(HumanMessage([{"type": "text", "text": "Look"}, block]))
        assert desk.conversation("t")[0].attachments[0].media_type == "image/png"
    assert ENCODED in str(desk.model.requests[0][-1].content)
    assert ENCODED in str(state["messages"][0].content)


@pytest.mark.parametrize("model", ["refusing", "offline"])
def test_h10_a_model_that_cannot_take_one_says_so(tmp_path, model):
    def refusing(messages):
        return ModelError("model_bad_request", "No images.") if ENCODED in str(messages) else "Hello."

    with Assistant(model=ScriptedModel(refusing) if model == "refusing" else model, database=tmp_path / "d.db") as desk:
        first, second = desk.chat("Look", **WHO, attachments=[PHOTO]), desk.chat("Hello", **WHO)
    assert (first.status, "attachment" in first.response, "attachment" in second.response) == ("done", True, False)


@pytest.mark.parametrize(
    ("given", "why"),
    [
        ([PHOTO] * 5, "limit is 4"),
        ([PHOTO + bytes(5_000_000)], "5 MB"),
        ([("a.png", b"<svg/>")], "no PNG"),
        (["a"], "Path"),
    ],
    ids=["many", "large", "kind", "text"],
)
def test_h10_one_past_a_limit_is_refused_and_nothing_is_stored(tmp_path, given, why):
    with Assistant(model=ScriptedModel([]), database=tmp_path / "d.db") as desk:
        with pytest.raises(InputError, match=why):
            desk.chat("Look", **WHO, attachments=given)
        assert desk.threads() == []
