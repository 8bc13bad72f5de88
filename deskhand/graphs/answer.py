"""The model's part of a reply, held against what it was given."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from deskhand.graphs.citations import cite
from deskhand.graphs.figures import unsupported
from deskhand.graphs.run import Run
from deskhand.state.graph import Turn
from deskhand.state.language import is_question
from deskhand.state.replies import Source
from deskhand.state.text import say
from deskhand.tools.search import search_knowledge_base


@dataclass(frozen=True)
class Answer:
    text: str = ""
    sources: list[Source] = field(default_factory=list)
    unsupported: list[str] = field(default_factory=list)


def model_answer(run: Run, turn: Turn, waiting: bool) -> Answer:
    rounds = run.transcript.this_turn("calls")
    if waiting:  # what the model wrote beside its calls, once
        text = str(rounds[-1].message.text) if rounds[-1] in run.transcript.entries[run.first_new :] else ""
    else:
        text = turn["draft"]["text"] if "draft" in turn else ""
    retrieved = [Source.model_validate(passage) for passage in turn["passages"]]
    found = [*map(Source.model_validate, turn.get("searched", ())), *run.services.found]
    text, sources = cite(text, retrieved, found)
    if not (text := text.strip()):
        return Answer()
    if not sources and not waiting:
        # With no marks, show all that the model had to go on, unless it answered from other tools.
        from_documents = all(call.name == search_knowledge_base.name for entry in rounds for call in entry.calls)
        had = [*retrieved, *found] if from_documents else [source for source in found if source not in retrieved]
        sources = list({source.id: source for source in had}.values())

    figures = unsupported(text, _evidence(run, [*retrieved, *found]))
    if not (figures and run.desk.replace_unsupported):
        return Answer(text, sources, figures)
    if not sources:
        return Answer("" if waiting else say("unsure", run.thread.language), [], figures)
    quote = say("quoted", run.thread.language, source=sources[0].source, passage=sources[0].content)
    return Answer(quote, sources[:1], figures)


def lacked_documents(run: Run, turn: Turn) -> bool:
    """The customer asked something, no passage bore on it, and no other tool answered it."""
    if run.desk.knowledge is None or "draft" not in turn or turn["passages"] or run.services.found:
        return False
    called = {call.name for entry in run.transcript.this_turn("calls") for call in entry.calls}
    if called:
        return called == {search_knowledge_base.name}
    return is_question(run.transcript.this_turn("user")[0].fields["content"])


def _evidence(run: Run, passages: list[Source]) -> Iterator[str]:
    for passage in passages:
        yield f"{passage.source}\n{passage.section or ''}\n{passage.page or ''}\n{passage.content}"
    for entry in reversed(run.transcript.entries):
        if entry.kind == "result":
            yield entry.fields["content"].replace("\\n", " ")
        # An earlier answer that passed stands in for its passages, which are not kept.
        elif entry.kind != "calls" and "unsupported" not in entry.fields.get("response_metadata", ()):
            yield entry.fields["content"]
    yield run.desk.instructions
    for tool in run.desk.tools.values():
        yield tool.description
