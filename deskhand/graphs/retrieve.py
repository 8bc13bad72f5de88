"""`retrieve`: take in the new message, and find passages for it."""

from collections.abc import Iterator, Sequence
from itertools import dropwhile, takewhile
from typing import Any

from langchain_core.messages import BaseMessage, RemoveMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Command

from deskhand.checkpoints.threads import record_request, save_thread
from deskhand.checkpoints.transcript import in_reading_order
from deskhand.graphs import decisions
from deskhand.graphs.follow_up import with_its_question
from deskhand.graphs.human_approval import take_decisions
from deskhand.graphs.run import Run
from deskhand.state.errors import KnowledgeError
from deskhand.state.graph import State, Turn
from deskhand.state.language import detect_language, yes_or_no
from deskhand.state.limits import checked_message

PASSAGES = 4


def retrieve(state: State, run: Run) -> Command[str]:
    unseen = takewhile(
        lambda message: not run.transcript.has_received(str(message.id)), latest_from_user(state["messages"])
    )
    for age, message in reversed(list(enumerate(unseen))):
        # A yes or no that a crash left in a checkpoint was not typed for what is open now.
        if age < run.new_messages or yes_or_no(message.text) is None:
            _receive(run, checked_message(message.text), message.id)
    run.mark_busy()
    if run.late_resume is not None:
        take_decisions(run, run.late_resume, shown=[])
    decisions.expire_overdue(run)

    update: dict[str, Any] = {
        "user_id": run.thread.user_id,
        "turn": _turn(state.get("turn"), run),
        "reply": None,
    }
    if run.own_checkpoints:  # a host's chat page shows its state's messages, so those are never trimmed
        recent = [entry.message for entry in in_reading_order(run.transcript.entries)]
        update["messages"] = [RemoveMessage(REMOVE_ALL_MESSAGES), *recent]
    return Command(update=update)


def latest_from_user(messages: Sequence[BaseMessage]) -> Iterator[BaseMessage]:
    """The user's last messages in a row, newest first. A host's own node may have spoken after them."""
    from_the_last = dropwhile(lambda message: message.type != "human", reversed(messages))
    return takewhile(lambda message: message.type == "human", from_the_last)


def _receive(run: Run, text: str, message_id: str | None) -> None:
    """A bare yes or no decides the one approval that the customer was asked for. Anything else withdraws it."""
    thread = run.thread
    if run.new_context is not None:
        thread.context = run.new_context
    stated = str(thread.context.get("language") or "").lower()[:2]
    thread.language = "fr" if stated == "fr" else "en" if stated == "en" else detect_language(text, thread.language)
    asked = [action for action in run.pending() if action.approver == "customer"]
    # Once a person has written, a "yes" may be the answer to their question.
    answer = yes_or_no(text) if len(asked) == 1 and not run.transcript.this_turn("staff") else None
    with run.session.transaction(durable=bool(asked)):
        thread.busy = True
        save_thread(run.session, thread)
        run.transcript.append("user" if answer is None else "decision", {"content": text}, message_id=message_id)
        if run.request_key:
            record_request(run.session, thread.key, run.request_key, run.transcript.turn)
        for action in asked:
            decisions.answer_by_message(run, action, answer)


def _turn(known: Turn | None, run: Run) -> Turn:
    number = run.transcript.turn
    if known and known["number"] == number:
        return {"number": number, "passages": known["passages"], "searched": known.get("searched", [])}
    if run.thread.handed_off or not run.transcript.awaits_answer():
        return {"number": number, "passages": []}
    text = run.transcript.this_turn("user")[0].fields["content"]
    try:
        in_context = with_its_question(text, run.transcript.entries)
        found = (run.ctx.search(in_context, PASSAGES) if in_context else []) or run.ctx.search(text, PASSAGES)
    except KnowledgeError as error:
        return {
            "number": number,
            "passages": [],
            "error": {"code": "knowledge_unavailable", "text": str(error)},
        }
    return {"number": number, "passages": [source.model_dump(mode="json") for source in found]}
