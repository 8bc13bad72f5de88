"""One whole run: play every refund, recover, probe every thread, and count."""

import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory

from benchmarks.faults.backends import Books
from benchmarks.faults.desk import Control, Setup, Till, open_assistant, patiently
from benchmarks.faults.lane import Lane
from benchmarks.faults.log import Refund, plan
from benchmarks.faults.tally import Tally, tally
from benchmarks.faults.worker import Worker
from benchmarks.postgres import Postgres
from deskhand.state.errors import StorageError


def run(
    *,
    refunds: int,
    workers: int,
    seed: int,
    database: str | None,
    postgres: bool,
    control: Control | None,
    replays: bool,
) -> Tally:
    log = plan(refunds, seed, with_outages=postgres)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="deskhand-faults-")))
        books = Books(folder / "backends.db")
        books.create()
        outages = None
        if postgres:
            from benchmarks.faults.outages import Outages  # it needs the `postgres` extra

            server = stack.enter_context(Postgres(fsync="on"))
            database, outages = server.url, stack.enter_context(closing(Outages(server)))
        name = f"faults-{uuid.uuid4().hex[:8]}"
        setup = Setup(database or str(folder / "desk.db"), name, books, control, postgres, replays)
        observer = stack.enter_context(open_assistant(setup, Till(books)))  # it only reads
        lanes = [stack.enter_context(closing(Lane(setup, observer, seed, outages))) for _ in range(workers // 2)]

        _share(lanes, Lane.play, log)
        patiently(lambda: _recover(setup))
        # Read before the probes: a new message would finish what `recover` had missed.
        ledger = {row.thread_id: row.status for row in patiently(lambda: observer.approvals(status=None))}
        _share(lanes, Lane.probe, log)
        return tally(log, books.payments(), ledger)


def _recover(setup: Setup) -> None:
    worker = Worker(setup)
    try:
        outcome = worker.call("last-recovery", "recover", {}, None)
    finally:
        worker.kill()
    if outcome.kind == "try_again":
        raise StorageError(outcome.value)
    if outcome.kind != "replied":
        raise RuntimeError(f"The last recover() failed: {outcome.value}")


def _share(lanes: Sequence[Lane], work: Callable[[Lane, Refund], None], refunds: Sequence[Refund]) -> None:
    free: SimpleQueue[Lane] = SimpleQueue()
    for lane in lanes:
        free.put(lane)

    def on_a_free_lane(refund: Refund) -> None:
        lane = free.get()
        try:
            work(lane, refund)
        finally:
            free.put(lane)

    with ThreadPoolExecutor(len(lanes)) as pool:
        list(pool.map(on_a_free_lane, refunds))
