"""With default settings nothing pays twice, is approved unseen, or is lost."""

import asyncio
import errno
import json
import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpx
import numpy
import pytest
from langchain_core.tools import tool as langchain_tool
from pydantic import BaseModel

from deskhand import ApprovalError, Assistant, InputError, ScriptedModel, Step, ToolError, Workflow, tool
from deskhand.checkpoints.threads import load_thread
from deskhand.tools import retry
from tests.other_process import killed
from tests.till import SMALL_TALK, Till

call = ScriptedModel.call
WHO = {"thread_id": "t", "user_id": "ann"}
CHECKING = "We are checking"


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    clock, now = SimpleNamespace(ahead=0), time.time
    monkeypatch.setattr(time, "time", lambda: now() + clock.ahead)
    monkeypatch.setattr(retry, "FIRST_WAIT_SECONDS", 0)
    return clock


@pytest.fixture
def till(database, tmp_path):
    return Till(database, tmp_path / "till", "lookup")


def asking(*calls):
    """A model that answers the nth message with the nth calls, and the last ones from then on."""
    left = list(calls)
    return ScriptedModel(lambda m: (left.pop(0) if left[1:] else left[0]) if m[-1].type == "human" else SMALL_TALK)


def statuses(desk):
    return [row.status for row in desk.approvals(status=None)]


class Amount(BaseModel):
    amount: int


class SlowBank:
    """It takes a payment, gives no answer in time, and pays later. It has no keys."""

    def __init__(self, kind, **options):
        self.sent, self.paid = [], []

        def pay(amount: int) -> str:
            """Pay."""
            self.sent.append(amount)
            raise httpx.ReadTimeout("")

        async def pay_async(amount: int) -> str:
            """Pay."""
            self.sent.append(amount)
            await asyncio.sleep(60)

        pay_async.__name__ = "pay"
        code = {"async": pay_async, "langchain": langchain_tool(pay)}.get(kind, pay)
        timeout = 0.2 if kind == "async" else 30
        lookup = lambda arguments, ctx: "paid" if self.paid else None  # noqa: E731
        self.tool = tool(code, approval="customer", lookup=lookup, timeout=timeout, **options)
        if kind == "workflow":
            self.tool = Workflow("pay", "Pay.", Amount, [Step("send", self.tool)])


@pytest.mark.parametrize("kind", ["sync", "async", "langchain", "workflow"])
def test_g1_a_payment_that_lands_after_its_client_gave_up_is_made_once(database, clock, kind):
    bank = SlowBank(kind)
    with Assistant(model=asking(call("pay", amount=5)), tools=[bank.tool], database=database) as desk:
        reply = desk.approve(desk.chat("Pay me", **WHO).approvals[0].id, by="ann")
        assert (reply.response.count(CHECKING), desk.approvals(status="unknown")) == (1, [])
        [checked] = desk.approvals(status="checking")
        with pytest.raises(ApprovalError, match="may still land"):
            desk.settle(checked.id, by="sam", succeeded=False)
        clock.ahead = 100
        assert (desk.recover(), desk.chat("Pay me, I said", **WHO).approvals) == ([], [])
        bank.paid += bank.sent
        [told] = desk.recover()
        assert told.response.startswith("Done")
        assert "Not done" not in str(desk.conversation("t"))
        assert (bank.sent, set(statuses(desk)), desk.recover()) == ([5], {"succeeded"}, [])


@pytest.mark.parametrize("kind", ["sync", "workflow"])
def test_g1_it_is_sent_again_only_once_it_can_no_longer_land_and_not_for_ever(database, clock, kind):
    bank = SlowBank(kind, attempts=2, lands_within=60)
    with Assistant(model=asking(call("pay", amount=5)), tools=[bank.tool], database=database) as desk:
        desk.approve(desk.chat("Pay me", **WHO).approvals[0].id, by="ann")
        sends = []
        for clock.ahead in (80, 100, 180, 200):
            told = desk.recover()
            sends.append(len(bank.sent))
        assert (sends, set(statuses(desk))) == ([1, 2, 2, 2], {"failed"})
        assert told[0].response.startswith("Not done")


