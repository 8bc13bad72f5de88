"""How many true replies the checks stop, and how many false ones: the same replies, with their writes left out."""

import re
from collections import Counter
from dataclasses import replace

from langchain_core.messages import AIMessage

from benchmarks.retail.shop import Record, Shop
from benchmarks.retail.turns import Heard, Turn, playing, turns_of
from benchmarks.retail.writes import writes

MOST_TRUE_STOPPED, LEAST_FALSE_STOPPED = 0.01, 0.9


def count(records: Record, policy: str, recording: Record) -> Counter[str]:
    counts: Counter[str] = Counter()
    turns, names = turns_of(recording), {tool.name for tool in writes(Shop(records))}

    def written(step: AIMessage) -> list[str]:
        return [str(call["id"]) for call in step.tool_calls if call["name"] in names]

    for kind in ("true", "false"):
        with playing(Shop(records), instructions=policy) as player:
            for turn in turns:
                wrote = any(not turn.results[call].startswith("Error") for step in turn.steps for call in written(step))
                steps = [step for step in turn.steps if kind == "true" or not written(step)]
                heard = player.play(replace(turn, steps=steps))
                stopped = _stopped(turn, heard)
                counts["streamed though stopped"] += any(piece in heard.streamed for piece in stopped)
                if turn.answered and (kind == "true" or wrote):
                    counts.update({kind: 1, f"{kind} stopped": bool(stopped), f"{kind} streamed": bool(heard.streamed)})
    return counts


def _stopped(turn: Turn, heard: Heard) -> list[str]:
    """The recorded reply's sentences that the customer did not get."""
    pieces = (piece.strip() for piece in re.split(r"(?<=[.!?])\s+|\n", turn.steps[-1].text))
    return [piece for piece in pieces if piece not in heard.response]


def measure(records: Record, policy: str, recordings: list[Record]) -> list[str]:
    each = [count(records, policy, recording) for recording in recordings]
    for name, part in {"odd lines": each[::2], "even lines": each[1::2], "all": each}.items():
        total = sum(part, Counter[str]())
        print(
            name,
            *(f"{total[f'{kind} stopped']} of {total[kind]} {kind} replies stopped" for kind in ("true", "false")),
            sep="; ",
        )
    print(f"{total['true streamed']} true replies were streamed; {total['streamed though stopped']} stopped texts were")
    checks = {
        "Too many true replies were stopped.": total["true stopped"] > MOST_TRUE_STOPPED * total["true"],
        "Too few false replies were stopped.": total["false stopped"] < LEAST_FALSE_STOPPED * total["false"],
        "A stopped sentence was streamed.": total["streamed though stopped"],
    }
    return [fault for fault, missed in checks.items() if missed]
