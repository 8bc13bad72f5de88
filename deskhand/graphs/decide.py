"""`decide`: the only node that calls the model."""

import uuid
from typing import Literal

from langchain_core.messages import AIMessage
from langgraph.config import get_config
from langgraph.types import Command

from deskhand.checkpoints.traces import traced
from deskhand.graphs.run import Run
from deskhand.graphs.window import request
from deskhand.state.errors import ModelError
from deskhand.state.graph import State, Turn
from deskhand.state.replies import Source
from deskhand.tools import pacing


def decide(state: State, run: Run) -> Command[Literal["act", "respond"]]:
    transcript, turn = run.transcript, current_turn(state, run)
    if transcript.open_calls() or any(action.status in ("approved", "running") for action in run.untold()):
        return Command(goto="act")
    if run.thread.handed_off or "error" in turn or not transcript.awaits_answer():
        return Command(goto="respond")

    try:
        message = _ask(run, turn)
    except ModelError as error:
        return Command(goto="respond", update={"turn": {**turn, "error": {"code": error.code, "text": str(error)}}})
    # A chat page knows streamed tokens by the model's id, so that is kept unless it repeats.
    taken = {entry.message_id for entry in transcript.entries} | {known.id for known in state["messages"]}
    message_id = message.id if message.id and message.id not in taken else uuid.uuid4().hex
    if not message.tool_calls:
        return Command(
            goto="respond", update={"turn": {**turn, "draft": {"id": message_id, "text": str(message.text)}}}
        )
    if len(transcript.this_turn("calls")) >= run.desk.max_iterations:
        return Command(
            goto="respond", update={"turn": {**turn, "error": {"code": "max_iterations_reached", "text": ""}}}
        )
    fields = message.model_dump(include={"content", "tool_calls", "additional_kwargs", "response_metadata"})
    transcript.append("calls", {k: v for k, v in fields.items() if v or k == "content"}, message_id=message_id)
    return Command(goto="act")


def current_turn(state: State, run: Run) -> Turn:
    """The state's turn, unless the checkpoint is older than the thread."""
    turn = state.get("turn")
    return turn if turn and turn["number"] == run.transcript.turn else {"number": run.transcript.turn, "passages": []}


def _ask(run: Run, turn: Turn) -> AIMessage:
    messages = request(run, [Source.model_validate(passage) for passage in turn["passages"]])
    with traced(run.session, run.thread, "model", run.desk.model.model_name, run.desk.model.provider) as outcome:
        try:
            with pacing.waiting():
                message = run.desk.model.ask(messages, get_config())
        except ModelError as error:
            failed, outcome.detail = error, {"error": error.code}
        else:
            usage = message.usage_metadata
            outcome.status = "success"
            outcome.detail = {key: usage[key] for key in ("input_tokens", "output_tokens")} if usage else {}
            return message
    raise failed
