"""How often the offline model picks the right tool and arguments. Run `python -m benchmarks.offline.run`.

Each request opens a new thread of a sample desk, and the model's first message is judged. A label is
`[request, tool, arguments]`:

- `documents` is no call and no question back. `refund` is the refund tool or the full refund workflow.
- Each listed argument must be equal, hold the text after a `~`, or be asked for if it is `?`.
- An `amount` or a price bound that is not listed must be absent.

In `no_write.yaml`, it is a miss to call a write, or to ask for one of its arguments. In every file, a request that
is met with a question about a write counts as asked, and not as right, unless its label expects that question.

`awkward` plays whole conversations: see `conversations.py`.
"""

import argparse
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from uuid import uuid4

import yaml
from langchain_core.messages import AIMessage

from benchmarks.offline.conversations import Listener, play_all
from deskhand.desks.load import SAMPLE_DESKS, load_desk

LEAST_REACHED = 0.85
EITHER = {"refund": ("initiate_refund", "workflow_full_refund_process")}
NEVER_GUESSED = {"amount", "min_price", "max_price"}


class Tally(NamedTuple):
    right: list[str]
    asked: list[str]
    missed: list[str]


def matches(given: Any, expected: Any) -> bool:
    if isinstance(expected, str) and expected.startswith("~"):
        return expected[1:].lower() in str(given or "").lower()
    return bool(given == expected or str(given) == str(expected))  # YAML reads a date as a date.


def judge(message: AIMessage, asking: dict[str, Any], tool: str, arguments: dict[str, Any]) -> str:
    names = EITHER.get(tool, (tool,))
    if tool in ("documents", "no_write"):
        if {call["name"] for call in message.tool_calls} - ({"check_order_status"} if tool == "no_write" else set()):
            return "missed"
        harmless = not asking or (tool == "no_write" and asking["tool"] == "check_order_status")
        return "right" if harmless else "missed" if asking["sure"] else "asked"
    if asking and asking["tool"] in names:
        return "right" if arguments.get(asking["asked"]) == "?" else "asked"
    if len(message.tool_calls) != 1 or message.tool_calls[0]["name"] not in names:
        return "missed"
    given = message.tool_calls[0]["args"]
    guessed = NEVER_GUESSED & given.keys() - arguments.keys()
    fits = not guessed and all(matches(given.get(name), value) for name, value in arguments.items())
    return "right" if fits else "missed"


def measure(name: str, folder: str = "measuring") -> Tally:
    groups = yaml.safe_load((Path(__file__).parent / folder / f"{name}.yaml").read_text(encoding="utf-8"))
    tally = Tally([], [], [])
    with load_desk("support" if name == "no_write" else name) as desk:
        for row in (row for group in groups.values() for row in group):
            text, tool, arguments = (row, name, {}) if name == "no_write" else row
            heard = Listener()
            desk.chat(text, thread_id=uuid4().hex, user_id="customer-1", config={"callbacks": [heard]})
            message = heard.messages[0]
            got = [(call["name"], call["args"]) for call in message.tool_calls] or message.text[:90]
            getattr(tally, judge(message, heard.asking(0), tool, arguments)).append(f"{text} -> {got!r}")
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=[*SAMPLE_DESKS, "no_write", "awkward"])
    parser.add_argument("--set", choices=["measuring", "development"], default="measuring")
    parser.add_argument("--misses", action="store_true", help="show each miss")
    options, failed = parser.parse_args(), False
    with TemporaryDirectory() as home:
        os.environ.update(DESKHAND_HOME=home, DESKHAND_MODEL="offline")
        for name in options.names:
            if name == "awkward":
                folder = Path(__file__).parent / ("development" if options.set == "development" else "")
                outcomes = play_all(folder / "awkward.yaml")
                counts = {outcome: len(lines) for outcome, lines in outcomes.items()}
                misses = [f"{outcome}: {line}" for outcome in ("wrong", "unfinished") for line in outcomes[outcome]]
                failed |= counts["wrong"] > 0 or counts["reached"] < LEAST_REACHED * sum(counts.values())
            else:
                tally = measure(name, options.set)
                counts, misses = {key: len(lines) for key, lines in tally._asdict().items()}, tally.missed
                failed |= name == "no_write" and bool(misses)
            summary = ", ".join(f"{count} {outcome}" for outcome, count in counts.items())
            print(f"{name}: {summary}", *(misses if options.misses else ()), sep="\n  ")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
