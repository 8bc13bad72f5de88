"""Which of a user's actions ask for the same thing, or act on the same subject.

A row's `identity` has, for each tool that it covers, the names of its `subject` and of its `free_text`.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from deskhand.checkpoints.ledger import UNDER_WAY, Action, Ledger
from deskhand.state.language import Language
from deskhand.state.replies import Approval
from deskhand.state.text import say
from deskhand.state.visible import without_hidden

MOST_RELATED = 10
_IN_THE_SENTENCE = 3
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,30})(\.\d{1,30})?")


def under_way(ledger: Ledger, wanted: Action) -> Action | None:
    """An equal action of this user's that waits in this thread, or that may be taking effect in any."""
    for other in ledger.open_of(wanted.user_id):
        if (other.status in UNDER_WAY or other.thread == wanted.thread) and is_same(wanted, other):
            return (ledger.get(other.parent) if other.parent else None) or other
    return None


def is_same(wanted: Action, other: Action) -> bool:
    return _matches(wanted, other, by_subject=False)


def approval_of(ledger: Ledger, action: Action, language: Language | None = None) -> Approval:
    """While somebody has to judge it: with its `related` as they stand now, and a sentence that says so."""
    approval = action.approval()
    if approval.status not in ("pending", "checking", "unknown") or not action.thread:
        return approval
    related = _related(ledger, action)
    approval.related = [other.approval() for other in related]
    if related and approval.status == "pending":
        language = language or ledger.language_of(action.thread)
        notes = "; ".join(_note(other, language) for other in related[:_IN_THE_SENTENCE])
        more = f"; +{len(related) - _IN_THE_SENTENCE}" if len(related) > _IN_THE_SENTENCE else ""
        approval.description += f" ({notes}{more})"
    return approval


def _related(ledger: Ledger, action: Action) -> list[Action]:
    """The latest first. A step is shown as its workflow, since its own arguments are not the customer's to read."""
    functions = sorted(action.functions)
    found: dict[str, Action] = {}
    for other in (*ledger.open_of(action.user_id), *ledger.succeeded_of(action.user_id, functions)):
        family = other.parent or other.id
        if family not in (action.parent, action.id, *found) and _matches(action, other, by_subject=True):
            whole = ledger.get(other.parent) if other.parent else None
            found[family] = replace(whole, status=other.status, result=None) if whole else other
            if len(found) == MOST_RELATED:
                break
    return sorted(found.values(), key=lambda other: -other.number)


def _note(other: Action, language: Language) -> str:
    key = {"pending": "related_waits", "succeeded": "related_ran"}.get(other.status, "related_in_doubt")
    day = datetime.fromtimestamp(other.first_sent_at or other.created_at, UTC).date()
    return say(key, language, what=other.approval().description, day=day)


def _matches(action: Action, other: Action, by_subject: bool) -> bool:
    for function, ours in _writes(action):
        names = (action.identity or {}).get(function, {})
        for theirs in (arguments for name, arguments in _writes(other) if name == function):
            compared = (by_subject and names.get("subject")) or {*ours, *theirs} - {*names.get("free_text", ())}
            if all(_plain(ours.get(name)) == _plain(theirs.get(name)) for name in compared):
                return True
    return False


def _writes(action: Action) -> Iterator[tuple[str, dict[str, Any]]]:
    yield action.function, action.arguments
    for step in (action.plan or {}).get("steps", {}).values():
        yield step["function"], step["arguments"]


def _plain(value: Any) -> Any:
    """Equal for values that read the same: 40 and "40.00", or a name with a hidden character and without."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, bool) or value is None:
        return (value,) if isinstance(value, bool) else None
    text = unicodedata.normalize("NFC", without_hidden(str(value))).strip()
    return Decimal(text) if _NUMBER.fullmatch(text) else text
