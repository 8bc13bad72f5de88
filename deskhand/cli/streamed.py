"""A reply that is printed as it comes. What is printed cannot be taken back, so the end adds and corrects."""

import json
import textwrap
from collections import Counter
from collections.abc import Iterable

from deskhand.cli.terminal import show, show_line
from deskhand.state.claims import sentences
from deskhand.state.replies import Event, Reply


def follow(events: Iterable[Event], *, as_json: bool, with_tools: bool) -> tuple[Reply, str]:
    """The reply, and what of its `response` is still to be printed."""
    printed, line_is_open = "", False
    try:
        for event in events:
            if event.type == "token" and event.text and not as_json:
                printed += event.text
                if text := event.text if line_is_open else event.text.lstrip():
                    show(text, end_line=False)
                    line_is_open = True
                continue
            step = _step(event) if with_tools else ""
            if line_is_open and (step or event.reply):
                show()
                line_is_open = False
            if step:
                show_line(step, err=as_json)
            if event.reply:
                return event.reply, _rest(printed, event.reply.response)
    finally:
        if line_is_open:
            show()
    raise AssertionError("A stream ends with its reply.")


def _step(event: Event) -> str:
    if event.type == "tool_started":
        return f"  -> {event.function} {json.dumps(event.arguments or {}, ensure_ascii=False)}"
    return f"  <- {event.function}: {(event.result or {}).get('status')}" if event.type == "tool_finished" else ""


def _rest(printed: str, response: str) -> str:
    """The sentences that were not printed. First says which of the printed ones no longer stand."""
    shown, final = Counter(filter(None, map(str.strip, sentences(printed)))), sentences(response)
    standing = {sentence.strip() for sentence in final}
    for sentence in shown:
        if sentence not in standing:
            show_line(f'(Correction: disregard "{textwrap.shorten(sentence, 40, placeholder="…")}")')
    rest = ""
    for sentence in final:
        if shown[sentence.strip()] > 0:
            shown[sentence.strip()] -= 1
        else:
            rest += sentence
    return rest.strip()
