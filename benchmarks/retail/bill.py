"""What the recordings' requests cost where a known prefix is billed at a tenth, beside a loop that only appends."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.utils.function_calling import convert_to_openai_tool

from benchmarks.retail.reads import reads
from benchmarks.retail.shop import Record, Shop
from benchmarks.retail.turns import Heard, Turn, playing, turns_of
from benchmarks.retail.writes import writes
from deskhand import Knowledge

CHARACTERS_A_TOKEN, LEAST_CACHED, CACHED_PRICE = 4, 1024, 0.1
LATE_TURNS = slice(180, 220)  # around turn 200, and enough of them to hold the cuts of the window


@dataclass
class Provider:
    """Knows every prefix, in whole messages, of the requests that it has billed."""

    known: set[int] = field(default_factory=set)

    def bill(self, tools: Sequence[Any], messages: Sequence[BaseMessage]) -> float:
        prefix, tokens, cached = 0, 0.0, 0.0
        for part in (_compact(tools), *map(_sent, messages)):
            prefix, tokens = hash((prefix, part)), tokens + len(part) / CHARACTERS_A_TOKEN
            if prefix in self.known and tokens >= LEAST_CACHED:
                cached = tokens
            self.known.add(prefix)
        return tokens - cached * (1 - CACHED_PRICE)


@dataclass(frozen=True)
class Billed:
    ours: float
    plain: float
    ids: int  # that calls took from the conversation
    lost: int  # of those, the ones that the request did not hold


def thread(records: Record, policy: str, recordings: Iterable[Record], **options: Any) -> Iterator[Billed]:
    """Each turn of the recordings, played as one thread."""
    shop, ours, theirs = Shop(records), Provider(), Provider()
    own = {tool.name for tool in (*reads(shop), *writes(shop))}
    history: list[BaseMessage] = [SystemMessage(policy)]
    with playing(shop, **options) as player:
        for recording in recordings:
            vars(shop).update(vars(Shop(records)))  # each was recorded on a new shop
            start = len(history)
            for turn in turns_of(recording):
                heard = player.play(turn)
                tools = [convert_to_openai_tool(tool) for tool in player.model.tools]
                plain_tools = [tool for tool in tools if tool["function"]["name"] in own]
                history.append(HumanMessage(turn.text))
                plain, held = 0.0, []
                for step in turn.steps:
                    plain += theirs.bill(plain_tools, history)
                    held += _ids_held(step, history[start:], heard)
                    history += [step, *(_result(turn, str(call["id"])) for call in step.tool_calls)]
                billed = sum(ours.bill(tools, request) for request, _ in heard.requests)
                yield Billed(billed, plain, len(held), held.count(False))


def _ids_held(step: BaseMessage, conversation: list[BaseMessage], heard: Heard) -> list[bool]:
    arguments = _compact([call["args"] for call in getattr(step, "tool_calls", ())])
    given = " ".join(map(_sent, conversation))
    request = " ".join(map(_sent, next(request for request, answer in heard.requests if answer is step)))
    return [name in request for name in set(re.findall(r"\w*\d{4}\w*", arguments)) if name in given]


def _result(turn: Turn, call: str) -> ToolMessage:
    """With no spaces in its JSON, so that the plain loop pays for none."""
    content = turn.results[call]
    return ToolMessage(_compact(json.loads(content)) if content.startswith("{") else content, tool_call_id=call)


def _sent(message: BaseMessage) -> str:
    calls = [_compact([call["name"], call["args"]]) for call in getattr(message, "tool_calls", ())]
    return " ".join([message.type, message.text, *calls])


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def measure(records: Record, policy: str, recordings: list[Record]) -> list[str]:
    def apart(**options: Any) -> list[Billed]:
        return [turn for recording in recordings for turn in thread(records, policy, [recording], **options)]

    faults = _report("policy as instructions", apart(instructions=policy), 1.1)
    with TemporaryDirectory() as folder:
        (page := Path(folder, "policy.md")).write_text(policy, encoding="utf-8")
        knowledge = Knowledge(Path(folder, "index"))
        knowledge.ingest(page)
        faults += _report("policy as documents", apart(knowledge=knowledge), 1.3)
    long = list(islice(thread(records, policy, recordings, instructions=policy), LATE_TURNS.stop))
    return faults + (_report("one thread, turns 181 to 220", long[LATE_TURNS], 0.3) if long[LATE_TURNS] else [])


def _report(name: str, turns: list[Billed], most: float) -> list[str]:
    ours, plain, ids, lost = (sum(getattr(turn, part) for turn in turns) for part in ("ours", "plain", "ids", "lost"))
    print(f"{name}: {ours:,.0f} tokens against {plain:,.0f}, {ours / plain:.2f} times; {lost} of {ids} ids not held")
    checks = {f"{name}: over {most} times the plain loop": ours > most * plain, f"{name}: an id was not held": lost}
    return [fault for fault, missed in checks.items() if missed]
