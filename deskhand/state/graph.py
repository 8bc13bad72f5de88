"""The graph's state. Apart from `messages` it is plain JSON, and it holds only what the thread's user may see."""

from typing import Annotated, Any, Literal, NotRequired, TypeAlias

from langchain_core.messages import AnyMessage
from langgraph.graph.message import add_messages
from typing_extensions import TypedDict

from deskhand.state.language import Language

Update: TypeAlias = dict[str, Any]


class Settings(TypedDict, total=False):
    """A run's `context=`, or an assistant's on LangGraph's server. The input's own values come first."""

    user_id: str
    context: dict[str, Any]


class Input(TypedDict):
    messages: Annotated[list[AnyMessage], add_messages]
    user_id: NotRequired[str]
    context: NotRequired[dict[str, Any]]


class Position(TypedDict):
    """How far into the thread's transcript this state has got."""

    thread: str
    turn: int
    seq: int
    open_calls: list[str]  # recorded, and with no result yet


class DecisionReport(TypedDict):
    """What became of a decision. It authorises nothing: the ledger does."""

    status: Literal["received", "taken", "refused", "rehearsed"]
    id: NotRequired[str]
    type: NotRequired[str]
    message_id: NotRequired[str]  # of a typed yes or no
    error: NotRequired[str]
    detail: NotRequired[str]


class WorkflowCall(TypedDict):
    """The call that a workflow is entered for."""

    name: str
    input: dict[str, Any]
    call: str | None  # its key in the transcript, on the first entry
    action: str | None  # its ledger row, on later ones
    late: NotRequired[bool]  # it was cut off too long ago to send any further write
    result: NotRequired[dict[str, Any]]  # once it has ended with no ledger row


class Output(Input, total=False):
    """A parent graph gets only `reply` and the input's keys."""

    reply: dict[str, Any] | None  # a Reply, for the latest request
    language: Language
    passages: list[dict[str, Any]]  # Sources found for the customer's message
    approvals: list[dict[str, Any]]  # the thread's writes that have not ended
    decisions: list[DecisionReport]
    executed: list[dict[str, Any]]  # ExecutedActions of this request, each with its `call`
    error: str | None  # why the turn stopped short
    rehearsal: bool


class State(Output, total=False):
    searched: list[str]  # keys of the passages that tools found
    circumstances: dict[str, Any]  # what the model is told beside the passages, as it stood when the turn began
    position: Position
    from_host: list[str]  # ids of what others said after the customer's message, before this graph ran
    prepared: bool  # `before_model` hooks have run for the next model call
    workflow: WorkflowCall | None


def has_decisions(state: State) -> bool:
    """Whether any waits for `human_approval`."""
    return any(decision["status"] == "received" for decision in state.get("decisions", ()))
