"""Building the reply. Outcomes and open approvals are told by code, from the ledger."""

from typing import Any, Literal

from deskhand.checkpoints.conversation import keep_cited, record_unanswered
from deskhand.checkpoints.ledger import Action
from deskhand.checkpoints.threads import record_reply
from deskhand.graphs.answer import Answer, lacked_documents, model_answer
from deskhand.graphs.run import Run
from deskhand.state.graph import Turn
from deskhand.state.language import Language
from deskhand.state.replies import ExecutedAction, Reply
from deskhand.state.text import say


def conclude(run: Run, turn: Turn) -> Reply:
    """Store what the customer is told, in the transaction that marks each outcome as told."""
    transcript, language = run.transcript, run.thread.language
    waiting = bool(transcript.open_calls())
    for_a_person = run.thread.handed_off and transcript.awaits_answer() and not transcript.this_turn("calls")
    answering = not waiting and transcript.awaits_answer() and not for_a_person
    untold = run.untold()
    ended = [action for action in untold if action.ended]
    pending = [action for action in untold if action.status == "pending"]
    error = turn.get("error") if answering else None

    answer = model_answer(run, turn, waiting) if waiting or answering else Answer()
    told = [_outcome(action, language) for action in ended]
    if error:  # the model will not tell of the writes that needed no approval, and a customer would ask again
        of_turn = run.ledger.of_turn(run.thread.key, transcript.turn)
        told += [_outcome(a, language) for a in of_turn if a.told and a.approver is None and a.status == "succeeded"]
    if answering:
        told.append(answer.text or _in_place_of_text(run, error, outcome_told=bool(ended or pending)))
    stored = _joined(told) or (_joined(_prompts(pending, language)) if answering else "")
    if waiting:
        response = _joined(
            [stored, answer.text, *_prompts([a for a in pending if a.turn == transcript.turn], language)]
        )
    elif for_a_person:  # the caller gets a sentence, but the conversation does not: the assistant is quiet
        response = stored or say("with_a_person", language)
    else:
        response = stored or _joined(_prompts(pending, language)) or _last_words(run)

    status: Literal["done", "waiting", "handed_off", "error"] = (
        "waiting" if waiting else "error" if error else "handed_off" if run.thread.handed_off else "done"
    )
    reply = Reply(
        thread_id=run.thread.thread_id,
        status=status,
        response=response,
        actions_executed=_executed(run, ended),
        approvals=[action.approval() for action in pending],
        sources=answer.sources,
        unsupported=answer.unsupported,
        error=error["code"] if error else run.refusal,
    )
    with run.session.transaction():
        if stored:
            message_id = turn["draft"]["id"] if answering and "draft" in turn else None
            fields = _message(run, stored, answer if answering else Answer(), ended)
            transcript.append("answer" if answering else "note", fields, message_id=message_id)
        if waiting and answer.text:
            transcript.append("aside", _message(run, answer.text, answer, []))
        if answering and lacked_documents(run, turn):
            record_unanswered(run.session, run.thread, transcript.turn)
        for action in ended:
            run.ledger.update(action, told=True)
        record_reply(run.session, run.thread.key, transcript.turn, reply)
    run.reply, run.ending = reply, True
    return reply


def _message(run: Run, text: str, answer: Answer, ended: list[Action]) -> dict[str, Any]:
    marks = {
        "unsupported": answer.unsupported,
        "citations": keep_cited(run.session, run.thread.key, answer.sources),
        "receipts": [action.id for action in ended if action.approver and action.status == "succeeded"],
    }
    marks = {name: values for name, values in marks.items() if values}
    return {"content": text, "response_metadata": marks} if marks else {"content": text}


def _in_place_of_text(run: Run, error: dict[str, str] | None, outcome_told: bool) -> str:
    language = run.thread.language
    if run.thread.handed_off:
        return say("handed_off", language)
    if error and error["code"] == "max_iterations_reached":
        return say("max_iterations_reached", language)
    if error:
        return say("cannot_answer", language, cause=error["text"])
    return "" if outcome_told else say("empty_reply", language)


def _outcome(action: Action, language: Language) -> str:
    message: str = (action.result or {}).get("message", "")
    if action.status == "failed" and (partly := _partly_done(action, language)):
        return f"{partly} {message}".strip()
    if action.status in ("succeeded", "failed"):
        return f"{say(action.status, language, what=action.description)} {message}".strip()
    return message


def _partly_done(action: Action, language: Language) -> str:
    """A workflow may stop after an approved step took effect, and "not done" would then be false."""
    if not (action.plan and action.result):
        return ""
    reports = action.result.get("data", {}).get("steps", {})
    approved = {name: step["description"] for name, step in action.plan["steps"].items()}
    undone = {report.get("undoes") for report in reports.values() if report["status"] == "success"}
    stand = {name for name, report in reports.items() if report["status"] == "success"} - undone
    done = [what for name, what in approved.items() if name in stand]
    if not done:
        return ""
    left = [
        approved.get(name, name) for name, report in reports.items() if name not in stand and "undoes" not in report
    ]
    return f"{say('succeeded', language, what='; '.join(done))} {say('failed', language, what='; '.join(left))}"


def _prompts(pending: list[Action], language: Language) -> list[str]:
    lines = [
        say("confirm" if a.approver == "customer" else "with_staff", language, what=a.description) for a in pending
    ]
    if sum(action.approver == "customer" for action in pending) == 1:
        lines[[a.approver for a in pending].index("customer")] += f" {say('yes_or_no', language)}"
    return lines


def _last_words(run: Run) -> str:
    """For a run that had nothing left to do: the answer that a dead process could not deliver."""
    said = (e for e in reversed(run.transcript.entries) if e.kind in ("answer", "note", "staff"))
    return next((str(entry.fields["content"]) for entry in said), say("empty_reply", run.thread.language))


def _executed(run: Run, ended: list[Action]) -> list[ExecutedAction]:
    executed = dict(run.executed)
    for action in ended:
        if action.result and not any(executed[key].result == action.result for key in action.calls if key in executed):
            executed[action.calls[0]] = ExecutedAction(
                function=action.function, arguments=action.arguments, result=action.result
            )
    return [executed[key] for key in sorted(executed, key=lambda key: [int(part) for part in key.split(".")])]


def _joined(paragraphs: list[str]) -> str:
    return "\n\n".join(paragraph for paragraph in paragraphs if paragraph)
