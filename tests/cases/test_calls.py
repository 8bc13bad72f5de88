"""Whatever a model asks for and whatever a tool does, each call gets one usable result."""

import asyncio
import json
import threading
import time
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from types import SimpleNamespace
from typing import get_args

import httpx
import pytest
from langchain_core.messages import AIMessage

from deskhand import Assistant, ScriptedModel, ToolError, tool
from deskhand.checkpoints import rate_limits
from deskhand.state.results import MAX_RESULT_CHARACTERS, ErrorCode
from deskhand.state.text import say
from deskhand.tools import retry
from tests.bank import Bank, call
from tests.cases.talking import approve, chat, every_way, in_child, results, statuses, stored_bytes

SECRET = "token-9fQ2xLm7Zr"


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The pauses between a tool's tries, recorded instead of slept."""
    waits = []
    monkeypatch.setattr(retry, "time", SimpleNamespace(sleep=waits.append))
    return waits


@pytest.fixture
def release():
    """What hung tools wait for, until the test is over."""
    event = threading.Event()
    yield event
    event.set()


@tool(read_only=True, rate_limit=None)
def echo(n: int) -> int:
    """Give the number back."""
    return n


def desk_with(database, tools, *replies, **options):
    return Assistant(model=ScriptedModel(list(replies)), tools=tools, database=database, **options)


def read_by_model(desk, request=-1):
    return [json.loads(message.content) for message in desk.model.requests[request] if message.type == "tool"]


def pay_with(arguments):
    return AIMessage("", invalid_tool_calls=[{"name": "pay", "args": arguments, "id": "c1", "error": None}])


@every_way
@pytest.mark.parametrize(
    ("bad", "named"),
    [
        (pay_with('{"amount": 4'), "not valid JSON"),
        (pay_with("[40]"), "not a JSON object"),
        (call("pay", amount=-1), "amount"),
        (call("pay", amount="Infinity"), "amount"),
        (call("pay"), "amount"),
        (call("pay", amount=40, approved=True), "approved"),
        (call("pay", amount=40, ctx={"user_id": "bob"}), "ctx"),
    ],
)
def test_b1_bad_arguments_are_named_and_the_model_may_try_again(database, way, bad, named):
    with Bank().assistant(database, bad, call("pay", amount=41)) as desk:
        reply = chat(way, desk)
        [told] = read_by_model(desk)
        assert (told["status"], told["code"]) == ("validation_error", "SCHEMA_VALIDATION_FAILED")
        assert named in told["message"]
        assert reply.status == "waiting"
        assert [row.arguments for row in desk.approvals(status=None)] == [{"amount": "41"}]


@every_way
def test_b2_unknown_tool_names_the_real_ones(database, way):
    with Bank().assistant(database, call("wire_money", amount=1), "Sorry.") as desk:
        assert chat(way, desk).status == "done"
        [told] = read_by_model(desk)
    assert told["code"] == "FUNCTION_NOT_FOUND"
    assert "pay, balance" in told["message"]


@every_way
@pytest.mark.parametrize("call_id", [None, "", "same"])
def test_b3_calls_with_missing_or_repeated_ids_each_get_their_own_result(database, way, call_id):
    def asking(*numbers):
        return AIMessage("", tool_calls=[{"name": "echo", "args": {"n": n}, "id": call_id} for n in numbers])

    with desk_with(database, [echo], asking(1, 2), asking(3), "Done.") as desk:
        assert [result["data"] for result in results(chat(way, desk))] == [1, 2, 3]
        request = desk.model.requests[-1]
    asked = {made["id"]: made["args"]["n"] for m in request if m.type == "ai" for made in m.tool_calls}
    assert {m.tool_call_id: json.loads(m.content)["data"] for m in request if m.type == "tool"} == asked
    assert len(asked) == 3
    assert all(asked)


