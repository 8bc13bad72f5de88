"""A LangChain vector store or retriever in place of our index."""

from collections.abc import Mapping
from itertools import compress
from typing import Any

from langchain_core.documents import Document as LoadedDocument
from langchain_core.retrievers import RetrieverLike
from langchain_core.runnables import Runnable
from langchain_core.vectorstores import VectorStore

from deskhand.knowledge.documents import passage_id, printable
from deskhand.knowledge.filters import READER, Facets
from deskhand.knowledge.loaded import flat_metadata, place_of, source_of
from deskhand.knowledge.searchable import MAX_TOP_K, Searchable, check_search
from deskhand.knowledge.split import ROW_SIZE, Passage
from deskhand.state.errors import InputError, KnowledgeError
from deskhand.state.replies import Source

# How many results a filtered search asks a store for, in turn, until enough of them pass.
_DEPTHS = (MAX_TOP_K, 1000)


def as_searchable(knowledge: Searchable | VectorStore | RetrieverLike) -> Searchable:
    # First, because a VectorStore has a `search` of its own, with other arguments.
    if isinstance(knowledge, VectorStore | Runnable):
        return Outside(knowledge)
    if not callable(getattr(knowledge, "search", None)):
        raise InputError(
            f"knowledge is a {type(knowledge).__name__}: give Knowledge(path), a LangChain VectorStore or a retriever."
        )
    return knowledge


class Outside:
    """Filters are applied here, to what comes back: each store has its own dialect, and some ignore what they
    do not know. `relevant_only` is left to the store, since its scores mean nothing to us."""

    def __init__(self, store: VectorStore | RetrieverLike) -> None:
        self._store = store

    def search(
        self,
        query: str,
        top_k: int = 5,
        filters: Mapping[str, object] | None = None,
        relevant_only: bool = False,
    ) -> list[Source]:
        check_search(query, top_k)
        if not query.strip():
            return []
        # Most documents are for everyone, so a reader alone is no reason to ask for more at first.
        for depth in _DEPTHS if set(filters or ()) - {READER} else (top_k, *_DEPTHS) if filters else (top_k,):
            fetched = self._fetch(query, depth)
            sources = [_source(document) for document in fetched if document.page_content.strip()]
            allowed = Facets([source.metadata for source in sources]).matching(filters or {})
            found = {source.id: source for source in compress(sources, allowed)}
            if len(found) >= top_k or len(fetched) < depth or not isinstance(self._store, VectorStore):
                break
        best = enumerate(list(found.values())[:top_k], 1)
        return [source.model_copy(update={"relevance_score": round(1 / rank, 4)}) for rank, source in best]

    def _fetch(self, query: str, depth: int) -> list[LoadedDocument]:
        store, name = self._store, type(self._store).__name__
        try:
            found: Any = (
                store.similarity_search(query, k=depth) if isinstance(store, VectorStore) else store.invoke(query)
            )
        except Exception as error:
            # The store's own text may hold a key or a document, so it stays in the cause.
            raise KnowledgeError(
                f"The search in {name} failed ({type(error).__name__}): check its settings and try again."
            ) from error
        if not isinstance(found, list | tuple) or not all(isinstance(each, LoadedDocument) for each in found):
            raise KnowledgeError(f"{name} did not return LangChain Documents: give a VectorStore or a retriever.")
        return list(found)


def _source(document: LoadedDocument) -> Source:
    source = source_of(document) or document.id or "untitled"
    section, page = place_of(document)
    # A store may hold whole manuals, which would crowd out the conversation.
    content = printable(document.page_content[:ROW_SIZE])
    return Source(
        id=passage_id(source, Passage(content, section, page)),
        source=source,
        section=section,
        page=page,
        content=content,
        metadata=flat_metadata(document.metadata),
    )
