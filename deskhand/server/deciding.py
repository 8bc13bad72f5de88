"""A decision that is sent again under its `Idempotency-Key` gets its first reply, from any worker."""

from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from typing import TypeVar, cast

from deskhand import workers
from deskhand.assistant import Assistant
from deskhand.checkpoints.receipts import find_receipt, keep_receipt, receipt_key
from deskhand.server.reading import own_action
from deskhand.server.service import seen_by
from deskhand.server.tokens import Identity
from deskhand.state.replies import Reply

R = TypeVar("R", bound=Reply | None)


async def decide_once(
    assistant: Assistant, user: Identity, verb: str, id: str, key: str | None, decide: Callable[[], Awaitable[R]]
) -> R:
    action = await workers.in_thread(lambda: own_action(assistant, user, id))
    if not (receipt := receipt_key(key, verb, id, user.user_id)):
        return seen_by(user, await decide())
    lock = ExitStack()
    try:
        # A repeat that overtakes the first request waits for its reply.
        session = await workers.in_thread(lambda: lock.enter_context(assistant.setup.database.hold(receipt)))
        made, reply = await workers.in_thread(lambda: find_receipt(session, action.thread, receipt))
        if not made:
            reply = await decide()
            await workers.in_thread(lambda: keep_receipt(session, action.thread, receipt, reply))
    finally:
        await workers.in_thread(lock.close)
    return seen_by(user, cast(R, reply))
