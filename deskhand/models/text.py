"""The part of a model's text that is for the customer: without its thoughts, or a call that no server parsed."""

import json
import re
from collections.abc import Iterator
from typing import Any

# What opens a hidden part, and what closes it. With None it runs to the end of the text.
_THOUGHTS: dict[str, str | None] = {
    **{f"<{tag}>": f"</{tag}>" for tag in ("think", "thinking", "thought", "reasoning")},
    "[THINK]": "[/THINK]",
    "<|channel|>analysis": "<|channel|>final<|message|>",
}
_CALLS: dict[str, str | None] = {
    **{f"<{tag}>": f"</{tag}>" for tag in ("tool_call", "tool_calls", "tool_use", "function_call", "function_calls")},
    "<function=": "</function>",
    "<invoke name=": "</invoke>",
    "<｜tool▁calls▁begin｜>": "<｜tool▁calls▁end｜>",
    "<｜DSML｜": None,
    "<|channel|>commentary": None,
    "<|python_tag|>": None,
    "<|tool_call": None,
    "[TOOL_CALLS]": None,
}
_CLOSERS = _THOUGHTS | _CALLS
_UNOPENED = "</think>"  # some chat templates put the opening tag in the prompt
_TAGS = (*_CLOSERS, _UNOPENED)
_ARGUMENT_KEYS = {"arguments", "parameters"}
_CALL_KEYS = {"name", "type", "id", "function", "tool_calls", *_ARGUMENT_KEYS}
_FENCE = r"```(?:json|tool_call)?\s*"
_START = re.compile(
    rf"(?<!`)(?P<tag>{'|'.join(map(re.escape, _TAGS))})"
    rf'|(?P<fence>{_FENCE})?(?P<json>(?:\[\s*)?\{{\s*"(?:{"|".join(sorted(_CALL_KEYS))})"\s*:)'
)
_HALF_JSON = re.compile(r'(?:\[\s*)?\{\s*(?:"\w*"?\s*)?\Z|\[\s*\Z')
_HALF_FENCE = re.compile(r"(?<!`)(?:`{1,2}|```\w*\s*)\Z")


def visible_text(text: str) -> str:
    """Safe on the start of a stream: what may yet become a thought or a call is held back."""
    return split_text(text, whole=False)[0]


def split_text(text: str, *, whole: bool) -> tuple[str, list[str]]:
    """What may be shown, and each call that was written as text."""
    shown, calls, position = "", [], 0
    while start := _START.search(text, position):
        shown += text[position : start.start()]
        if start["tag"] == _UNOPENED:
            shown, position = "", start.end()
        elif tag := start["tag"]:
            closer = _CLOSERS[tag]
            position = len(text) - len(text[start.end() :].partition(closer)[2] if closer else "")
            if tag in _CALLS:
                calls.append(text[start.start() : position])
        else:
            is_call, position = _json_call(text, start, whole=whole)
            if is_call:
                calls.append(text[start.start() : position])
            else:
                shown += text[start.start() : position]
        if not shown.strip():
            shown, position = "", len(text) - len(text[position:].lstrip())
    shown += text[position:]
    return shown if whole else _without_half_mark(shown), calls


def _json_call(text: str, start: re.Match[str], *, whole: bool) -> tuple[bool, int]:
    """Whether the JSON that begins at `start` is a call, and where it ends."""
    try:
        value, end = json.JSONDecoder(strict=False).raw_decode(text, start.start("json"))
    except (ValueError, RecursionError) as error:
        may_go_on = "Unterminated" in str(error) or "}" not in text[getattr(error, "pos", 0) :]
        if (may_go_on and not whole) or any(f'"{key}"' in text[start.start() :] for key in _ARGUMENT_KEYS):
            return True, len(text)
        return False, start.end()
    if not any(_calls_in(value)):
        return False, end
    closing = start["fence"] and re.compile(r"\s*(?:```|`{0,2}\Z)").match(text, end)
    return True, closing.end() if closing else end


def _calls_in(value: Any) -> Iterator[bool]:
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict) and item.keys() <= _CALL_KEYS:
            yield "name" in item and bool(item.keys() & _ARGUMENT_KEYS)
            yield from _calls_in(item.get("function") or item.get("tool_calls"))


def _without_half_mark(text: str) -> str:
    halves = (len(text) - size for tag in _TAGS for size in range(1, len(tag)) if text.endswith(tag[:size]))
    text = text[: min(halves, default=len(text))]
    text = _HALF_JSON.sub("", text)
    fence = _HALF_FENCE.search(text)
    closes_code = fence and text.count("`", 0, fence.start()) % 2
    return text[: fence.start()] if fence and not closes_code else text
