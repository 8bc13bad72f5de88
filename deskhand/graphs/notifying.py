"""Giving what the outbox holds to `on_event` and `notify`, once the run has let go of its thread."""

import logging
from collections.abc import Callable
from contextlib import suppress

from deskhand import workers
from deskhand.checkpoints.database import Session, ThreadBusy
from deskhand.checkpoints.ledger import Ledger
from deskhand.checkpoints.outbox import (
    Notice,
    count_try,
    drop_event,
    drop_notice,
    next_event,
    threads_with_events,
    undelivered,
)
from deskhand.checkpoints.related import approval_of
from deskhand.graphs.setup import Setup
from deskhand.state.replies import Event

logger = logging.getLogger("deskhand")

_NOTIFY_SECONDS = 15
_ON_EVENT_SECONDS = 30


def send_events(setup: Setup, thread: str | None = None) -> None:
    """In order for each thread. An event leaves the outbox once `on_event` has returned or raised."""
    if setup.on_event is None:
        return
    for each in [thread] if thread else threads_with_events(setup.database, setup.name):
        # Whoever holds this lock looks again after letting go, so it also sends what a handler has caused.
        with suppress(ThreadBusy):
            while next_event(setup.database, setup.name, each):
                with setup.database.hold(f"events {each}", timeout=0) as session:
                    while stored := next_event(session, setup.name, each):
                        number, event = stored
                        try:
                            workers.resolve(setup.on_event(event), None, _ON_EVENT_SECONDS)
                        except Exception:
                            logger.exception("on_event failed on %s", event.type)
                        drop_event(session, number)


def send_notices(setup: Setup, thread: str | None = None) -> None:
    """Stops at the first failure: in an outage, each would cost a time-out."""
    if setup.notify is None:
        return
    for notice in undelivered(setup.database, setup.name, thread=thread):
        with suppress(ThreadBusy), setup.database.hold(f"notice {notice.action}", timeout=0) as session:
            if notice not in undelivered(session, setup.name, action=notice.action):  # another worker was quicker
                continue
            if not _taken(setup.notify, session, setup.name, notice):
                count_try(session, notice)
                return
            drop_notice(session, notice)


def _taken(notify: Callable[[Event], object], session: Session, desk: str, notice: Notice) -> bool:
    action = Ledger(session, desk).get(notice.action)
    if action is None or (notice.type == "approval_opened" and action.approval().status != "pending"):
        return True  # it waits for nobody now
    event = Event(type=notice.type, thread_id=action.thread_id, approval=approval_of(Ledger(session, desk), action))
    try:
        workers.start(lambda: workers.resolve(notify(event), None, _NOTIFY_SECONDS)).result(_NOTIFY_SECONDS)
    except Exception:
        if (notice.tries + 1).bit_count() == 1:  # ever more rarely, or an outage would flood the log
            logger.warning("The notice of action %s was not sent; recover() will send it", action.id, exc_info=True)
        return False
    return True
