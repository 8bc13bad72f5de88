"""The model's part of a reply, held against what it was given."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from deskhand.graphs.citations import cite
from deskhand.graphs.figures import unsupported
from deskhand.graphs.lease import Lease
from deskhand.graphs.messages import draft, mark_of
from deskhand.graphs.prompt import WINDOW_MESSAGES, instructions
from deskhand.state.graph import State
from deskhand.state.language import is_question
from deskhand.state.replies import Source
from deskhand.state.text import say
from deskhand.tools.search import search_knowledge_base


@dataclass(frozen=True)
class Answer:
    text: str = ""
    sources: list[Source] = field(default_factory=list)
    unsupported: list[str] = field(default_factory=list)


def model_answer(state: State, lease: Lease, waiting: bool) -> Answer:
    rounds = lease.transcript.this_turn("calls")
    if waiting:  # what the model wrote beside its calls, once
        is_told = not rounds or any(entry.kind in ("ask", "aside") for entry in lease.transcript.after(rounds[-1].seq))
        text = "" if is_told else rounds[-1].text_for_model
    else:
        text = str(proposed.text) if (proposed := draft(state)) and not proposed.tool_calls else ""
    if not text:
        return Answer()
    retrieved = [Source.model_validate(passage) for passage in state.get("passages", ())]
    found = [source for source in map(lease.services.passage, state.get("searched", ())) if source]
    text, sources = cite(text, retrieved, found)
    if not (text := text.strip()):
        return Answer()
    if not sources and not waiting:
        # With no marks, show all that the model had to go on, unless it answered from other tools.
        from_documents = all(call.name == search_knowledge_base.name for entry in rounds for call in entry.calls)
        had = [*retrieved, *found] if from_documents else [source for source in found if source not in retrieved]
        sources = list({source.id: source for source in had}.values())

    figures = unsupported(text, _evidence(state, lease, [*retrieved, *found]))
    if not (figures and lease.setup.replace_unsupported):
        return Answer(text, sources, figures)
    if not sources:
        return Answer("" if waiting else say("unsure", lease.language), [], figures)
    quote = say("quoted", lease.language, source=sources[0].source, passage=sources[0].content)
    return Answer(quote, sources[:1], figures)


def lacked_documents(state: State, lease: Lease) -> bool:
    """The customer asked something, no passage bore on it, and no other tool answered it."""
    if lease.setup.knowledge is None or not draft(state) or state.get("passages") or state.get("searched"):
        return False
    called = {call.name for entry in lease.transcript.this_turn("calls") for call in entry.calls}
    if called:
        return called == {search_knowledge_base.name}
    return is_question(lease.transcript.this_turn("user")[0].fields["content"])


def _evidence(state: State, lease: Lease, passages: list[Source]) -> Iterator[str]:
    for passage in passages:
        yield f"{passage.source}\n{passage.section or ''}\n{passage.page or ''}\n{passage.content}"
    just_recorded = [entry.message for entry in lease.transcript.after(state["position"]["seq"])]
    for age, message in enumerate(reversed([*state["messages"], *just_recorded])):
        kind = mark_of(message, lease.transcript.thread).get("kind")
        if message.type == "system" or (message.type != "ai" and age < 2 * WINDOW_MESSAGES):
            yield message.text.replace("\\n", " ")
        # An earlier answer that passed stands in for its passages, which the state no longer has.
        elif kind in ("answer", "note", "staff") and age < 2 * WINDOW_MESSAGES:
            yield "" if "unsupported" in message.response_metadata else message.text
    yield instructions(lease)
    for tool in lease.setup.tools.values():
        yield tool.description
