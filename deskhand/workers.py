"""Threads for calls that may never return.

`ThreadPoolExecutor` will not do: hung calls would use up its workers, and it joins them at exit.
"""

import asyncio
import contextvars
import inspect
import os
import queue
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")

_IDLE_SECONDS = 30
_idle: "list[queue.SimpleQueue[Callable[[], None]]]" = []


def start(function: Callable[[], T]) -> Future[T]:
    """Run `function` now on a daemon thread, in a copy of the caller's context. It cannot be cancelled."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()
    context = contextvars.copy_context()

    def job() -> None:
        try:
            future.set_result(context.run(function))
        except BaseException as error:
            future.set_exception(error)

    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = queue.SimpleQueue()
        threading.Thread(target=_work, args=(inbox,), name="deskhand-worker", daemon=True).start()
    inbox.put(job)
    return future


async def in_thread(function: Callable[[], T]) -> T:
    """Await `function`. If the caller is cancelled, it still runs to its end."""
    return await asyncio.wrap_future(start(function))


def resolve(value: T | Awaitable[T], loop: asyncio.AbstractEventLoop | None, timeout: float) -> T:
    """The value of a sync or async call. A coroutine runs on the async caller's loop, if there is one."""
    if not inspect.isawaitable(value):
        return value

    async def bounded() -> Any:
        return await asyncio.wait_for(value, timeout)

    future = asyncio.run_coroutine_threadsafe(bounded(), loop if loop and loop.is_running() else _own_loop())
    # The margin matters only if that loop stops or is blocked.
    result: T = future.result(timeout + 5)
    return result


def _work(inbox: "queue.SimpleQueue[Callable[[], None]]") -> None:
    while True:
        try:
            inbox.get(timeout=_IDLE_SECONDS)()
        except queue.Empty:
            try:
                _idle.remove(inbox)
                return
            except ValueError:  # taken just now, so a job is on its way
                continue
        _idle.append(inbox)


@cache
def _own_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="deskhand-loop", daemon=True).start()
    return loop


if hasattr(os, "register_at_fork"):  # a forked child has none of its parent's threads
    os.register_at_fork(after_in_child=_idle.clear)
    os.register_at_fork(after_in_child=_own_loop.cache_clear)
