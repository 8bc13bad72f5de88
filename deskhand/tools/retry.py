"""One try of a tool's code under its time-out, and what its failure means."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace
from typing import Any

from deskhand import workers
from deskhand.backoff import backoff
from deskhand.state.errors import ToolError
from deskhand.state.language import Language
from deskhand.state.results import Result, coded, failure, from_tool_error
from deskhand.state.text import say
from deskhand.tools.declare import Tool

logger = logging.getLogger("deskhand")

FIRST_WAIT_SECONDS = 0.2
LONGEST_WAIT_SECONDS = 10.0

# httpx, requests, aiohttp and urllib share no base class with the built-in errors.
_TIMEOUTS = {"TimeoutError", "TimeoutException", "Timeout"}
_CONNECTION_ERRORS = {"ConnectionError", "TransportError", "ClientConnectionError", "URLError", "gaierror"}


class ErrorResult(Exception):
    """A foreign tool's report of failure. The model may read it, but it does not say that nothing changed."""


@dataclass(frozen=True)
class Attempt:
    value: Any = None
    failure: Result | None = None
    clean: bool = True  # a failure that surely changed nothing
    transient: bool = False  # a failure that another try may mend
    abandoned: Future[Any] | None = None  # the call, if it was still running at the time-out
    error: Exception | None = None  # what was raised, unless it was the tool's own answer


def attempt(
    tool: Tool,
    code: Callable[[], Any | Awaitable[Any]],
    language: Language,
    loop: asyncio.AbstractEventLoop | None,
) -> Attempt:
    future = workers.start(lambda: workers.resolve(code(), loop, tool.timeout))
    if not wait([future], tool.timeout).done:
        timed_out = coded("EXECUTION_TIMEOUT", language)
        return Attempt(failure=timed_out, clean=False, transient=True, abandoned=future, error=TimeoutError())
    error = future.exception()
    if error is None:
        return Attempt(future.result())
    if isinstance(error, KeyboardInterrupt):
        raise error
    outcome = _failed(tool, error, language)
    return (
        replace(outcome, error=error) if isinstance(error, Exception) and not isinstance(error, ToolError) else outcome
    )


def with_retries(tool: Tool, try_once: Callable[[], Attempt]) -> Attempt:
    """For code that changes nothing: reads and hooks."""
    outcome, tries = try_once(), 1
    while outcome.transient and back_off(tool, outcome, tries):
        outcome, tries = try_once(), tries + 1
    return outcome


def back_off(tool: Tool, outcome: Attempt, tries: int) -> bool:
    """Wait before the next try, or say that there will be none."""
    asked = (outcome.failure or {}).get("retry_after") or 0
    if tries >= tool.attempts or asked > LONGEST_WAIT_SECONDS:
        return False
    time.sleep(max(asked, backoff(tries, FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS)))
    return True


def _failed(tool: Tool, error: BaseException, language: Language) -> Attempt:
    if isinstance(error, ToolError):
        again = error.recoverable and error.status != "unauthorized"
        return Attempt(failure=from_tool_error(error), transient=again)
    if isinstance(error, ErrorResult):
        return Attempt(failure=from_tool_error(ToolError(str(error) or say("tool_failed", language))), clean=False)
    # Any other text may hold a secret, so it goes to the log alone.
    logger.warning("Tool %s raised %s", tool.name, type(error).__name__, exc_info=error)
    status = _http_status(error)
    if isinstance(error, PermissionError) or status in (401, 403):
        # The system's own error, or a later request's refusal, may come after the payment.
        on_purpose = isinstance(error, PermissionError) and error.errno is None
        return Attempt(failure=coded("AUTHENTICATION_FAILED", language), clean=on_purpose)
    kinds = {kind.__name__ for kind in type(error).__mro__}
    if kinds & _TIMEOUTS:
        return Attempt(failure=coded("EXECUTION_TIMEOUT", language), clean=False, transient=True)
    transient = status in (429, 502, 503, 504) if status else bool(kinds & _CONNECTION_ERRORS)
    result = failure("error", say("tool_failed", language), recoverable=transient)
    return Attempt(failure=result, clean=False, transient=transient)


def _http_status(error: BaseException) -> int | None:
    """The status of an HTTP client's error: on its response (httpx, requests), or on itself (the others)."""
    for holder in (getattr(error, "response", None), error):
        for name in ("status_code", "status"):
            if isinstance(status := getattr(holder, name, None), int):
                return status
    return None
