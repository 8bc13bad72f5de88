"""The state's messages: which are ours, which are a host's, and how the transcript's entries join them.

Each of ours carries a mark in `response_metadata`, under its thread's key. A host's state keeps only `messages`
from one run to the next, so the marks are what tell a later run how far that state got.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import dropwhile, takewhile
from typing import Any, TypeVar

from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, RemoveMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES, add_messages

from deskhand.checkpoints.transcript import Entry
from deskhand.state.graph import State
from deskhand.state.privacy import without_cause

M = TypeVar("M", bound=BaseMessage)

_MARKS = "deskhand"
# Kinds of mark beside the transcript's own.
DRAFT = "draft"  # the model's latest message, until `act` or `respond` records it
ADDED = "added"  # by a middleware


def marks(message: BaseMessage) -> Mapping[str, Mapping[str, Any]]:
    found: Mapping[str, Mapping[str, Any]] = message.response_metadata.get(_MARKS, {})
    return found


def mark_of(message: BaseMessage, thread: str) -> Mapping[str, Any]:
    return marks(message).get(thread, {})


def marked(message: M, thread: str, **mark: Any) -> M:
    metadata = {**message.response_metadata, _MARKS: {**marks(message), thread: mark}}
    return message.model_copy(update={"response_metadata": metadata})


def from_entry(entry: Entry, thread: str, rehearsal: bool, known: AnyMessage | None = None) -> AnyMessage:
    """An entry as the state holds it. A customer's message that is `known` there stays as it was sent."""
    message = known if known and known.type == "human" and known.text == entry.text_for_model else entry.message
    if message is not known:
        text = entry.text_for_model
        content = without_cause(text) if entry.kind == "answer" else entry.rewritten or message.content
        metadata = {name: value for name, value in message.response_metadata.items() if name != "by"}
        message = message.model_copy(update={"content": content, "response_metadata": metadata})
    mark = {"kind": entry.kind, "turn": entry.turn, "seq": entry.seq, **({"rehearsal": True} if rehearsal else {})}
    return marked(message, thread, **mark)


def unrecorded(state: State) -> list[AnyMessage]:
    """What the model, a middleware or an edit at a breakpoint has put after the last recorded message."""
    thread, from_host = state["position"]["thread"] if "position" in state else "", state.get("from_host", ())
    tail = takewhile(lambda message: "seq" not in mark_of(message, thread), reversed(state["messages"]))
    return [message for message in tail if message.id not in from_host][::-1] if thread else []


def draft(state: State) -> AIMessage | None:
    """The assistant's next message: calls for `act`, or an answer for `respond`."""
    return next((message for message in reversed(unrecorded(state)) if isinstance(message, AIMessage)), None)


def latest_from_user(messages: Sequence[M]) -> list[M]:
    """The user's last messages in a row. A host's own node may have spoken after them."""
    from_the_last = dropwhile(lambda message: message.type != "human", reversed(messages))
    return [*takewhile(lambda message: message.type == "human", from_the_last)][::-1]


def joined(messages: Sequence[AnyMessage], entries: Iterable[Entry], thread: str, rehearsal: bool) -> list[AnyMessage]:
    """`messages` with these entries in their places: in order, and each result directly after its call."""
    result = list(messages)
    entries = [entry for entry in entries if entry.kind not in ("aside", "refused")]
    known = {message.id: index for index, message in enumerate(result)} if entries else {}
    for entry in entries:
        if (index := known.get(entry.message_id)) is not None:
            result[index] = from_entry(entry, thread, rehearsal, result[index])
    for entry in entries:
        if entry.message_id not in known:
            result.insert(_place(result, entry, thread), from_entry(entry, thread, rehearsal))
    return result


def _place(messages: list[AnyMessage], entry: Entry, thread: str) -> int:
    of_calls = int(entry.call.partition(".")[0]) if entry.call else None
    place = len(messages)
    for index in reversed(range(len(messages))):
        mark = mark_of(messages[index], thread)
        if of_calls is not None:
            if (mark.get("kind"), mark.get("seq")) == ("calls", of_calls):
                return index + 1 + len([*takewhile(lambda later: later.type == "tool", messages[index + 1 :])])
        elif mark.get("seq", math.inf) < entry.seq and mark["kind"] != "result":
            break
        elif mark.get("kind") != "result" and ("seq" in mark or (not mark and messages[index].type == "human")):
            place = index  # a later entry, or the customer's message that is about to be one
    else:
        # Nothing earlier of ours is here, so all that a host gave comes first, but for the message being answered.
        later = [index for index, message in enumerate(messages) if "seq" in mark_of(message, thread)]
        if of_calls is None and not later and (asked := latest_from_user(messages)):
            return messages.index(asked[0])
        return later[0] if later and of_calls is None else len(messages)
    return place


def applied(messages: list[AnyMessage], update: Any) -> list[AnyMessage]:
    result: Any = add_messages(messages, update) if update else messages  # type: ignore[arg-type]
    return result  # type: ignore[no-any-return]


def changes(before: Sequence[AnyMessage], after: Sequence[AnyMessage]) -> list[BaseMessage]:
    """The shortest update with which `add_messages` makes `after` of `before`."""
    old, kept = {message.id: message for message in before}, {message.id for message in after}
    staying = [message.id for message in before if message.id in kept]
    if staying != [message.id for message in after[: len(staying)]]:
        return [RemoveMessage(REMOVE_ALL_MESSAGES), *after]
    gone = [RemoveMessage(str(message.id)) for message in before if message.id not in kept]
    return [*gone, *(m for m in after if (was := old.get(m.id)) is not m and was != m)]


def for_host(given: Sequence[AnyMessage], output: list[AnyMessage], thread: str) -> list[BaseMessage]:
    """Our messages as an update to a parent's, which only appends unless it is told more."""
    kept = {message.id for message in output}
    gone = [message for message in given if message.id not in kept]
    update = changes(given, output)
    # The whole list may be replaced only if the parent gave us all of it, and a middleware took nothing out.
    if update and update[0].id == REMOVE_ALL_MESSAGES:
        first = next((message.id for message in output if mark_of(message, thread).get("seq") == 1), None)
        if any(message.id == first for message in given) and not any(_is_lasting(m, thread) for m in gone):
            return update
    return [*(RemoveMessage(str(message.id)) for message in gone if not _is_lasting(message, thread)), *output]


def _is_lasting(message: AnyMessage, thread: str) -> bool:
    return not mark_of(message, thread).get("rehearsal")
