"""Getting the model's next message: within its context, checked, and traced.

Why a call failed goes to the trace and the log, never to the state.
"""

import logging
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import RunnableConfig

from deskhand.checkpoints.traces import Outcome, record_outcome, timed
from deskhand.graphs.grounding import Checks
from deskhand.graphs.lease import Lease
from deskhand.graphs.messages import DRAFT, marked
from deskhand.graphs.prompt import prompt
from deskhand.graphs.streaming import Sentences
from deskhand.graphs.window import has_attachments, shrink, start_afresh
from deskhand.models.briefing import quoted
from deskhand.models.call import ModelCaller
from deskhand.state.errors import ModelError
from deskhand.state.graph import State, Update
from deskhand.state.text import say

logger = logging.getLogger("deskhand")

_MOST_SHRINKS = 5


class Ask(NamedTuple):
    messages: list[BaseMessage]
    config: RunnableConfig


Drafting = Generator[Ask, AIMessage, Update]


def drafting(state: State, lease: Lease) -> Drafting:
    """Yields each request, and is given its reply or its `ModelError`, so sync and async callers share it."""
    checks = Checks(state, lease)
    stream = Sentences(checks, lease.setup.streams_tokens, lease.thread.memory)
    try:
        request, message = yield from _within_limits(state, lease, stream.config())
    except ModelError as error:
        if error.reason != "filtered":
            return {"error": error.code}
        # Sent again, this turn would be refused again.
        return {"error": error.code, "circumstances": {**state.get("circumstances", {}), "withheld": True}}
    if not message.tool_calls and (faults := checks.faults(message)):
        why = [{"sentence": fault.sentence.strip(), "fault": fault.why} for fault in faults]
        correction = quoted({"your_reply_was_not_shown": why, "now": "Call the tool, or reply again without these."})
        with suppress(ModelError):
            message = yield Ask([*request, message, correction], stream.config())
    if message.tool_calls and len(lease.transcript.this_turn("calls")) >= lease.setup.max_iterations:
        return {"error": "max_iterations_reached"}
    message = checks.mended(message).model_copy(update={"id": stream.id})
    mark = {"kind": DRAFT, "checked": True, "streamed": stream.finish(message)}
    return {"messages": [marked(message, lease.transcript.thread, **mark)]}


def _within_limits(
    state: State, lease: Lease, config: RunnableConfig
) -> Generator[Ask, AIMessage, tuple[list[BaseMessage], AIMessage]]:
    request, tries = prompt(state, lease), 0
    while True:
        try:
            return request, (yield Ask(request, config))
        except ModelError as error:
            before = [entry for entry in lease.transcript.entries if entry.kind == "user"][-2:-1]
            if error.reason == "too_long":
                shrink(lease, request)
            elif error.reason == "filtered" and any((entry.for_model or {}).get("withheld") for entry in before):
                start_afresh(state, lease)  # twice in a row: what the filter refuses is further back
            elif error.code == "model_bad_request" and not error.reason and has_attachments(request):
                lease.thread.memory = {**lease.thread.memory, "no_attachments": True}
            else:
                raise
            refused, request, tries = request, prompt(state, lease), tries + 1
            if request == refused or tries > _MOST_SHRINKS:
                raise


def drive(steps: Drafting, send: Callable[[Ask], AIMessage]) -> Update:
    step = advance(steps, None)
    while isinstance(step, Ask):
        try:
            reply: AIMessage | ModelError = send(step)
        except ModelError as error:
            reply = error
        step = advance(steps, reply)
    return step


def advance(steps: Drafting, reply: AIMessage | ModelError | None) -> Ask | Update:
    try:
        return (
            next(steps) if reply is None else steps.throw(reply) if isinstance(reply, ModelError) else steps.send(reply)
        )
    except StopIteration as end:
        update: Update = end.value
        return update


def ask(lease: Lease, model: ModelCaller, request: Ask) -> AIMessage:
    with _timed(lease, model) as call:
        call.reply = model.ask(*request)
    return call.recorded()


async def aask(lease: Lease, model: ModelCaller, request: Ask) -> "Callable[[], AIMessage]":
    """What it gives blocks on the database, and then returns the reply or raises."""
    with _timed(lease, model) as call:
        call.reply = await model.aask(*request)
    return call.recorded


class _Call:
    def __init__(self, lease: Lease, outcome: Outcome) -> None:
        self._lease, self._outcome = lease, outcome
        self.reply: AIMessage | ModelError = ModelError("model_unavailable", "")

    def recorded(self) -> AIMessage:
        record_outcome(self._lease.session, self._lease.thread, self._outcome)
        if isinstance(self.reply, AIMessage):
            return self.reply
        # A middleware may show this text to the customer.
        raise ModelError(self.reply.code, say("cannot_answer", self._lease.language), reason=self.reply.reason)


@contextmanager
def _timed(lease: Lease, model: ModelCaller) -> Iterator[_Call]:
    with timed(lease.thread, "model", model.model_name, model.provider) as outcome:
        call = _Call(lease, outcome)
        try:
            yield call
        except ModelError as error:
            logger.warning("%s", error)
            call.reply, outcome.detail = error, {"error": error.code, "cause": str(error)}
        if isinstance(call.reply, AIMessage):
            outcome.status = "success"
            if usage := call.reply.usage_metadata:
                cached = usage.get("input_token_details", {}).get("cache_read") or 0
                outcome.detail = {"input_tokens": usage["input_tokens"], "output_tokens": usage["output_tokens"]}
                outcome.detail["cached_tokens"] = cached
                lease.hold.usage.update(outcome.detail)
