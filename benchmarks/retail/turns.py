"""Stream recorded turns through the desk, with a model that says what the recording says however often it is asked."""

import json
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from langchain_core.messages import AIMessage, BaseMessage

from benchmarks.retail.conversation import CUSTOMER, MOST_ROUNDS
from benchmarks.retail.reads import reads
from benchmarks.retail.shop import Record, Shop
from benchmarks.retail.writes import writes
from deskhand import Assistant, ScriptedModel


@dataclass
class Turn:
    text: str
    steps: list[AIMessage] = field(default_factory=list)  # the last one calls nothing
    results: dict[str, str] = field(default_factory=dict)  # as recorded, by call id
    answered: bool = True  # if not, the last step is ours


@dataclass
class Heard:
    requests: list[tuple[list[BaseMessage], AIMessage]] = field(default_factory=list)  # each with its answer
    streamed: str = ""
    response: str = ""


def turns_of(recording: Record) -> list[Turn]:
    turns: list[Turn] = []
    waiting: list[str] = []
    for message in recording["messages"]:
        if message["role"] == "user":
            turns.append(Turn(message["content"]))
        elif message["role"] == "tool":
            turns[-1].results[waiting.pop(0)] = message["content"]
        elif message["role"] == "assistant":
            functions = [call["function"] for call in message.get("tool_calls") or ()]
            calls = [{"id": uuid.uuid4().hex, "name": f["name"], "args": json.loads(f["arguments"])} for f in functions]
            waiting = [call["id"] for call in calls]
            turns[-1].steps.append(AIMessage(message["content"] or "", tool_calls=calls))
    if turns[-1].steps and turns[-1].steps[-1].tool_calls:
        turns[-1].steps.append(AIMessage("Goodbye."))
        turns[-1].answered = False
    return [turn for turn in turns if turn.steps]


class _Model(ScriptedModel):
    tools: Sequence[Any] = ()

    def bind_tools(self, tools: Sequence[Any], **kwargs: Any) -> Self:
        self.tools = tools
        return self


class Player:
    """One thread. Its customer agrees to whatever the desk asks."""

    def __init__(self, shop: Shop, database: Path, **options: Any) -> None:
        self.model, tools = _Model(self._answer), [*reads(shop), *writes(shop)]
        self.desk = Assistant(model=self.model, tools=tools, database=database, max_iterations=MOST_ROUNDS, **options)
        self._steps: list[AIMessage] = []
        self._heard = Heard()

    def play(self, turn: Turn) -> Heard:
        self._steps, self._heard, text = list(turn.steps), Heard(), turn.text
        for _ in range(2 * MOST_ROUNDS):
            *events, last = self.desk.stream(text, thread_id="thread", user_id=CUSTOMER)
            self._heard.streamed += "".join(event.text or "" for event in events if event.type == "token")
            assert last.reply is not None
            self._heard.response += f"{last.reply.response}\n"
            if last.reply.status == "done":
                self.model.requests.clear()
                return self._heard
            if not last.reply.approvals:
                break
            text = "Yes, please."
        raise RuntimeError(f"The turn {turn.text!r} ended in {last.reply}.")

    def _answer(self, request: list[BaseMessage]) -> AIMessage:
        answered = {getattr(message, "tool_call_id", None) for message in request}
        while any(call["id"] in answered for call in self._steps[0].tool_calls):
            self._steps.pop(0)
        self._heard.requests.append((request, self._steps[0]))
        return self._steps[0]


@contextmanager
def playing(shop: Shop, **options: Any) -> Iterator[Player]:
    with TemporaryDirectory() as folder:
        player = Player(shop, Path(folder, "desk.db"), **options)
        with player.desk:
            yield player
