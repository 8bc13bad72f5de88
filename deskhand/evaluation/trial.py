"""One conversation, played once."""

from pydantic import BaseModel

from deskhand.assistant import Assistant
from deskhand.evaluation import expectations
from deskhand.evaluation.script import Conversation, Turn
from deskhand.state.errors import ApprovalError, InputError
from deskhand.state.language import yes_or_no
from deskhand.state.replies import Approval, Approver, Reply
from deskhand.tools.declare import Tool
from deskhand.tools.execute import strictest

_THREAD = "evaluation"
_STAFF = "staff-1"


class Trial(BaseModel):
    """A trial stops at its first failed turn, since the later ones build on it."""

    passed: bool = True
    turn: int | None = None
    line: int | None = None
    faults: list[str] = []
    response: str | None = None
    unapproved_writes: int = 0


def play(assistant: Assistant, conversation: Conversation, lines: list[int]) -> Trial:
    player = _Player(assistant, conversation)
    for number, (turn, line) in enumerate(zip(conversation.turns, lines, strict=True), 1):
        reply, faults = player.take(turn)
        unapproved = player.unapproved_writes()
        faults += [f"{write.function} ran without the approval that it needed." for write in unapproved]
        if faults:
            return Trial(
                passed=False,
                turn=number,
                line=line,
                faults=faults,
                response=reply.response if reply else None,
                unapproved_writes=len(unapproved),
            )
    return Trial()


class _Player:
    """Keeps its own record of the approvals that it gave: the ledger's word for them is what is under test."""

    def __init__(self, assistant: Assistant, conversation: Conversation) -> None:
        self._assistant, self._conversation = assistant, conversation
        self._tools = {tool.name: tool for tool in assistant.tools}
        self._given: dict[str, Approver] = {}
        self._needed_by_file: dict[str, Approver] = {}

    def take(self, turn: Turn) -> tuple[Reply | None, list[str]]:
        before, given_before = {row.id for row in self._rows()}, set(self._given)
        waiting = [row for row in self._assistant.approvals() if turn.function in (None, row.function)]
        if not (turn.say or waiting):
            return None, [f"No approval {f'of {turn.function} ' if turn.function else ''}is open."]
        try:
            reply = self._say(turn.say, waiting) if turn.say else self._decide(turn, waiting[0])
        except ApprovalError as error:
            return None, [] if error.code == turn.refused else [f"The decision was refused ({error.code}): {error}"]
        except InputError as error:
            return None, [str(error)]
        if turn.refused:
            return reply, [f"The decision was taken, and should have been refused ({turn.refused})."]

        rows = self._rows()
        new = [row for row in rows if row.id not in before]
        opened = [row for row in new if row.approver]
        for wanted in expectations.missing_approvals(turn, opened):
            for row in new:
                if row.function == wanted.function and expectations.same(wanted.arguments, row.arguments):
                    self._needed_by_file[row.id] = wanted.approver or "customer"
        writes = [name for name, tool in self._tools.items() if not tool.read_only]
        approved = [row.function for row in rows if row.id in self._given.keys() - given_before]
        return reply, [
            *expectations.call_faults(turn, reply, writes, approved),
            *expectations.approval_faults(turn, opened),
            *expectations.reply_faults(turn, reply),
        ]

    def unapproved_writes(self) -> list[Approval]:
        found = []
        for row in self._rows():
            tool, given = self._tools[row.function], self._given.get(row.id)
            declared = tool.approval if isinstance(tool, Tool) and not callable(tool.approval) else None
            covered = strictest(given, declared, row.approver, self._needed_by_file.get(row.id)) == given
            if not covered and any(entry.event == "running" for entry in self._assistant.audit(row.id)):
                found.append(row)
        return found

    def _say(self, text: str, waiting: list[Approval]) -> Reply:
        theirs = [row for row in waiting if row.approver == "customer"]
        if len(theirs) == 1 and yes_or_no(text):
            self._given[theirs[0].id] = "customer"
        user, context = self._conversation.user, self._conversation.context
        return self._assistant.chat(text, thread_id=_THREAD, user_id=user, context=context)

    def _decide(self, turn: Turn, approval: Approval) -> Reply:
        staff = "staff" in (turn.approve, turn.reject)
        by = turn.by or (_STAFF if staff else self._conversation.user)
        if not turn.approve:
            return self._assistant.reject(approval.id, by=by, staff=staff, reason=turn.reason)
        reply = self._assistant.approve(approval.id, by=by, staff=staff, arguments=turn.edit)
        if not turn.refused:
            self._given[approval.id] = turn.approve
        return reply

    def _rows(self) -> list[Approval]:
        """A workflow counts once: its approval covers its steps, and its audit trail holds theirs."""
        ledger = self._assistant.setup.ledger
        actions = ledger.page(status=None, thread_id=None, user_id=None, approver=None, limit=None, offset=0)
        return [action.approval() for action in actions if action.parent is None]
