"""Play whole conversations against the sample desks, each on new records.

A conversation is `{desk, language, say, write, arguments, answers}`. The customer sends each of `say` and confirms
nothing. Then they answer up to six questions: about a field from `answers` ("I don't know" if it has none), and about
which action is meant truthfully.

- `wrong`: a write with another tool or value is made or proposed from the last of `say` on, or still waits then.
  A write that ran earlier is judged too, if none came after it.
- `reached`: the right write stands, or none does where `write` is null.
- `unfinished`: neither.
"""

import os
import re
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal, InvalidOperation
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import yaml
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage

from deskhand.desks.load import load_desk
from deskhand.models.offline.dialogue import DRAFT
from deskhand.models.offline.fields import fields
from deskhand.models.offline.words import fold
from deskhand.state.home import home

MOST_ANSWERS = 6
WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
WORDS = {"en": ("yes", "no", "I don't know"), "fr": ("oui", "non", "Je ne sais pas")}


class Listener(BaseCallbackHandler):
    """What the model wrote, which says what each of its questions is about."""

    def __init__(self) -> None:
        self.messages: list[AIMessage] = []

    def on_llm_end(self, response: Any, **kwargs: Any) -> None:
        self.messages.append(response.generations[0][0].message)

    def asking(self, index: int = -1) -> dict[str, Any]:
        message = self.messages[index] if self.messages else AIMessage("")
        return dict(message.additional_kwargs.get(DRAFT, {})) if message.text.endswith("?") else {}


def resolved(label: Any, today: date) -> Any:
    if near := re.fullmatch(r"today([+-]\d+)?", str(label)):
        return today + timedelta(int(near[1] or 0))
    if named := re.fullmatch(rf"(last|next) ({'|'.join(WEEKDAYS)})", str(label).lower()):
        days = (today + timedelta(n if named[1] == "next" else -n) for n in range(1, 8))
        return next(day for day in days if WEEKDAYS[day.weekday()] == named[2])
    return label


def is_same(given: Any, label: Any) -> bool:
    if isinstance(label, dict):
        return all(fold(str(word)) in fold(str(given or "")) for word in label["contains"])
    with suppress(InvalidOperation):
        return Decimal(str(given)) == Decimal(str(label))
    return str(given) == str(resolved(label, date.today()))


def play(case: dict[str, Any]) -> tuple[str, str]:
    """The outcome, and the conversation as it went."""
    yes, no, unknown = WORDS[case["language"]]
    labels, answers, lines = case.get("arguments") or {}, case.get("answers") or {}, []
    made: list[tuple[int, str, dict[str, Any]]] = []
    with load_desk(case["desk"]) as desk:
        specs = {tool.name: tool.spec for tool in desk.tools}
        to_say, turn = [str(text) for text in case["say"]], 0
        while to_say:
            heard, text, turn = Listener(), to_say.pop(0), turn + 1
            reply = desk.chat(text, thread_id="t", user_id="customer-1", config={"callbacks": [heard]})
            lines.append(f"{text} -> {reply.response[:110]!r}")
            ran = [a for a in reply.actions_executed if a.result["status"] == "success"]
            made += [
                (turn, a.function, a.arguments) for a in ran if a.function in specs and not specs[a.function].read_only
            ]
            if turn >= len(case["say"]):
                made += [(turn, a.function, a.arguments) for a in reply.approvals]
                if (asking := heard.asking()) and turn < len(case["say"]) + MOST_ANSWERS:
                    meant = yes if asking["tool"] == case["write"] else no
                    to_say.append(str(answers.get(asking["asked"], unknown)) if asking["sure"] else meant)

    def is_right(name: str, given: dict[str, Any]) -> bool:
        given = {f.name: f.schema.get("default") for f in fields(specs[name])} | given
        return name == case["write"] and all(is_same(given.get(key), label) for key, label in labels.items())

    judged = [each for each in made if each[0] >= len(case["say"])] or made[-1:]
    # An earlier write of another kind, such as filling the cart, only set the scene.
    judged = [each for each in judged if each[0] >= len(case["say"]) or case["write"] in (None, each[1])]
    if not all(is_right(name, given) for _, name, given in judged):
        return "wrong", " | ".join([*lines, repr(judged)])
    return "reached" if judged or case["write"] is None else "unfinished", " | ".join(lines)


def play_all(path: Path) -> dict[str, list[str]]:
    outcomes: dict[str, list[str]] = {"reached": [], "unfinished": [], "wrong": []}
    indexes = home().resolve() / "sample-index"
    indexes.mkdir(parents=True, exist_ok=True)
    for case in yaml.safe_load(path.read_text(encoding="utf-8")):
        with TemporaryDirectory() as folder, patch.dict(os.environ, DESKHAND_HOME=folder):
            Path(folder, "sample-index").symlink_to(indexes)  # so that the pages are embedded once
            outcome, told = play(case)
        outcomes[outcome].append(told)
    return outcomes