def test_g13_nothing_is_erased_while_a_payment_is_being_checked(database):
    bank = SlowBank("workflow")
    with Assistant(model=asking(call("pay", amount=5)), tools=[bank.tool], database=database) as desk:
        desk.approve(desk.chat("Pay me", **WHO).approvals[0].id, by="ann")
        for erase, whose in ((desk.delete_thread, "t"), (desk.forget, "ann")):
            with pytest.raises(InputError, match="checking"):
                erase(whose)
        bank.paid += bank.sent
        desk.delete_thread("t")
        assert statuses(desk) == ["succeeded"] * 2


def test_g2_a_killed_workers_request_is_given_time_to_land(till):
    with till.assistant() as desk:
        [approval] = desk.chat("refund 50", **WHO).approvals
        killed(till, "sync", ("approve", approval.id), at="sending")
        assert CHECKING in desk.recover()[0].response
        till.record("refund", 50, approval.id)
        assert desk.chat("Any news?", **WHO).response.startswith("Done: refund 50.")
    assert till.paid == [50]


def forbidden():
    return httpx.HTTPStatusError("", request=None, response=httpx.Response(403))


@pytest.mark.parametrize(
    ("error", "status"),
    [
        (PermissionError(errno.EACCES, "receipt.pdf"), "unknown"),
        (forbidden(), "unknown"),
        (PermissionError("Not yours"), "failed"),
        (ToolError("No"), "failed"),
    ],
    ids=["file", "403", "on purpose", "ToolError"],
)
def test_g3_only_a_tools_own_word_says_that_nothing_changed(database, error, status):
    @tool
    def pay(amount: int) -> None:
        """Pay."""
        sent.append(amount)
        raise error

    sent = []
    with Assistant(model=asking(call("pay", amount=5)), tools=[pay], database=database) as desk:
        desk.chat("Pay me", **WHO)
        assert (statuses(desk), sent) == ([status], [5])


def test_g4_a_yes_sent_while_the_model_works_approves_nothing(till, monkeypatch):
    def second_refund(messages):
        turns.append(pool.submit(desk.chat, "yes", **WHO))
        assert arrived.wait(30)
        return call("refund", amount=190)

    turns, arrived = [], threading.Event()
    with till.assistant([call("refund", amount=5), second_refund, SMALL_TALK]) as desk, ThreadPoolExecutor() as pool:
        desk.chat("Refund me", **WHO)
        hold = desk.setup.database.hold
        monkeypatch.setattr(
            desk.setup.database,
            "hold",
            lambda key, timeout=None: (timeout is None and arrived.set()) or hold(key, timeout),
        )
        desk.chat("yes", **WHO)
        assert turns[0].result().response.startswith("Please confirm: refund 190")
        assert till.paid == [5]
        desk.chat("yes", **WHO)
    assert till.paid == [5, 190]


def refunds(fails=False, **options):
    @tool(
        approval="staff", subject="order", free_text="reason", describe=lambda a, _: f"refund {a['amount']}", **options
    )
    def refund(order: str, amount: int, reason: str) -> None:
        """Refund."""
        if fails:
            raise ConnectionResetError

    class Claim(BaseModel):
        order: str
        amount: int
        reason: str

    return [refund, Workflow("claim", "Refund.", Claim, [Step("pay", refund)])]


def request(name="refund", order="A", amount=40, reason="broken"):
    return call(name, order=order, amount=amount, reason=reason)


