"""One call of the model, with its trace. Why it failed goes to the trace and the log, never to the state."""

import logging
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import RunnableConfig
from langgraph.config import get_config

from deskhand import workers
from deskhand.checkpoints.traces import Outcome, record_outcome, timed
from deskhand.graphs.lease import Lease
from deskhand.graphs.messages import DRAFT, marked
from deskhand.models.call import ModelCaller
from deskhand.state.errors import ModelError
from deskhand.state.graph import State, Update
from deskhand.state.text import say

logger = logging.getLogger("deskhand")

ANSWER_TAG = "deskhand:answer"  # tells the tokens of this call from those of a middleware's own


def ask(lease: Lease, model: ModelCaller, messages: list[BaseMessage]) -> AIMessage:
    with _timed(lease, model) as outcome:
        message = _counted(outcome, model.ask(messages, _config()))
    record_outcome(lease.session, lease.thread, outcome)
    return message if outcome.status == "success" else _raise(lease, outcome)


async def aask(lease: Lease, model: ModelCaller, messages: list[BaseMessage]) -> AIMessage:
    with _timed(lease, model) as outcome:
        message = _counted(outcome, await model.aask(messages, _config()))
    await workers.in_thread(lambda: record_outcome(lease.session, lease.thread, outcome))
    return message if outcome.status == "success" else _raise(lease, outcome)


def drafted(state: State, lease: Lease, message: AIMessage) -> Update:
    if message.tool_calls and len(lease.transcript.this_turn("calls")) >= lease.setup.max_iterations:
        return {"error": "max_iterations_reached"}
    # A chat page knows streamed tokens by the model's id, so that is kept unless it repeats.
    if not message.id or any(known.id == message.id for known in state["messages"]):
        message.id = uuid.uuid4().hex
    return {"messages": [marked(message, lease.transcript.thread, kind=DRAFT)]}


@contextmanager
def _timed(lease: Lease, model: ModelCaller) -> Iterator[Outcome]:
    with timed(lease.thread, "model", model.model_name, model.provider) as outcome:
        try:
            yield outcome
        except ModelError as error:
            logger.warning("%s", error)
            outcome.detail = {"error": error.code, "cause": str(error)}


def _config() -> RunnableConfig:
    config = get_config()
    return {**config, "tags": [*config.get("tags", ()), ANSWER_TAG]}


def _counted(outcome: Outcome, message: AIMessage) -> AIMessage:
    usage, outcome.status = message.usage_metadata, "success"
    outcome.detail = {key: usage[key] for key in ("input_tokens", "output_tokens")} if usage else {}
    return message


def _raise(lease: Lease, outcome: Outcome) -> AIMessage:
    # A middleware may show this text to the customer.
    raise ModelError(outcome.detail["error"], say("cannot_answer", lease.language))
