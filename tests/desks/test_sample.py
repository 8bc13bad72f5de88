import shutil

import pytest

from deskhand import Assistant, Knowledge, ScriptedModel
from deskhand.desks.sample import SampleDesk, ingest_target
from deskhand.desks.support import SupportSettings, support_desk
from deskhand.desks.support.desk import HELP_CENTRE
from deskhand.desks.support.settings import SAMPLE_REFUND_LIMIT
from deskhand.models.offline import OfflineModel
from deskhand.state.errors import InputError


def test_a_sample_desk_is_offline_only_while_no_model_is_named(monkeypatch):
    with support_desk() as desk:
        assert isinstance(desk.model, OfflineModel)
        assert desk.default_user == "customer-1"
    monkeypatch.setenv("OPENAI_API_KEY", "not-a-key")
    with support_desk() as desk:
        assert desk.model.model_name == "gpt-5.6-terra"


def test_the_bundled_pages_wait_for_the_first_search(home):
    with support_desk() as desk:
        desk.compile()
        desk.approvals()
        assert not (home / "sample-index").exists()
        assert desk.knowledge.search("How long is the warranty?")[0].source == "en/warranty.md"


def test_an_ingest_replaces_the_bundled_pages_even_for_a_running_desk(tmp_path):
    (tmp_path / "ours.md").write_text("Our warranty lasts nine years.")
    with support_desk() as running, support_desk() as other:
        assert len(running.knowledge.search("warranty")) == 5
        assert ingest_target(other).sources() == []
        ingest_target(other).ingest(tmp_path / "ours.md")
        assert [source.source for source in running.knowledge.search("warranty")] == ["ours.md"]


def test_another_install_replaces_the_pages_rather_than_adding_to_them(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    first.mkdir()
    for name in ("kept.md", "dropped.md"):
        (first / name).write_text(f"This is {name}")
    shutil.copytree(first, second, ignore=shutil.ignore_patterns("dropped.md"))
    for pages, expected in [(first, ["dropped.md", "kept.md"]), (second, ["kept.md"])]:
        with SampleDesk(name="demo", pages=pages) as desk:
            assert [document.source for document in desk.knowledge.sources()] == expected


def test_any_other_desk_ingests_into_its_own_index_or_says_it_has_none(tmp_path):
    knowledge = Knowledge(tmp_path / "index")
    with Assistant(model=ScriptedModel([]), knowledge=knowledge) as desk:
        assert ingest_target(desk) is knowledge
    with Assistant(model=ScriptedModel([])) as desk, pytest.raises(InputError, match="has no index"):
        ingest_target(desk)


def test_every_help_page_has_its_front_matter():
    with support_desk() as desk:
        documents = desk.knowledge.sources()
    assert sorted(document.metadata["language"] for document in documents) == ["en"] * 10 + ["fr"] * 10
    assert all({"category", "date"} <= document.metadata.keys() for document in documents)


@pytest.mark.parametrize(
    ("page", "limit", "days"),
    [("en/refund-policy.md", "€{}", "{} days"), ("fr/politique-de-remboursement.md", "{} €", "{} jours")],
)
def test_the_refund_policy_states_the_default_settings(page, limit, days):
    text = (HELP_CENTRE / page).read_text(encoding="utf-8")
    assert limit.format(SAMPLE_REFUND_LIMIT) in text
    assert days.format(SupportSettings().refund_days) in text
