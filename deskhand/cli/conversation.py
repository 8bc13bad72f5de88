"""The interactive chat, on a terminal or a pipe."""

import json
import shlex
import sys
from contextlib import suppress
from dataclasses import dataclass

from deskhand.assistant import Assistant
from deskhand.cli.replies import failure_of, show_answer, show_how_to_decide
from deskhand.cli.terminal import show, show_error, show_line
from deskhand.state.errors import DeskhandError
from deskhand.state.language import yes_or_no
from deskhand.state.replies import Approval, Reply


@dataclass
class Conversation:
    assistant: Assistant
    thread_id: str
    user_id: str
    as_json: bool

    def run(self) -> None:
        """Answer each line until the input ends. On a pipe, exit with 1 if any line failed."""
        at_terminal = sys.stdin.isatty()
        if at_terminal:
            with suppress(ImportError):  # Windows has none
                import readline  # noqa: F401  (gives `input` line editing)
        show_line(f"Thread {self.thread_id}, as {self.user_id}. Ctrl-D leaves.", err=True)
        failed = False
        with suppress(EOFError, KeyboardInterrupt):
            while True:
                asked = self._open_question()
                prompt = "\nApprove? [yes/no] " if asked else "\nyou> "
                try:
                    line = input(prompt if at_terminal and not self.as_json else "")
                except UnicodeDecodeError:
                    show_error(f"The input is not {sys.stdin.encoding} text. Convert it, and send it again.")
                    failed = True
                    continue
                failed |= not self._answer(line, asked)
        show(err=True)
        show_line(f"To go on, chat again with --thread {shlex.quote(self.thread_id)}", err=True)
        if failed and not at_terminal:
            sys.exit(1)

    def _open_question(self) -> Approval | None:
        """The oldest approval that waits for this customer, shown with its id."""
        waiting = self.assistant.approvals(thread_id=self.thread_id, user_id=self.user_id, approver="customer")
        if waiting and not self.as_json:
            show()
            show_line(f"Approval {waiting[0].id} needs your yes or no: {waiting[0].description}")
        return waiting[0] if waiting else None

    def _answer(self, line: str, asked: Approval | None) -> bool:
        """False if the line could not be answered."""
        try:
            if asked and (agreed := yes_or_no(line)) is not None:
                decide = self.assistant.approve if agreed else self.assistant.reject
                reply = decide(asked.id, by=self.user_id)
            else:
                reply = self._send(line)
        except DeskhandError as error:
            show_error(str(error))
            return False
        if self.as_json:
            show(reply.model_dump_json())
        if reply.status == "error":
            show_error(failure_of(reply))
        elif not self.as_json:
            show_answer(reply)
            for approval in reply.approvals:
                if approval.approver == "staff":
                    show_how_to_decide(self.assistant, approval)
        return reply.status != "error"

    def _send(self, text: str) -> Reply:
        # Tokens are not shown: the reply's text is final only once its citations have been checked.
        for event in self.assistant.stream(text, thread_id=self.thread_id, user_id=self.user_id):
            if event.reply:
                return event.reply
            if event.type == "tool_started":
                arguments = json.dumps(event.arguments or {}, ensure_ascii=False)
                show_line(f"  -> {event.function} {arguments}", err=self.as_json)
            elif event.type == "tool_finished":
                show_line(f"  <- {event.function}: {(event.result or {}).get('status')}", err=self.as_json)
        raise AssertionError("A stream ends with its reply.")
