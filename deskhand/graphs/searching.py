"""The search that every turn starts with."""

import logging
import re
from collections.abc import Sequence

from langchain_core.messages import AnyMessage

from deskhand.checkpoints.traces import traced
from deskhand.graphs.lease import Lease
from deskhand.graphs.messages import mark_of
from deskhand.state.errors import KnowledgeError
from deskhand.state.graph import Update
from deskhand.state.language import yes_or_no
from deskhand.state.privacy import as_state
from deskhand.tools.search import search_knowledge_base

logger = logging.getLogger("deskhand")

PASSAGES = 4

_LONGEST_FOLLOW_UP_WORDS = 10
_OWN_QUESTION = r"who|what|where|when|why|how|which|qui|que|qu|quel(?:le)?s?|où|quand|pourquoi|comment|combien"
_ELLIPSIS = re.compile(
    rf"^\W*(?:(?:ok|thanks|merci)\W+)?(?:(?:and |et )?(?:what about|how about|what if|qu.en est.il)"
    rf"|(?:and|but|also|even|same|et|mais|m[êe]me|pareil|idem)\b(?!\W+(?:{_OWN_QUESTION})\b))",
    re.IGNORECASE,
)
_POINTS_BACK = re.compile(r"\b(?:it|that|they|them|those|[çc]a|cela|ceux|celles?|celui)\b", re.IGNORECASE)


def find_passages(lease: Lease, messages: list[AnyMessage]) -> Update:
    """From the messages as middleware left them."""
    thread, question = lease.transcript.thread, lease.transcript.this_turn("user")[0]
    earlier = [
        m.text for m in messages if m.type == "human" and m.id != question.message_id and _is_question(m, thread)
    ]
    if not (text := question.text_for_model).strip():  # attachments alone
        return {}
    try:
        in_context = _with_its_question(text, earlier[-3:])
        found = (lease.ctx.search(in_context, PASSAGES) if in_context else []) or lease.ctx.search(text, PASSAGES)
    except KnowledgeError as error:
        logger.warning("The documents could not be searched: %s", error)
        with traced(lease.session, lease.thread, "tool", search_knowledge_base.name) as outcome:
            outcome.detail = {"error": "knowledge_unavailable", "cause": str(error)}
        return {"error": "knowledge_unavailable"}
    lease.services.keep(lease.session, found)
    return {"passages": [as_state(source) for source in found]}


def _is_question(message: AnyMessage, thread: str) -> bool:
    kind = mark_of(message, thread).get("kind")
    return kind == "user" or (kind is None and yes_or_no(message.text) is None)


def _with_its_question(text: str, earlier: Sequence[str]) -> str | None:
    """A follow-up such as "and for sale items?" is searched together with the question that it leans on."""
    if not (earlier and _is_follow_up(text)):
        return None
    question = next((said for said in reversed(earlier) if not _is_follow_up(said)), earlier[-1])
    # Said twice, the new words outweigh the old question, whose own page would otherwise come first.
    return f"{text} {question[:500]} {text}"


def _is_follow_up(text: str) -> bool:
    short = len(text) < 200 and len(text.split()) <= _LONGEST_FOLLOW_UP_WORDS
    return short and bool(_ELLIPSIS.search(text) or ("?" in text and _POINTS_BACK.search(text)))
