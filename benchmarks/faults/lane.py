"""Two workers that take one refund at a time from the request to its decision."""

import random
import statistics
import threading
import time
from collections import defaultdict, deque
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Any

from benchmarks.faults.desk import PATIENCE_SECONDS, PING, PONG, TRAVEL_SECONDS, Setup, patiently
from benchmarks.faults.log import Call, Outage, Refund
from benchmarks.faults.worker import Blow, Outcome, Worker
from deskhand import Assistant

if TYPE_CHECKING:
    from benchmarks.faults.outages import Outages

# The share of calls with a kill timed from their start, and from the back end's commit.
_KILL_SHARES = {
    "chat": (0.1, 0.0),
    "approve": (0.35, 0.4),
    "reject": (0.3, 0.0),
    "recover": (0.15, 0.15),
    "replay": (0.3, 0.3),
}
_STRAY_CUT_SHARE = 0.25  # of the calls with no other blow, at any moment
_REPLAY_SHARE = 0.4  # of the moments before and after a decision
_CALL_NUMBERS = count()


class Lane:
    def __init__(self, setup: Setup, observer: Assistant, seed: int, outages: "Outages | None") -> None:
        self._workers = Worker(setup), Worker(setup)
        self._observer = observer
        self._seed = seed
        self._replays = setup.replays
        self._outages = outages
        self._restarts_before: dict[str, int] = {}  # by the time of each process's first call
        self._durations: dict[str, deque[float]] = defaultdict(lambda: deque([0.05], maxlen=15))
        self._timing = threading.Lock()

    def close(self) -> None:
        for worker in self._workers:
            worker.kill()

    def play(self, refund: Refund) -> None:
        dice = random.Random(f"{self._seed} {refund.order}")
        asked = self._chat(refund, f"refund_{refund.back_end} {refund.order} {refund.cents}", dice)
        if asked.kind != "replied" or len(asked.value.approvals) != 1:
            refund.troubles.append(f"The request opened no single approval: {asked}")
            return
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(Worker.start, self._workers))  # or the one that must restart would always lose
            racers = [
                pool.submit(self._decide, worker, refund, method, asked.value.approvals[0].id, dice.random())
                for worker, method in zip(self._workers, refund.race, strict=False)
            ]
        for racer in racers:
            racer.result()
        if refund.race and not any(call.won for call in refund.calls):
            refund.troubles.append("No decision could be taken.")
        self._replay(self._workers[1], refund, asked.value.approvals[0].id, dice)
        # The rest wait for another lane's `recover`, or for the last one.
        if any(call.outcome in ("killed", "try_again") for call in refund.calls) and dice.random() < 0.5:
            self._call(self._workers[0], refund, "recover", {}, dice)

    def probe(self, refund: Refund) -> None:
        """A thread that is not stuck answers a new message, and has one result for its one tool call."""
        answer = self._chat(refund, PING, None)
        if answer.kind != "replied" or answer.value.status != "done" or PONG not in answer.value.response:
            refund.troubles.append(f"A new message was not answered: {answer}")
        history = patiently(lambda: self._observer.history(refund.thread_id))
        calls = [call["id"] for message in history if message.type == "ai" for call in message.tool_calls]
        results = [message.tool_call_id for message in history if message.type == "tool"]
        if len(calls) != 1 or calls != results:
            refund.troubles.append(f"The transcript has calls {calls} and results {results}.")
        rows = patiently(lambda: self._observer.approvals(status=None, thread_id=refund.thread_id))
        if len(rows) != 1:
            refund.troubles.append(f"The ledger has no single row: {rows}")

    def _chat(self, refund: Refund, text: str, dice: random.Random | None) -> Outcome:
        user = f"customer-{refund.order}"
        arguments = {"text": text, "thread_id": refund.thread_id, "user_id": user, "idempotency_key": text}
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            outcome = self._call(self._workers[refund.order % 2], refund, "chat", arguments, dice)
            if outcome.kind not in ("killed", "try_again") or time.monotonic() > deadline:
                return outcome

    def _decide(self, worker: Worker, refund: Refund, method: str, approval_id: str, seed: float) -> None:
        dice, deadline = random.Random(seed), time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            self._replay(worker, refund, approval_id, dice, _REPLAY_SHARE)
            outcome = self._call(worker, refund, method, {"id": approval_id, "staff": True}, dice)
            if outcome.kind == "refused" and refund.outage:
                # The winner may have lost its lock and still be sending: take its thread over now.
                self._call(worker, refund, "recover", {}, None)
            decided = self._note_winner(refund)
            # Half of those who got no reply press the button again, though the decision stands.
            if outcome.kind not in ("killed", "try_again") or (decided and dice.random() < 0.5):
                self._replay(worker, refund, approval_id, dice, _REPLAY_SHARE)
                return

    def _replay(self, worker: Worker, refund: Refund, approval_id: str, dice: random.Random, share: float = 1) -> None:
        if not self._replays or dice.random() >= share:
            return
        decision = {"type": "approve", "by": "replayer", "staff": True, **dice.choice([{}, {"id": approval_id}])}
        # While the approval waits, a resume of an old pause is a real decision. Afterwards it must count for nothing.
        resumes = any(call.won for call in refund.calls) and dice.random() < 0.5
        arguments = {"resume": {"decisions": [decision]} if resumes else None, "edit": dice.random() < 0.4}
        self._call(worker, refund, "replay", {"thread_id": refund.thread_id, "seed": dice.random(), **arguments}, dice)

    def _note_winner(self, refund: Refund) -> bool:
        """A call that was cut off cannot say whether its decision was recorded, so look in the ledger now."""
        cut_off = [call for call in refund.calls if call.outcome in ("killed", "try_again")]
        if not cut_off:
            return False
        rows = patiently(lambda: self._observer.approvals(status=None, thread_id=refund.thread_id))
        deciders = {row.decided_by for row in rows if row.decided_by}
        for call in cut_off:
            call.won = call.won or call.name in deciders
        return bool(deciders)

    def _call(
        self, worker: Worker, refund: Refund, method: str, arguments: dict[str, Any], dice: random.Random | None
    ) -> Outcome:
        name, deciding = f"call-{next(_CALL_NUMBERS)}", method in ("approve", "reject")
        worker.start()
        began = time.monotonic()
        call = Call(name, method, "under way")
        if self._outages:
            restarts = self._outages.restarts
            call.survivor = restarts > self._restarts_before.setdefault(worker.name, restarts)
        blow = self._draw_blow(worker, refund, call, dice) if dice else None
        outcome = worker.call(name, method, {**arguments, "by": name} if deciding else arguments, blow)
        call.outcome, call.won = outcome.kind, deciding and outcome.kind == "replied"
        call.rehearsal = method == "replay" and outcome.value is True
        refund.calls.append(call)
        if outcome.kind == "replied":
            with self._timing:
                self._durations[method].append(time.monotonic() - began)
        elif outcome.kind == "try_again":
            time.sleep(0.2)
        elif outcome.kind == "broke" or (outcome.kind == "refused" and outcome.value != "already_decided"):
            refund.troubles.append(f"{method}: {outcome.value}")
        return outcome

    def _draw_blow(self, worker: Worker, refund: Refund, call: Call, dice: random.Random) -> Blow | None:
        def cause(outage: Outage) -> None:
            if self._outages and self._outages.cause(outage, worker.name):
                call.outage = outage

        from_start, from_commit = _KILL_SHARES[call.method]
        roll, fraction = dice.random(), dice.random()
        with self._timing:  # anywhere in a call as long as the recent ones, and a little beyond
            any_moment = fraction * 1.2 * statistics.median(self._durations[call.method])
        if refund.outage and call.method == "approve":  # of the two who race, only the winner sends
            return Blow("send", fraction * TRAVEL_SECONDS, partial(cause, refund.outage))
        if roll < from_start:
            return Blow("start", any_moment)
        if roll < from_start + from_commit:
            return Blow("commit", fraction * 1.5 * TRAVEL_SECONDS)
        if self._outages and dice.random() < _STRAY_CUT_SHARE:
            return Blow("start", any_moment, partial(cause, "cut"))
        return None