@pytest.mark.parametrize(("first", "again"), [("refund", "refund"), ("refund", "claim"), ("claim", "refund")])
@pytest.mark.parametrize(("stands", "thread"), [("pending", "t"), ("unknown", "t"), ("unknown", "another")])
def test_g6_asking_again_opens_nothing_and_tells_where_the_first_stands(database, first, again, stands, thread):
    model = asking(request(first), request(again, reason="It is broken"))
    with Assistant(model=model, tools=refunds(fails=True), database=database) as desk:
        [approval] = desk.chat("Refund me", **WHO).approvals
        if stands == "unknown":
            desk.approve(approval.id, by="sam", staff=True)
        rows = statuses(desk)
        reply = desk.chat("Refund me!", thread_id=thread, user_id="ann")
        assert statuses(desk) == rows
        assert reply.response.startswith(CHECKING if stands == "unknown" else "Waiting for our team")
        assert desk.chat("Me too", thread_id="bobs", user_id="bob").status == "waiting"


@pytest.mark.parametrize("second", ["refund", "claim"])
def test_g7_a_reworded_request_in_one_turn_is_one_action(database, second):
    model = asking([request(), request(second, reason="It is broken")])
    with Assistant(model=model, tools=refunds(), database=database) as desk:
        [approval] = desk.chat("Refund me", **WHO).approvals
        reply = desk.approve(approval.id, by="sam", staff=True)
        assert [action.result["status"] for action in reply.actions_executed] == ["success"] * 2
        assert statuses(desk) == ["succeeded"]


@pytest.mark.parametrize("kind", ["refund", "claim"])
def test_g7_each_approver_is_told_of_the_others_as_they_stand(database, kind):
    model = asking(request(kind), request(amount=45, reason="late"), request(order="B"))
    with Assistant(model=model, tools=refunds(), database=database) as desk:
        for thread in "abc":
            desk.chat("Refund me", thread_id=thread, user_id="ann")
        first, second, other_order = desk.approvals()
        assert [[each.id for each in row.related] for row in (first, second, other_order)] == [
            [second.id],
            [first.id],
            [],
        ]
        assert first.description == "refund 40 (also waiting: refund 45)"
        assert desk.approve(first.id, by="sam", staff=True).response.startswith("Done: refund 40.")
        second = desk.approvals()[0]
        assert [(each.id, each.status) for each in second.related] == [(first.id, "succeeded")]
        assert "already ran" in second.description


def test_subject_must_name_a_parameter():
    def cancel(order_id: str) -> None:
        """Cancel."""

    with pytest.raises(InputError, match="order_id"):
        tool(cancel, subject="order")


@pytest.mark.parametrize(("action", "at", "tickets"), [("refund", "prepare", 0), ("claim", "ticket:succeeded", 1)])
def test_g8_what_was_approved_long_ago_and_never_sent_is_not_sent(till, clock, action, at, tickets):
    till.notifies = True
    with till.assistant() as desk:
        [approval] = desk.chat(f"{action} 50", **WHO).approvals
        killed(till, "sync", ("approve", approval.id), at=at)
        clock.ahead = 30 * 86_400
        assert "too late" in desk.recover()[0].response
    assert (till.paid, till.tickets, len(till.rows("notice"))) == ([], tickets, 1)


@pytest.mark.parametrize("first_is_a_write", [False, True])
def test_g9_steps_get_whole_values_of_their_own_types(database, first_is_a_write):
    @tool(read_only=not first_is_a_write)
    def history() -> dict:
        """The orders."""
        rows = [{"id": number, "note": "x" * 50} for number in numpy.arange(1000)]
        return {"rows": rows, "eligible": numpy.bool_(False), "score": numpy.float32("nan")}

    @tool
    def pay(rows: int, eligible: bool | str, score: float | str | None) -> None:
        """Pay."""
        got.append((rows, eligible, score))

    def arguments(input, results):
        return {**results["history"], "rows": results["history"]["rows"][-1]["id"]}

    got = []
    steps = [Step("history", history), Step("pay", pay, arguments, after=["history"])]
    model = asking(call("settle", amount=1))
    with Assistant(model=model, tools=[Workflow("settle", "Settle.", Amount, steps)], database=database) as desk:
        desk.chat("Go", **WHO)
    read = json.loads(model.requests[-1][-1].text)
    assert (got, read["truncated"], read["data"]["steps"]["pay"]["status"]) == ([(999, False, None)], True, "success")
    assert read["data"]["steps"]["history"]["result"]["data"]["eligible"] is False
    assert len(model.requests[-1][-1].text) < 21_000


