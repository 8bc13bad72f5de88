"""While a thread is handed off, staff write to it and the model is not called."""

from deskhand.checkpoints.threads import save_thread
from deskhand.graphs.run import Run
from deskhand.state.errors import InputError
from deskhand.state.text import say


def staff_reply(run: Run, text: str, by: str) -> None:
    taking_over, run.thread.handed_off = not run.thread.handed_off, True
    with run.session.transaction(durable=True):
        save_thread(run.session, run.thread)
        run.transcript.append("staff", {"content": text, "name": "staff", "response_metadata": {"by": by}})
    if taking_over:
        run.announce("handed_off")


def hand_back(run: Run, by: str | None) -> None:
    if not run.thread.handed_off:
        raise InputError(f"Thread {run.thread.thread_id!r} is not handed off, so there is nothing to hand back.")
    run.thread.handed_off = False
    # As the turn's answer, it keeps the model from replying later to a message that was meant for a person.
    closes_turn = run.transcript.awaits_answer() and not run.transcript.open_calls()
    fields = {"content": say("handed_back", run.thread.language), "response_metadata": {"by": by}}
    with run.session.transaction(durable=True):
        save_thread(run.session, run.thread)
        run.transcript.append("answer" if closes_turn else "note", fields)
    run.announce("handed_back")
