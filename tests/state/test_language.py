import re

import pytest

from deskhand import Assistant, ScriptedModel, ToolContext, tool
from deskhand.state.catalogue import catalogues
from deskhand.state.language import asks_something, detect_language, yes_or_no
from deskhand.state.text import say
from deskhand.state.thread_language import language_after


@pytest.mark.parametrize(
    ("text", "language"), [("Refund 5c5de7c1", "en"), ("Rembourse 4i7be2 svp", "fr"), ("C'est l'autre", "fr")]
)
def test_letters_inside_an_id_are_no_words(text, language):
    assert detect_language(text) == language


@pytest.mark.parametrize(
    ("answer", "texts"),
    [
        (
            True,
            [
                "Yes please",
                "ok, go ahead",
                "That's right.",
                "oui, merci",
                "Sí",
                "si, gracias",
                "Ja, bitte!",
                "ok danke",
            ],
        ),
        (False, ["No", "no thanks", "Non merci.", "no, gracias", "Nein, danke", "absolutely not"]),
        (
            None,
            [
                "",
                "thanks",
                "yes?",
                "is that right",
                "ok are you sure",
                "yes, 40",
                "yes but cheaper",
                "not ok",
                "yes no",
            ],
        ),
        (None, ["si c'est bon", "si es correcto", "ja ja", "I'm good, thanks", "ok 👎", "ist das richtig", "¿vale"]),
    ],
)
def test_only_a_message_that_says_nothing_else_decides(answer, texts):
    assert {text: yes_or_no(text) for text in texts} == dict.fromkeys(texts, answer)


def test_a_question_needs_no_question_mark_and_a_link_is_none():
    assert all(map(asks_something, ["Anything else?", "Please tell me the size.", "¿Algo más?", "需要吗？"]))
    assert not any(map(asks_something, ["It takes 5 days.", "See https://example.com/help?page=2."]))


@pytest.mark.parametrize(
    ("current", "text", "language"),
    [
        ("en", "Hola, quiero un reembolso de mi pedido", "es"),
        ("en", "Wo ist meine Bestellung?", "de"),
        ("en", "Combien de temps dure le congé de paternité ?", "fr"),
        ("fr", "Where is my order?", "en"),
        ("en", "Can you answer in French, please?", "fr"),
        ("fr", "En anglais svp", "en"),
        ("de", "Können Sie auf Italienisch antworten?", "it"),
        ("en", "Is the manual in French?", "en"),
        ("en", "I prefer French roast", "en"),
        ("en", "I don't speak German", "en"),
        ("en", "Jean de la Fontaine", "en"),
        ("en", "12 rue de la paix, 75002 Paris", "en"),
        ("en", "My address is Calle de los Reyes 4, Madrid", "en"),
        ("fr", "J'ai ce message : The payment was declined by your bank and could not be completed", "fr"),
        ("fr", "Error 502: the server is not able to answer your request", "fr"),
        ("fr", 'Il affiche "your session has expired, please sign in"', "fr"),
        ("de", "ok thanks", "de"),
    ],
)
def test_the_language_follows_the_customers_own_words(current, text, language):
    assert language_after(text, current, ["..."], {}) == language


def test_a_language_with_no_catalogue_is_followed_and_gets_english_sentences():
    pytest.importorskip("pycld2")
    texts = [
        "Vorrei un rimborso per il mio ordine",
        "Quero cancelar o meu pedido, por favor",
        "Где мой заказ?",
        "注文はどこですか",
    ]
    assert [language_after(text, "en", [], {}) for text in texts] == ["it", "pt", "ru", "ja"]
    assert say("succeeded", "ja", what="x") == "Done: x."


@tool(approval="customer")
def pay(ctx: ToolContext) -> str:
    """Pay."""
    return ctx.language


def paying_desk(folder):
    model = ScriptedModel(lambda seen: ScriptedModel.call("pay") if seen[-1].text.startswith("Pay") else "Noted.")
    return Assistant(model=model, tools=[pay], database=folder / "desk.db")


def test_an_asked_language_outlasts_the_context_and_later_messages(tmp_path):
    with paying_desk(tmp_path) as desk:
        for text in ("Please reply in Spanish", "Pay for my order, if you can"):
            asked = desk.chat(text, thread_id="t", user_id="u", context={"language": "en-GB"})
        assert say("yes_or_no", "es") in asked.response
        assert desk.chat("sí", thread_id="t", user_id="u").actions_executed[0].result["data"] == "es"


def test_a_users_catalogue_adds_a_language(tmp_path, monkeypatch):
    entries = 'msgid "confirm"\nmsgstr "Conferma: {what}."\n\nmsgctxt "words"\nmsgid "yes"\nmsgstr "sì, va bene"\n'
    (tmp_path / "it.po").write_text(entries, encoding="utf-8")
    monkeypatch.setenv("DESKHAND_CATALOGUES", str(tmp_path))
    with paying_desk(tmp_path) as desk:
        assert "Conferma: " in desk.chat("Pay", thread_id="t", user_id="u", context={"language": "it"}).response
        assert desk.chat("Sì, va bene", thread_id="t", user_id="u").actions_executed[0].result["data"] == "it"


def test_a_sentence_that_lost_its_values_is_refused(tmp_path, monkeypatch):
    (tmp_path / "it.po").write_text('msgid "confirm"\nmsgstr "Conferma."\n')
    monkeypatch.setenv("DESKHAND_CATALOGUES", str(tmp_path))
    with pytest.raises(ValueError, match=r"it\.po: give 'confirm' the same names"):
        say("confirm", "it", what="x")


@pytest.mark.parametrize("language", ["fr", "es", "de"])
def test_each_catalogue_has_every_sentence_with_its_values(language):
    def values(code):
        return {key: set(re.findall(r"{\w+}", text)) for key, text in catalogues()[code].sentences.items()}

    assert values(language) == values("en")
