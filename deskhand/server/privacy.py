"""What is kept from a customer: who on the staff acted, steps' arguments, documents' notes, and why we failed."""

from typing import Any, TypeVar, get_args

from pydantic import BaseModel

from deskhand.server.tokens import Identity
from deskhand.state.language import Language
from deskhand.state.records import Message
from deskhand.state.replies import Approval, Event, Reply, Source
from deskhand.state.text import say

T = TypeVar("T")

_SHOWN_METADATA = ("title", "url", "language")
_APOLOGIES = [say("cannot_answer", language, cause="").strip() for language in get_args(Language)]


def seen_by(user: Identity, value: T) -> T:
    """`value`, a model or a list of them, as this user may see it."""
    shown: T = value if user.staff else _for_customer(value)
    return shown


def _for_customer(value: Any) -> Any:
    if isinstance(value, list):
        return [_for_customer(item) for item in value]
    if not isinstance(value, BaseModel):
        return value
    return value.model_copy(update={**{name: _for_customer(field) for name, field in value}, **_hidden(value)})


def _hidden(value: BaseModel) -> dict[str, Any]:
    match value:
        case Approval() if value.decided_by not in (None, value.user_id):
            return {"decided_by": "staff"}
        case Message():
            return {"by": None, "text": _without_cause(value.text) if value.role == "assistant" else value.text}
        case Reply():
            return {"response": _without_cause(value.response)}
        case Event(type="action_unknown"):  # the row may be a step's, with its arguments
            return {"approval": None}
        case Event():  # a workflow's code gives its steps arguments that not even the model reads
            return {"arguments": None}
        case Source():
            return {"metadata": {name: value.metadata[name] for name in _SHOWN_METADATA if name in value.metadata}}
    return {}


def _without_cause(text: str) -> str:
    """The cause is written for the operator: it names hosts, files and settings."""
    for apology in _APOLOGIES:
        if (start := f"\n\n{text}".find(f"\n\n{apology}")) >= 0:
            return text[:start] + apology
    return text
