"""What code tells the model beside the conversation: quoted JSON, in a message of its own."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage

from deskhand.state.replies import Source

_OPEN, _CLOSE = "<data>", "</data>"


def quoted(data: dict[str, Any]) -> HumanMessage:
    # The same JSON value, in which no document can spell a tag.
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    return HumanMessage(f"{_OPEN}{text}{_CLOSE}")


def unforged(text: str) -> str:
    """A customer's own words must not pass for ours."""
    return text.replace(_OPEN, "< data>")


@dataclass
class Briefing:
    """As it stands for the customer's latest message."""

    today: date | None = None
    language: str | None = None
    passages: list[Source] = field(default_factory=list)  # numbered from 1
    waiting: list[dict[str, Any]] = field(default_factory=list)
    offers_person: bool = False


def read_briefings(messages: Sequence[BaseMessage]) -> tuple[list[BaseMessage], Briefing]:
    """The messages without the quoted ones, and what those say. For models that are code."""
    rest, briefing, texts = list[BaseMessage](), Briefing(), dict[str, str]()
    pending: dict[str, Any] = {}
    for message in messages:
        if (data := _data(message)) is not None:
            pending |= data
            continue
        rest.append(message)
        if message.type == "human":
            rows = pending["passages"] if isinstance(pending.get("passages"), list) else []
            texts |= {row["ref"]: row["content"] for row in rows if "content" in row}
            briefing = Briefing(
                date.fromisoformat(pending["today"][-10:]) if "today" in pending else briefing.today,
                pending.get("language", briefing.language),
                [Source.model_validate({**row, "content": texts.get(row["ref"], "")}) for row in rows],
                pending.get("waiting", []),
                pending.get("offers_person", briefing.offers_person),
            )
            pending = {}
    return rest, briefing


def _data(message: BaseMessage) -> dict[str, Any] | None:
    if message.type == "human" and (text := str(message.text)).startswith(_OPEN) and text.endswith(_CLOSE):
        with suppress(ValueError):
            data = json.loads(text[len(_OPEN) : -len(_CLOSE)])
            return data if isinstance(data, dict) else None
    return None