@every_way
@pytest.mark.parametrize("error", [KeyError(SECRET), SystemExit(SECRET), asyncio.CancelledError(SECRET)], ids=repr)
def test_b4_a_tool_that_raises_gives_a_failure_and_the_thread_goes_on(database, way, error):
    @tool(read_only=True)
    def broken() -> None:
        raise error

    with desk_with(database, [broken], call("broken"), "Sorry.", "Hello.") as desk:
        [result] = results(chat(way, desk))
        assert (result["status"], result["recoverable"]) == ("error", False)
        assert SECRET not in result["message"]
        assert chat(way, desk).response == "Hello."


@every_way
@pytest.mark.parametrize("kind", ["sync", "async"])
def test_b4_a_tool_that_never_returns_times_out(database, way, kind, release):
    def hang_sync() -> None:
        release.wait(5)

    async def hang_async() -> None:
        await asyncio.sleep(5)

    hang = tool({"sync": hang_sync, "async": hang_async}[kind], read_only=True, timeout=0.02)
    with desk_with(database, [hang, echo], call(hang.name), "Sorry.", call("echo", n=1), "One.") as desk:
        assert results(chat(way, desk))[0].get("code") == "EXECUTION_TIMEOUT"
        assert statuses(chat(way, desk)) == ["success"]


def test_b4_hung_calls_use_up_no_workers_and_the_process_exits(database):
    code = """
        import json, sys, threading
        from deskhand import Assistant, ScriptedModel, tool

        @tool(read_only=True, timeout=0.01, attempts=1, rate_limit=None)
        def hang(n: int) -> None:
            threading.Event().wait()

        @tool(read_only=True)
        def fine() -> None: ...

        turn = [[ScriptedModel.call("hang", n=n) for n in range(10)], "Sorry."]
        model = ScriptedModel([*turn * 7, ScriptedModel.call("fine"), "Fine."])
        desk = Assistant(model=model, tools=[hang, fine], database=sys.argv[1])
        replies = [desk.chat("Go", thread_id="t", user_id="ada") for _ in range(8)]
        print(json.dumps([a.result.get("code", "fine") for reply in replies for a in reply.actions_executed]))
    """
    assert in_child(code, database) == ["EXECUTION_TIMEOUT"] * 70 + ["fine"]


@dataclass
class Receipt:
    total: Decimal
    day: date


def circular():
    loop = []
    loop.append(loop)
    return loop


def written(database, way, value):
    @tool
    def write():
        return value

    with desk_with(database, [write], call("write"), "Done.") as desk:
        [result] = results(chat(way, desk))
        assert result["status"] == "success"
        assert [(row.status, row.result) for row in desk.approvals(status=None)] == [("succeeded", result)]
        assert read_by_model(desk) == [json.loads(json.dumps(result, allow_nan=False))]
    return result


@every_way
def test_b5_decimals_dates_and_dataclasses_become_json(database, way):
    result = written(database, way, Receipt(Decimal("0.10"), date(2026, 1, 2)))
    assert result["data"] == {"total": "0.10", "day": "2026-01-02"}


@every_way
def test_b5_five_megabytes_are_cut_with_a_mark(database, way):
    result = written(database, way, {"rows": ["x" * 1000] * 5000})
    assert result["truncated"]
    assert "truncated from" in result["data"]["rows"][-1]
    assert len(json.dumps(result["data"], ensure_ascii=False, separators=",:")) < MAX_RESULT_CHARACTERS + 100


@pytest.mark.parametrize(
    "value",
    [object(), circular(), float("nan"), b"\xff", "\ud800\x00", {(1, 2): 3}, 2**70],
    ids=["object", "circular", "nan", "bytes", "surrogate", "tuple-key", "big-integer"],
)
def test_b5_a_write_stays_a_success_whatever_it_returns(database, value):
    assert written(database, "sync", value)["status"] == "success"