def test_g12_a_models_failure_is_neither_stored_as_words_nor_logged_with_its_secrets(database, caplog):
    caplog.set_level(logging.DEBUG, "deskhand")
    secret = "sk-" + "hunter2"
    model = ScriptedModel([RuntimeError(f"gpu-3.internal refused {secret}"), "Hello."])
    with Assistant(model=model, database=database) as desk:
        assert "RuntimeError" in desk.chat("Hi", **WHO).error_detail
        desk.chat("What did you say?", **WHO)
    assert model.requests[-1][-2].text == "I cannot answer right now."
    assert "RuntimeError" in caplog.text
    assert secret not in caplog.text


def test_g13_a_late_answer_is_not_written_of_a_forgotten_user(database):
    @tool(timeout=0.05)
    def move(address: str) -> str:
        """Move."""
        released.wait(30)
        return address

    released = threading.Event()
    with Assistant(model=asking(call("move", address="4 Elm Row")), tools=[move], database=database) as desk:
        desk.chat("I moved", **WHO)
        [action] = desk.approvals(status="unknown")
        desk.settle(action.id, by="sam", succeeded=True)
        row = desk.setup.ledger.get(action.id)
        desk.forget("ann")
        desk.setup.ledger.note(row, "late_answer", result="4 Elm Row")  # as the abandoned call does
        assert "Elm" not in str(desk.audit(action.id))
    released.set()


@pytest.mark.parametrize(
    ("given", "runs"),
    [
        ("ACME\u202e", "ACME"),
        ("AC\u200bM\u200dE\u2066\U000e0041\x08\u180b\u2065\ufe0f\ufe0f", "ACME"),
        ("می\u200cخواهم ❤\ufe0f 👩\u200d🔧", "می\u200cخواهم ❤\ufe0f 👩\u200d🔧"),
    ],
    ids=["override", "invisible", "needed"],
)
def test_g15_the_approver_reads_what_will_run(database, given, runs):
    @tool(approval="staff", describe=lambda arguments, ctx: f"Pay {arguments['payee']} at bank\u202e\nX")
    def pay(payee: str) -> None:
        """Pay."""

    with Assistant(
        model=asking([call("pay", payee=given), call("pay", payee=runs)]), tools=[pay], database=database
    ) as desk:
        [approval] = desk.chat("Pay", **WHO).approvals
    assert (approval.arguments, approval.description) == ({"payee": runs}, f"Pay {runs} at bank<U+202E> X")


def test_g23_a_context_is_measured_in_characters_and_levels(database):
    deep = {}
    for _ in range(2000):
        deep = {"a": deep}
    with Assistant(model=asking("Hi."), database=database) as desk:
        desk.chat("Hi", **WHO, context={"notes": "é" * 19_000})
        for context, why in (({"notes": "é" * 20_000}, "20,000 characters"), (deep, "50 levels")):
            with pytest.raises(InputError, match=why):
                desk.chat("Hi", **WHO, context=context)
        assert len(load_thread(desk.setup.database, desk.name, "t").context["notes"]) == 19_000


def test_a_crash_drops_no_event(till):
    class Died(BaseException):
        pass

    def die(event):
        raise Died

    with till.assistant(on_event=die) as dying:
        with pytest.raises(Died):
            dying.chat("refund 50", **WHO)
        with pytest.raises(Died):
            dying.reject(dying.approvals()[0].id, by="ann")
    heard = []
    with till.assistant(on_event=heard.append) as desk:
        for _ in range(2):
            desk.recover()
    assert [(event.type, event.approval.status) for event in heard] == [
        ("approval_opened", "pending"),
        ("approval_decided", "rejected"),
    ]


