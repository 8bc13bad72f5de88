import pytest
from langchain_core.documents import Document
from langchain_core.vectorstores import InMemoryVectorStore

from deskhand import Assistant, Knowledge, KnowledgeError, ScriptedModel, Source, search_knowledge_base
from deskhand.desks.support import support_desk
from deskhand.knowledge import small_embeddings

QUESTION = "What is the goodwill discount code?"
AUDIENCES = {**{f"STAFF{n}": ["Staff", "managers"] for n in range(6)}, "BOARD": "board, owners", "OPEN": "Customers"}
PAGES = [
    Document(f"The goodwill discount code is {code}.", metadata={"source": code, "audience": audience})
    for code, audience in AUDIENCES.items()
]


class Own:
    def search(self, query, top_k=5, filters=None, relevant_only=False):
        assert not filters
        found = [
            Source(id=f"p{n}", source="own", content=p.page_content, metadata=p.metadata) for n, p in enumerate(PAGES)
        ]
        return found[:top_k]


@pytest.mark.parametrize("kind", ["index", "store", "retriever", "own"])
def test_a_page_reaches_only_its_audience(tmp_path, kind):
    store, index = InMemoryVectorStore.from_documents(PAGES, small_embeddings()), Knowledge(tmp_path / "index")
    index.ingest(PAGES)
    knowledge = {"index": index, "store": store, "retriever": store.as_retriever(search_kwargs={"k": 9}), "own": Own()}
    for context, shown in [({"guest": True}, {"OPEN"}), ({"audience": ["Owners"]}, {"OPEN", "BOARD"})]:
        model = ScriptedModel([ScriptedModel.call("search_knowledge_base", query=QUESTION), "Here."])
        with Assistant(model=model, tools=[search_knowledge_base], knowledge=knowledge[kind]) as desk:
            desk.chat(QUESTION, thread_id=str(context), user_id="ann", context=context)
        for read in (str(model.requests[0]), model.requests[1][-1].content):
            assert {code for code in AUDIENCES if f"is {code}" in read} == shown


def test_an_outside_link_and_an_unclear_audience_are_skipped(tmp_path):
    (docs := tmp_path / "docs").mkdir()
    for file in (tmp_path / "pay.md", docs / "open.md", docs / "pay.md"):
        file.write_text("Some text.")
    knowledge = Knowledge(tmp_path / "index")
    knowledge.ingest(docs)
    (docs / "pay.md").unlink()
    (docs / "pay.md").symlink_to("../pay.md")
    (docs / "alias.md").symlink_to("open.md")
    (docs / "nested.md").write_text("---\naudience: {role: staff}\n---\nSome text.")
    assert {file.source for file in knowledge.ingest(docs).skipped} == {"pay.md", "nested.md"}
    assert [document.source for document in knowledge.sources()] == ["alias.md", "open.md"]


@pytest.mark.parametrize("left", [None, "lost.xyz"])
def test_an_emptied_folder_is_refused_and_the_sample_never_returns(tmp_path, left):
    (tmp_path / "refunds.md").write_text("You can ask for a refund within 7 days.")
    with support_desk() as desk:
        desk.knowledge.ingest(tmp_path)
        (tmp_path / "refunds.md").unlink()
        if left:
            (tmp_path / left).touch()
        with pytest.raises(KnowledgeError, match="remove-source"):
            desk.knowledge.ingest(tmp_path)
        assert [found.source for found in desk.knowledge.search("refund")] == ["refunds.md"]
        desk.knowledge.remove(tmp_path)
    with support_desk() as desk:
        assert desk.knowledge.search("refund") == desk.knowledge.sources() == []