@every_way
def test_b5_an_integer_past_64_bits_is_approved_and_sent_exactly(database, way):
    @tool(approval="customer")
    def redirect(parcel: int) -> int:
        return parcel

    with desk_with(database, [redirect], call("redirect", parcel=10**22 + 1), "Done.", "Hello.") as desk:
        assert results(approve(way, desk, chat(way, desk).approvals[0]))[0]["data"] == 10**22 + 1
        assert chat(way, desk).response == "Hello."


@every_way
def test_b6_the_third_identical_call_in_a_row_is_stopped(database, way):
    script = [*[call("echo", n=1)] * 3, call("echo", n=2), call("echo", n=1), "Done.", call("echo", n=1), "Done."]
    with desk_with(database, [echo], *script) as desk:
        codes = [result.get("code") for result in results(chat(way, desk))]
        assert codes == [None, None, "POTENTIAL_INFINITE_LOOP", None, None]
        assert statuses(chat(way, desk)) == ["success"]


@every_way
def test_b6_the_eleventh_call_to_one_tool_is_stopped(database, way):
    calls = [call("echo", n=n) for n in range(11)]
    with desk_with(database, [echo], calls[:6], calls[6:], "Done.") as desk:
        assert [result.get("code") for result in results(chat(way, desk))] == [None] * 10 + ["POTENTIAL_INFINITE_LOOP"]


@every_way
@pytest.mark.parametrize("rounds", [1, 30])
def test_b6_a_model_that_never_stops_is_stopped_with_a_sentence(database, way, rounds):
    calls = [call("echo", n=n) for n in range(rounds + 1)]
    with desk_with(database, [echo], *calls, "Hello.", max_iterations=rounds) as desk:
        reply = chat(way, desk)
        assert (reply.status, reply.error, len(results(reply))) == ("error", "max_iterations_reached", rounds)
        assert reply.response == say("max_iterations_reached", "en")
        assert chat(way, desk).response == "Hello."


def test_b7_a_limit_holds_across_processes_and_for_that_user_alone(database):
    code = """
        import json, multiprocessing, sys
        from deskhand import Assistant, ScriptedModel, tool

        @tool(read_only=True, rate_limit=5)
        def look() -> None: ...

        def ask(thread, user):
            model = ScriptedModel([ScriptedModel.call("look"), "Done."] * 4)
            with Assistant(model=model, tools=[look], database=sys.argv[1]) as desk:
                barrier.wait(60)
                return [desk.chat("Go", thread_id=thread, user_id=user).actions_executed[0].result for _ in range(4)]

        processes = multiprocessing.get_context("fork")
        barrier = processes.Barrier(3)
        with processes.Pool(3) as pool:
            print(json.dumps(pool.starmap(ask, [("a", "ada"), ("b", "ada"), ("c", "bob")], 1)))
    """
    first, second, bobs = in_child(code, database)
    refused = [result for result in first + second if result["status"] != "success"]
    assert [result["status"] for result in refused] == ["rate_limited"] * 3
    assert all(0 < result["retry_after"] <= 60 for result in refused)
    assert [result["status"] for result in bobs] == ["success"] * 4


@every_way
def test_b7_an_action_counts_once_when_it_is_asked_for(database, way, monkeypatch):
    @tool(approval="customer", rate_limit=2)
    def pay(n: int) -> None: ...

    script = [[call("pay", n=1)] * 2, "Ok.", call("pay", n=2), "Ok.", call("pay", n=3), "Wait.", call("pay", n=3)]
    with desk_with(database, [pay], *script) as desk:
        for _ in range(2):
            assert set(statuses(approve(way, desk, chat(way, desk).approvals[0]))) == {"success"}
        refused = chat(way, desk)
        assert (statuses(refused), refused.approvals) == (["rate_limited"], [])
        wait = results(refused)[0]["retry_after"]
        monkeypatch.setattr(rate_limits, "time", SimpleNamespace(time=lambda: time.time() + wait))
        assert chat(way, desk).status == "waiting"


def failing(error, times, **options):
    tries = []

    @tool(**options)
    def back_end() -> str:
        tries.append(1)
        if len(tries) <= times:
            raise error
        return "live"

    return back_end, tries