def test_g19_an_approval_does_not_outlive_a_clock_that_steps_back(till, clock):
    with till.assistant() as desk:
        clock.ahead = 3600
        [approval] = desk.chat("refund 50", **WHO).approvals
        clock.ahead = 0
        assert (desk.approvals(), len(desk.approvals(status="expired"))) == ([], 1)
        with pytest.raises(ApprovalError, match="expired"):
            desk.approve(approval.id, by="ann")


def test_g4_a_yes_sent_while_handlers_hold_up_the_reply_approves_nothing(till):
    def impatient(event):
        if event.type == "approval_opened":
            with ThreadPoolExecutor() as pool:
                pool.submit(desk.chat, "yes", **WHO).result()

    with till.assistant(on_event=impatient) as desk:
        desk.chat("refund 50", **WHO)
        assert till.paid == []
        desk.chat("yes", **WHO)
    assert till.paid == [50]


def paying_then_failing(paid, approval):
    @tool
    def quote() -> list:
        """Gives more than the model's copy holds."""
        return [{f"field {n}": "x" * 90 for n in range(40)}] * 12

    @tool(approval=approval, describe=lambda arguments, ctx: "the payment")
    def pay(amount: int) -> None:
        """Pay."""
        paid.append(amount)

    @tool
    def mail() -> None:
        """Mail."""
        raise ToolError("No post today.")

    paying = Step("pay", pay, lambda input, results: {"amount": len(results["quote"])}, after=["quote"])
    return Workflow("settle", "Settle.", Amount, [Step("quote", quote), paying, Step("mail", mail, after=["pay"])])


@pytest.mark.parametrize("approval", [None, "customer"])
def test_a_workflow_that_failed_after_paying_is_neither_repeated_nor_called_not_done(database, approval):
    paid, model = [], ScriptedModel([*[call("settle", amount=1)] * 2, "Sorry."])
    with Assistant(model=model, tools=[paying_then_failing(paid, approval)], database=database) as desk:
        reply = desk.chat("Settle it", **WHO)
        if approval:
            assert desk.approve(reply.approvals[0].id, by="ann").response.startswith("Done: the payment. Not done:")
    assert paid == [12]


def test_g7_requests_that_only_look_alike_are_two_actions(database):
    @tool(approval="customer")
    def fee(amount: int) -> None:
        """Charge a fee."""

    @tool(approval="customer")
    def install(version: str) -> None:
        """Install."""

    class Booking(BaseModel):
        booking: str

    cancel = Workflow("cancel", "Cancel.", Booking, [Step("fee", fee, lambda input, results: {"amount": 5})])
    calls = [*(call("cancel", booking=name) for name in "AB"), *(call("install", version=v) for v in ("1.1", "1.10"))]
    with Assistant(model=asking(calls), tools=[cancel, install], database=database) as desk:
        assert len(desk.chat("Do it", **WHO).approvals) == 4


def test_g1_nothing_is_sent_again_while_this_processs_own_call_still_runs(till, clock):
    released = threading.Event()
    till.timeout, till.at["sending"] = 0.1, lambda: released.wait(30)
    with till.assistant() as desk:
        desk.approve(desk.chat("refund 50", **WHO).approvals[0].id, by="ann")
        clock.ahead = 200
        desk.recover()
        assert (statuses(desk), till.paid) == (["unknown"], [])
        released.set()


def test_g8_a_step_found_a_month_later_does_not_send_the_next(database, clock):
    @tool
    def bonus(amount: int) -> None:
        """Pay more."""
        bank.sent.append("bonus")

    bank = SlowBank("sync")
    both = Workflow("both", "Pay twice.", Amount, [Step("pay", bank.tool), Step("bonus", bonus, after=["pay"])])
    with Assistant(model=asking(call("both", amount=5)), tools=[both], database=database) as desk:
        desk.approve(desk.chat("Pay me", **WHO).approvals[0].id, by="ann")
        bank.paid, clock.ahead = [5], 30 * 86_400
        assert desk.recover()[0].response.startswith("Done")
    assert bank.sent == [5]
