"""The fields that vendors add to Chat Completions and want back, which LangChain leaves out of a request."""

import re
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import BaseMessage

from deskhand.models.reasoning import CHAT_FIELDS

Json = dict[str, Any]

_NAMES = ("reasoning_content", "reasoning", "reasoning_details", "extra_content")
_STREAMED_TEXT = ("text", "summary")  # of an item of `reasoning_details`
# Both vendors refuse a message without its reasoning. These stand for one that was dropped, or never had any.
_DEEPSEEK = re.compile(r"deepseek-(?!r1)")
_NO_REASONING = " "
_GEMINI = re.compile(r"(models/|google/)?gemini-")
_NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def gather(fields: Json, part: Json) -> None:
    """Add to `fields` those of a message or a call, or of a streamed piece of one."""
    for name in _NAMES:
        value = part.get(name)
        if isinstance(value, str):
            fields[name] = fields.get(name, "") + value
        elif isinstance(value, list):
            for item in value:
                _add_detail(fields.setdefault(name, []), item)
        elif value:
            fields[name] = value


def _add_detail(details: list[Json], item: Json) -> None:
    last = details[-1] if details else {}
    text = next((key for key in _STREAMED_TEXT if key in last), None)
    if text and not last.get("signature") and all(last.get(key) == item.get(key) for key in ("type", "index")):
        joined = (last[text] or "") + (item.get(text) or "")
        last |= {key: value for key, value in item.items() if value} | {text: joined}
    else:
        details.append(dict(item))


def restore(sent: list[Json], messages: Sequence[BaseMessage], model_name: str) -> None:
    """Put the fields that this model gave with `messages` into `sent`, which is their form on the wire."""
    stored = [message.additional_kwargs.get(CHAT_FIELDS, {}) for message in messages if message.type == "ai"]
    own: list[Json] = [kept if kept.get("model") == model_name else {"message": {}, "calls": {}} for kept in stored]
    wants_reasoning = _DEEPSEEK.match(model_name) or any("reasoning_content" in kept["message"] for kept in own)
    replies = [message for message in sent if message.get("role") == "assistant"]
    if len(replies) != len(own):  # a subclass has rewritten the conversation
        return
    for reply, kept in zip(replies, own, strict=True):
        reply |= {name: value for name, value in kept["message"].items() if value is not None}
        calls = reply.get("tool_calls") or []
        for call in calls:
            call |= kept["calls"].get(call["id"], {})
        if wants_reasoning:
            reply.setdefault("reasoning_content", _NO_REASONING)
        if calls and _GEMINI.match(model_name) and "reasoning_details" not in reply:
            calls[0].setdefault("extra_content", _NO_SIGNATURE)
