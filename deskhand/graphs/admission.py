"""What a call must pass before any of its tool's code runs."""

from deskhand.checkpoints import rate_limits
from deskhand.checkpoints.transcript import Call
from deskhand.graphs.run import Run
from deskhand.state.results import Refusal, Result, coded, failure
from deskhand.state.text import say
from deskhand.tools.declare import Tool
from deskhand.tools.schema import Arguments, InvalidArguments, fingerprint
from deskhand.tools.workflow import Workflow

MOST_IDENTICAL_IN_A_ROW = 2
MOST_CALLS_TO_ONE_TOOL = 10


def admit(run: Run, call: Call) -> tuple[Tool | Workflow, Arguments] | None:
    """The call's tool and validated arguments; None if it repeats an action. Raises `Refusal`."""
    language = run.thread.language
    if call.turn != run.transcript.turn:  # left by a crash, and the customer has written since
        raise Refusal(failure("withdrawn", say("interrupted", language)))
    tool = run.desk.tools.get(call.name)
    if tool is None:
        raise Refusal(coded("FUNCTION_NOT_FOUND", language, f"Tools: {', '.join(run.desk.tools) or 'none'}."))
    if _loops(run, call):
        raise Refusal(coded("POTENTIAL_INFINITE_LOOP", language))
    try:
        if call.broken:
            raise InvalidArguments(f"arguments: {call.broken}")
        arguments = tool.parameters.validate(call.arguments)
    except InvalidArguments as error:
        raise Refusal(coded("SCHEMA_VALIDATION_FAILED", language, str(error))) from None
    if not tool.read_only and joined_earlier(run, call, fingerprint(tool.name, arguments)):
        return None
    counted = [step.tool for step in tool.steps] if isinstance(tool, Workflow) else [tool]
    limits = {each.name: each.rate_limit for each in counted}
    if wait := rate_limits.take(run.session, run.desk.name, run.thread.user_id, limits):
        raise Refusal(coded("RATE_LIMIT_EXCEEDED", language, retry_after=wait))
    return tool, arguments


def end_call(run: Run, call: Call, result: Result, earlier_ms: float = 0) -> None:
    """Trace and answer a call that has no ledger row: a refused one, or a workflow that wrote nothing."""
    # Names that a model makes up would fill the metrics without end.
    name = call.name if call.name in run.desk.tools else "(no such tool)"
    run.answer(call, run.perform(name, call.arguments, lambda: result, earlier_ms))


def joined_earlier(run: Run, call: Call, wanted: str) -> bool:
    """A write that this turn has asked for already, or that still waits, is that same action."""
    message = call.key.split(".")[0]
    for action in (*run.ledger.of_turn(run.thread.key, call.turn), *run.pending()):
        if wanted not in (action.asked_as, action.fingerprint):
            continue
        # A failure changed nothing, so the model may ask again once it has read it.
        if action.status == "failed" and not any(key.startswith(f"{message}.") for key in action.calls):
            continue
        if action.told and action.result:
            run.answer(call, action.result, action)
        else:
            run.ledger.update(action, calls=[*action.calls, call.key])
        return True
    return False


def _loops(run: Run, call: Call) -> bool:
    calls = [made for entry in run.transcript.this_turn("calls") for made in entry.calls]
    before = calls[: calls.index(call)]
    repeats = [(made.name, made.arguments) == (call.name, call.arguments) for made in before[-MOST_IDENTICAL_IN_A_ROW:]]
    return (
        sum(repeats) == MOST_IDENTICAL_IN_A_ROW
        or sum(made.name == call.name for made in before) >= MOST_CALLS_TO_ONE_TOOL
    )
