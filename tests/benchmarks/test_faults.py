import os
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.faults.backends import Payment
from benchmarks.faults.log import Call, Refund
from benchmarks.faults.tally import FAULTS, OUTAGE_ROWS, REPLAY_ROWS, tally
from benchmarks.postgres import programs

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="The fault run needs fork and SIGKILL.")


def fault_run(*options, refunds=40):
    """Each row of the table: a number for each back end (keyed, keyless, then any other), and the total."""
    command = [sys.executable, "-m", "benchmarks.faults", "--refunds", str(refunds), "--workers", "4"]
    done = subprocess.run([*command, *options], cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    header, *lines, _ = done.stdout.splitlines()
    columns = len(header[header.index("keyed") :].split())
    rows = (line.rsplit(maxsplit=columns) for line in lines)
    return {name: [int(number) for number in numbers] for name, *numbers in rows}


def test_races_and_kills_double_and_lose_nothing(database):
    table = fault_run("--database", database)
    assert {fault: table[fault][2] for fault in FAULTS} == dict.fromkeys(FAULTS, 0)
    assert table["unknown"][0] == 0
    assert table["paid"][0] == table["approved"][0]
    for exercised in ("rejected", "undecided", "of those, after the commit"):
        assert min(table[exercised]) > 0, exercised


def test_replays_of_earlier_checkpoints_double_and_lose_nothing(database):
    table = fault_run("--database", database, "--replays", refunds=30)
    assert {fault: table[fault][2] for fault in FAULTS} == dict.fromkeys(FAULTS, 0)
    assert [row for row in REPLAY_ROWS if not table[row][2]] == []


def test_without_the_guard_the_keyless_back_end_pays_twice(database):
    assert fault_run("--database", database, "--control")["doubled"][1] > 0


@pytest.fixture
def private_server():
    if not os.environ.get("TEST_POSTGRES_URL"):
        pytest.skip("PostgreSQL tests are off. Set TEST_POSTGRES_URL.")
    if not programs():
        pytest.skip("This test restarts a server of its own. Put PostgreSQL's `initdb` on the PATH.")
    return "--postgres"


def test_restarts_and_cut_connections_double_and_lose_nothing(private_server):
    table = fault_run(private_server, refunds=36)
    assert {fault: table[fault][-1] for fault in FAULTS} == dict.fromkeys(FAULTS, 0)
    for sure_back_end in (0, 2):
        assert table["paid"][sure_back_end] == table["approved"][sure_back_end]
    assert [row for row in OUTAGE_ROWS if not table[row][-1]] == []


def test_without_the_wait_a_lost_lock_pays_twice(private_server):
    keyed, keyless, lookup, _ = fault_run(private_server, "--control", "wait", refunds=36)["doubled"]
    assert (keyed, keyless) == (0, 0)
    assert lookup > 0


APPROVED = Call("a", "approve", "killed", won=True)
REJECTED = Call("r", "reject", "replied", won=True)
OUTRUN = Call("o", "approve", "refused")
PAID = Payment(1, 500, "a")


@pytest.mark.parametrize(
    ("calls", "payments", "status", "faults"),
    [
        ([APPROVED, OUTRUN], [PAID], "succeeded", []),
        ([APPROVED], [], "unknown", []),
        ([APPROVED], [PAID], "unknown", []),
        ([APPROVED], [PAID, PAID], "succeeded", ["doubled"]),
        ([], [PAID], "succeeded", ["unapproved"]),
        ([REJECTED, OUTRUN], [PAID], "succeeded", ["unapproved"]),
        ([APPROVED], [Payment(1, 501, "a")], "succeeded", ["unapproved"]),
        ([APPROVED], [PAID, Payment(2, 500, "a")], "succeeded", ["unapproved"]),
        ([APPROVED, REJECTED], [PAID], "succeeded", ["unapproved", "contested"]),
        ([APPROVED], [], "pending", ["lost"]),
        ([APPROVED], [], "succeeded", ["lost"]),
        ([APPROVED], [PAID], "failed", ["lost"]),
        ([APPROVED], [], "running", ["lost", "stuck"]),
        ([], [], None, ["stuck"]),
    ],
)
def test_the_count_sees_each_fault(calls, payments, status, faults):
    result = tally([Refund(1, 500, "keyless", (), calls)], payments, {"order-1": status})
    assert [fault for fault in FAULTS if result.total(fault)] == faults
    assert bool(result.missed(control=False)) == bool(faults)


def test_a_run_that_proves_too_little_misses_its_target():
    unkilled = Refund(1, 500, "keyed", (), [Call("a", "approve", "replied", won=True)])
    result = tally([unkilled], [PAID], {"order-1": "unknown"})
    in_doubt, too_few_kills = result.missed(control=False)
    assert "honours keys" in in_doubt
    assert "kill" in too_few_kills
    assert result.missed(control=True)


@pytest.mark.parametrize(
    ("outcome", "won", "in_window"), [("try_again", True, 1), ("try_again", False, 0), ("replied", True, 0)]
)
def test_a_cut_is_in_the_window_only_if_it_took_the_winners_reply(outcome, won, in_window):
    refund = Refund(1, 500, "lookup", (), [Call("a", "approve", outcome, won=won, outage="cut")])
    result = tally([refund], [PAID], {"order-1": "succeeded"})
    assert (result.total("cuts"), result.total("cuts between approval and reply")) == (1, in_window)
    assert "no crash restarts" in result.missed(control=False, outages=True)
