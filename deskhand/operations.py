"""The operator's half of `Assistant`: reading what is stored, and putting it right."""

from typing import Any

from langchain_core.messages import AnyMessage

from deskhand.checkpoints.conversation import read_conversation, read_unanswered
from deskhand.checkpoints.ledger import Ledger
from deskhand.checkpoints.threads import blank_user, list_threads, load_thread, thread_key
from deskhand.checkpoints.traces import Kind, read_traces, tool_metrics
from deskhand.checkpoints.transcript import in_reading_order, whole_transcript
from deskhand.graphs.desk import Desk
from deskhand.graphs.entrance import Entrance
from deskhand.state.errors import InputError, NoThreadError
from deskhand.state.limits import check_choice, checked_id, checked_message
from deskhand.state.records import AuditEntry, Message, ThreadSummary, Trace, UnansweredQuestion
from deskhand.state.replies import ActionStatus, Approval, Approver, Reply


class Operations:
    """`Assistant` inherits these, and sets the three attributes."""

    _desk: Desk
    _entrance: Entrance
    _ledger: Ledger

    def approvals(
        self,
        *,
        status: ActionStatus | None = "pending",
        thread_id: str | None = None,
        user_id: str | None = None,
        approver: Approver | None = None,
        limit: int | None = None,
        offset: int = 0,
    ) -> list[Approval]:
        """The ledger's rows, oldest first. `status=None` gives every status."""
        check_choice("status", status, ActionStatus)
        check_choice("approver", approver, Approver)
        actions = self._ledger.page(
            status=status, thread_id=thread_id, user_id=user_id, approver=approver, limit=limit, offset=offset
        )
        return [action.approval() for action in actions]

    def audit(self, id: str) -> list[AuditEntry]:
        """Who asked for an action, who decided, what was edited, and what the back end said."""
        return self._ledger.trail(self._entrance.action(id))

    def settle(self, id: str, *, by: str, succeeded: bool, result: Any = None, note: str = "") -> Reply | None:
        """Record an `unknown` action's real outcome, and tell the customer. None if its thread was deleted."""
        return self._entrance.settle(id, checked_id("by", by), succeeded, result, note)

    def recover(self) -> list[Reply]:
        """Finish what dead processes left, expire what is overdue, and send unsent notices. Gives new replies."""
        return self._entrance.recover()

    def staff_reply(self, thread_id: str, text: str, *, by: str) -> None:
        """Write to the customer as a person. This takes the thread over, until `hand_back`."""
        self._entrance.staff_reply(checked_id("thread_id", thread_id), checked_message(text), checked_id("by", by))

    def hand_back(self, thread_id: str, *, by: str | None = None) -> None:
        """End a hand-off: the model answers the thread's next message."""
        self._entrance.hand_back(checked_id("thread_id", thread_id), None if by is None else checked_id("by", by))

    def threads(
        self, *, user_id: str | None = None, handed_off: bool | None = None, limit: int | None = None, offset: int = 0
    ) -> list[ThreadSummary]:
        """The most recently active first."""
        return list_threads(
            self._desk.database, self._desk.name, user_id=user_id, handed_off=handed_off, limit=limit, offset=offset
        )

    def conversation(self, thread_id: str, *, after: int = 0) -> list[Message]:
        """What people and the assistant said, without tool calls. `after` is the `seq` of the last one seen."""
        if not 0 <= after < 2**31:
            raise InputError("after must be 0, or a message's seq.")
        return read_conversation(self._desk.database, self._desk.name, checked_id("thread_id", thread_id), after)

    def unanswered(self, *, limit: int | None = 100, offset: int = 0) -> list[UnansweredQuestion]:
        """Questions for which the documents had nothing, the latest first."""
        return read_unanswered(self._desk.database, self._desk.name, limit, offset)

    def history(self, thread_id: str) -> list[AnyMessage]:
        """The whole transcript, with each result directly after its call."""
        key = thread_key(self._desk.name, checked_id("thread_id", thread_id))
        return [entry.message for entry in in_reading_order(whole_transcript(self._desk.database, key))]

    def export_thread(self, thread_id: str) -> dict[str, Any]:
        """All that is stored of a thread, as JSON."""
        thread = load_thread(self._desk.database, self._desk.name, checked_id("thread_id", thread_id))
        if thread is None:
            raise NoThreadError(thread_id)
        shown = {"id", "type", "name", "content", "tool_calls", "tool_call_id"}
        return {
            "thread_id": thread_id,
            "user_id": thread.user_id,
            "context": thread.context,
            "handed_off": thread.handed_off,
            "messages": [message.model_dump(include=shown, exclude_none=True) for message in self.history(thread_id)],
            "actions": [
                {**action.model_dump(mode="json"), "audit": [e.model_dump(mode="json") for e in self.audit(action.id)]}
                for action in self.approvals(status=None, thread_id=thread_id)
            ],
            "traces": [trace.model_dump(mode="json") for trace in self.traces(thread_id=thread_id, limit=None)],
        }

    def delete_thread(self, thread_id: str) -> None:
        """Delete a thread's messages, checkpoints and traces. Its open approvals are withdrawn; the ledger stays."""
        if not self._entrance.delete_thread(checked_id("thread_id", thread_id)):
            raise NoThreadError(thread_id)

    def forget(self, user_id: str) -> int:
        """Delete a user's threads on this desk, and blank their ledger rows. Gives the number of threads."""
        theirs = self.threads(user_id=checked_id("user_id", user_id))
        deleted = sum(self._entrance.delete_thread(thread.thread_id) for thread in theirs)
        blank_user(self._desk.database, self._desk.name, user_id)
        self._desk.database.scrub()
        return deleted

    def traces(
        self,
        *,
        thread_id: str | None = None,
        kind: Kind | None = None,
        name: str | None = None,
        limit: int | None = 1000,
    ) -> list[Trace]:
        """The latest tool calls and model calls, oldest first."""
        check_choice("kind", kind, Kind)
        return read_traces(self._desk.database, self._desk.name, thread_id, kind, name, limit)

    def metrics(self) -> dict[str, dict[str, float]]:
        """For each tool: `total_calls`, `success_rate`, and `avg_`, `min_` and `max_duration_ms`."""
        return tool_metrics(self._desk.database, self._desk.name)
