"""The harness's own record of what it asked for, and of what came of each call."""

import random
from dataclasses import dataclass, field
from typing import Literal

BackEnd = Literal["keyed", "keyless", "lookup"]
Outage = Literal["cut", "restart", "crash"]  # of the connection that holds a lock; of the server, clean or not

# What two members of staff do at the same moment, for each ten refunds of a back end.
_RACES = [("approve", "approve")] * 7 + [("approve", "reject"), ("reject", "reject"), ()]


@dataclass
class Call:
    name: str  # unique; a decision is made under this name, so the ledger's `decided_by` points to one call
    method: str
    outcome: str
    won: bool = False  # a decision that was acknowledged, or cut off and then seen in the ledger
    outage: Outage | None = None  # the one that was aimed at this call, and took place
    survivor: bool = False  # its worker was started before the server's latest restart
    rehearsal: bool = False  # a replay whose reply said so


@dataclass
class Refund:
    order: int
    cents: int
    back_end: BackEnd
    race: tuple[str, ...]
    calls: list[Call] = field(default_factory=list)
    troubles: list[str] = field(default_factory=list)  # why its thread counts as stuck
    outage: Outage | None = None  # planned for when its write is on its way

    @property
    def thread_id(self) -> str:
        return f"order-{self.order}"

    def winners(self, method: str) -> list[Call]:
        return [call for call in self.calls if call.won and call.method == method]


def plan(count: int, seed: int, with_outages: bool) -> list[Refund]:
    dice = random.Random(seed)
    back_ends: list[BackEnd] = ["keyed", "keyless", "lookup"] if with_outages else ["keyed", "keyless"]
    refunds = []
    for order in range(count):
        nth, which = divmod(order, len(back_ends))
        refunds.append(Refund(order, dice.randrange(100, 50_000), back_ends[which], _RACES[nth % 10]))
    if with_outages:
        sure_to_be_sent = [refund for refund in refunds if refund.race == ("approve", "approve")]
        restarts: list[Outage] = ["restart", "crash"]
        cuts: list[Outage] = ["cut"]
        outages = restarts * max(2, count // 33) + cuts * max(12, count // 5)
        for refund, outage in zip(sure_to_be_sent, outages, strict=False):
            refund.outage = outage
    dice.shuffle(refunds)
    return refunds
