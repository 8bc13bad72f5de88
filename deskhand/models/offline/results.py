"""Tell a tool's result in plain lines."""

import json
import re
from contextlib import suppress
from datetime import date
from typing import Any

from babel.dates import format_date
from babel.numbers import format_currency

from deskhand.models.offline.sentences import label, say
from deskhand.state.language import Language


def _lines(data: Any, language: Language, currency: str | None = None) -> list[str]:
    if isinstance(data, dict):
        lines = []
        for key, value in data.items():
            inner = [] if key == "currency" else _lines(value, language, data.get("currency", currency))
            name = label(key, language) + (" :" if language == "fr" else ":")
            if inner and isinstance(value, dict | list):
                lines += [f"- {name}", *(f"  {line}" for line in inner)]
            elif inner and value not in ("0", "0.00"):
                lines.append(f"- {name} {inner[0]}")
        return lines
    if isinstance(data, list):
        rows = ([line.strip().removeprefix("- ") for line in _lines(item, language, currency)] for item in data)
        return ["- " + ", ".join(row) for row in rows if row]
    text = "" if data is None else say(str(data), language) if isinstance(data, bool) else str(data)
    if re.fullmatch(r"\d{4}-\d\d-\d\d(?:T.*)?", text):
        with suppress(ValueError):
            return [format_date(date.fromisoformat(text[:10]), "long", locale=language)]
    if currency and re.fullmatch(r"\d+\.\d\d", text):
        return [format_currency(text, currency, locale=language)]
    return [label(text, language, text) if text.islower() else text] if text else []


def parse(content: str) -> dict[str, Any]:
    """Outside deskhand's graph, a tool may have returned anything."""
    try:
        value = json.loads(content)
    except ValueError:
        value = content
    ours = isinstance(value, dict) and "status" in value and {"data", "message", "approval_id"} & set(value)
    return dict(value) if ours or value == {"status": "no_results"} else {"status": "success", "data": value}


def tell(result: dict[str, Any], language: Language, *, read_only: bool) -> str:
    data, is_told = result.get("data"), "approval_id" in result  # by the graph
    if result["status"] != "success":
        return "" if is_told else result.get("message") or say("empty" if read_only else "failed", language)
    if isinstance(data, dict) and isinstance(data.get("steps"), dict):  # a workflow
        data = [None, *(step["result"].get("data") for step in data["steps"].values() if step.get("result"))][-1]
    if is_told:
        numbers = {k: v for k, v in data.items() if re.search("(?:^|_)id$", k)} if isinstance(data, dict) else None
        return "\n".join(_lines(numbers or data, language))
    lines = _lines(data, language)
    return "\n".join([say("done" if not read_only else "found" if lines else "empty", language), *lines])
