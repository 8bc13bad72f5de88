"""Each tool call and model call leaves a row, kept for `KEPT_DAYS`, a log line, and an OpenTelemetry span.

Only OpenTelemetry's API package is used, so spans go nowhere until the app installs an SDK.
"""

import json
import logging
import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal

from opentelemetry import trace

from deskhand.checkpoints.database import Session, insert, paged, where
from deskhand.checkpoints.threads import Thread, thread_id_of, thread_key
from deskhand.state.records import Trace
from deskhand.state.results import json_text

KEPT_DAYS = 30
_DROPPED_AT_ONCE = 1000

Kind = Literal["tool", "model"]

# By nearest rank, over calls that have their `place` by duration among `total`.
_PERCENTILES = """MIN(CASE WHEN place >= 0.5 * total THEN duration_ms END) AS p50_duration_ms,
                  MIN(CASE WHEN place >= 0.95 * total THEN duration_ms END) AS p95_duration_ms"""


def record_outcome(session: Session, thread: Thread, outcome: "Outcome") -> None:
    row = {"desk": thread.desk, "thread": thread.key, **vars(outcome), "detail": json_text(outcome.detail)}
    insert(session, "traces", row)


def last_cause(session: Session, thread: str) -> str | None:
    """Why the model or the search last failed on this thread."""
    sql = "SELECT detail FROM traces WHERE thread = ? AND status = 'error' ORDER BY number DESC LIMIT 20"
    return next(filter(None, (json.loads(row["detail"]).get("cause") for row in session.rows(sql, thread))), None)


def drop_old_traces(session: Session, desk: str) -> None:
    """Every turn does this, so none may wait for another, or pay for a whole backlog."""
    old = f"SELECT number FROM traces WHERE desk = ? AND started_at < ? ORDER BY started_at LIMIT {_DROPPED_AT_ONCE}"
    session.execute(f"DELETE FROM traces WHERE number IN ({old} {session.skip_locked})", desk, _oldest_kept())


def read_traces(
    session: Session, desk: str, thread_id: str | None, kind: Kind | None, name: str | None, limit: int | None
) -> list[Trace]:
    """The latest `limit`, oldest first."""
    clause, parameters = where(
        {
            "desk = ?": desk,
            "started_at >= ?": _oldest_kept(),
            "thread = ?": None if thread_id is None else thread_key(desk, thread_id),
            "kind = ?": kind,
            "name = ?": name,
        }
    )
    rows = paged(session, f"SELECT * FROM traces {clause} ORDER BY started_at DESC", parameters, limit, 0)
    return [Trace(**row, **json.loads(row["detail"]), thread_id=thread_id_of(row["thread"])) for row in reversed(rows)]


def tool_metrics(session: Session, desk: str) -> dict[str, dict[str, float]]:
    rows = session.rows(
        """SELECT name, COUNT(*) AS total_calls,
                  SUM(CASE WHEN status IN ('success', 'no_results') THEN 1 ELSE 0 END) AS successes,
                  AVG(duration_ms) AS avg_duration_ms, MIN(duration_ms) AS min_duration_ms,
                  MAX(duration_ms) AS max_duration_ms
           FROM traces WHERE desk = ? AND started_at >= ? AND kind = 'tool' GROUP BY name ORDER BY name""",
        *(desk, _oldest_kept()),
    )
    for row in rows:
        row["success_rate"] = row.pop("successes") / row["total_calls"]
    return {row.pop("name"): row for row in rows}


def tool_percentiles(session: Session, desk: str) -> dict[str, dict[str, float]]:
    sql = f"SELECT name, {_PERCENTILES} FROM {_ranked('PARTITION BY name')} GROUP BY name"
    return {row.pop("name"): row for row in session.rows(sql, desk, _oldest_kept(), time.time())}


def tool_calls_between(session: Session, desk: str, start: float, end: float) -> dict[str, Any]:
    """`calls`, `failures` and the percentiles, of all tools together."""
    failures = "COUNT(CASE WHEN status NOT IN ('success', 'no_results') THEN 1 END)"
    sql = f"SELECT COUNT(*) AS calls, {failures} AS failures, {_PERCENTILES} FROM {_ranked('')}"
    return session.rows(sql, desk, start, end)[0]


def _ranked(partition: str) -> str:
    return f"""(SELECT name, status, duration_ms, COUNT(*) OVER ({partition}) AS total,
                       ROW_NUMBER() OVER ({partition} ORDER BY duration_ms) AS place
                FROM traces WHERE desk = ? AND started_at >= ? AND started_at < ? AND kind = 'tool') AS ranked"""


def _oldest_kept() -> float:
    return time.time() - KEPT_DAYS * 86_400


logger = logging.getLogger("deskhand.calls")
_tracer = trace.get_tracer("deskhand")


@dataclass
class Outcome:
    """Filled in by the traced block. `detail` holds a `Trace`'s optional fields."""

    kind: Kind
    name: str
    status: str = "error"
    detail: dict[str, Any] = field(default_factory=dict)
    started_at: float = field(default_factory=lambda: time.time())
    duration_ms: float = 0  # the block may add work done before it: a workflow's steps


def run_span(thread: Thread) -> AbstractContextManager[trace.Span]:
    return _span("invoke_agent", thread.desk, thread, {"gen_ai.agent.name": thread.desk})


@contextmanager
def traced(session: Session, thread: Thread, kind: Kind, name: str) -> Iterator[Outcome]:
    with timed(thread, kind, name) as outcome:
        yield outcome
    record_outcome(session, thread, outcome)


@contextmanager
def timed(thread: Thread, kind: Kind, name: str, provider: str = "") -> Iterator[Outcome]:
    if kind == "tool":
        opening = _span("execute_tool", name, thread, {"gen_ai.tool.name": name, "gen_ai.tool.type": "function"})
    else:
        opening = _span("chat", name, thread, {"gen_ai.request.model": name, "gen_ai.provider.name": provider})
    outcome, started = Outcome(kind, name), time.perf_counter()
    with opening as span:
        yield outcome
        outcome.duration_ms += (time.perf_counter() - started) * 1000
        arguments = outcome.detail.get("arguments") if os.environ.get("DESKHAND_LOG_ARGUMENTS") == "1" else None
        if span.is_recording():
            _describe(span, outcome, arguments)
    shown = "" if arguments is None else f" {json_text(arguments)}"
    logger.info("%s %s took %.1f ms: %s%s", kind, name, outcome.duration_ms, outcome.status, shown)


def _span(operation: str, name: str, thread: Thread, attributes: dict[str, str]) -> AbstractContextManager[trace.Span]:
    return _tracer.start_as_current_span(
        f"{operation} {name}",
        kind=trace.SpanKind.CLIENT if operation == "chat" else trace.SpanKind.INTERNAL,
        attributes={"gen_ai.operation.name": operation, "gen_ai.conversation.id": thread.thread_id, **attributes},
        # An exception's text may hold arguments or a secret.
        record_exception=False,
        set_status_on_exception=False,
    )


def _describe(span: trace.Span, outcome: Outcome, arguments: dict[str, Any] | None) -> None:
    for count in ("input_tokens", "output_tokens"):
        if count in outcome.detail:
            span.set_attribute(f"gen_ai.usage.{count}", outcome.detail[count])
    if arguments is not None:
        span.set_attribute("gen_ai.tool.call.arguments", json_text(arguments))
    if outcome.status not in ("success", "no_results"):
        span.set_attribute("error.type", outcome.status)
        span.set_status(trace.StatusCode.ERROR)