@every_way
@pytest.mark.parametrize(
    "error", [ConnectionResetError(), httpx.ConnectError("down"), ToolError("Busy.", recoverable=True)], ids=repr
)
def test_b8_a_read_succeeds_on_its_third_try(database, way, error, waits):
    back_end, tries = failing(error, 2, read_only=True, fallback="stale")
    with desk_with(database, [back_end], call("back_end"), "Done.") as desk:
        assert results(chat(way, desk)) == [{"status": "success", "data": "live"}]
    assert len(tries) == 3
    assert 0 < waits[0] * 1.5 < waits[1]


@every_way
def test_b8_a_read_that_always_fails_gives_its_fallback_marked_as_such(database, way):
    back_end, tries = failing(ConnectionError(), 99, read_only=True, fallback=[])
    with desk_with(database, [back_end], call("back_end"), "Done.") as desk:
        chat(way, desk)
        assert read_by_model(desk) == [{"status": "success", "data": [], "fallback": True}]
    assert len(tries) == 3


def answer_401():
    request = httpx.Request("GET", f"http://127.0.0.1/orders?key={SECRET}")
    return httpx.HTTPStatusError(f"401 for {request.url}", request=request, response=httpx.Response(401))


@every_way
@pytest.mark.parametrize("error", [PermissionError(SECRET), answer_401()], ids=["PermissionError", "401"])
@pytest.mark.parametrize("options", [{"read_only": True, "fallback": "stale"}, {"idempotent": True}], ids=["r", "w"])
def test_b9_a_refused_credential_is_tried_once_and_shown_nowhere(tmp_path, way, error, options):
    back_end, tries = failing(error, 99, **options)
    with desk_with(tmp_path / "desk.db", [back_end], call("back_end"), "Sorry.", keep_checkpoints=True) as desk:
        reply = chat(way, desk)
        may_have_paid = "idempotent" in options and not isinstance(error, PermissionError)
        assert (statuses(reply), len(tries)) == (["unknown" if may_have_paid else "unauthorized"], 1)
        assert SECRET not in repr([reply, desk.model.requests, desk.traces()])
        stored = stored_bytes(tmp_path / "desk.db")
    assert b"AUTHENTICATION_FAILED" in stored
    assert SECRET.encode() not in stored


@every_way
def test_reads_run_four_at_a_time_and_answer_in_the_order_asked(database, way):
    barrier, running, seen = threading.Barrier(4), set(), []

    @tool(read_only=True, attempts=1)
    def look(n: int) -> int:
        running.add(n)
        barrier.wait(10)
        time.sleep(0.02)  # room for a fifth to start, if it may
        seen.append(len(running))
        running.remove(n)
        return n

    with desk_with(database, [look], [call("look", n=n) for n in range(8)], "Done.") as desk:
        assert [result.get("data") for result in results(chat(way, desk))] == list(range(8))
    assert max(seen) == 4


@pytest.mark.parametrize(("language", "other"), [("en", "fr"), ("fr", "en")])
def test_each_error_code_comes_with_its_sentence_in_the_customers_language(database, language, other):
    @tool(read_only=True, rate_limit=3)
    def fail(how: int) -> None:
        raise [TimeoutError(), PermissionError()][how]

    @tool(prepare=lambda arguments, ctx: {"n": "many"})
    def count(n: int) -> None: ...

    calls = [call("nothing"), call("echo"), call("count", n=1), *[call("echo", n=1)] * 3]
    calls += [call("fail", how=how) for how in (0, 1, 0, 1)]
    with desk_with(database, [echo, fail, count], calls, "Done.") as desk:
        reply = chat("sync", desk, context={"language": language})
    messages = {result["code"]: result["message"] for result in results(reply) if "code" in result}
    assert messages.keys() == set(get_args(ErrorCode))
    for code, message in messages.items():
        assert message.startswith(say(code, language))
        assert say(code, other) not in message
