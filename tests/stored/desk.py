"""The desk whose databases are stored here. `python -m tests.stored.desk FILE` writes one in today's format."""

import sys
from decimal import Decimal

from pydantic import BaseModel

from deskhand import Assistant, ScriptedModel, tool
from deskhand.tools.workflow import Step, Workflow

CENTURY = 100 * 365 * 86_400


class Claim(BaseModel):
    amount: Decimal


def desk(database, effects, replies):
    @tool(read_only=True)
    def check() -> str:
        """Check the account."""
        return "fine"

    @tool
    def note() -> str:
        """Write a note."""
        effects.append("note")
        return "noted"

    @tool(approval=lambda arguments, ctx: "staff" if arguments["amount"] > 200 else "customer")
    def pay(amount: Decimal) -> dict:
        """Pay the customer."""
        effects.append(amount)
        return {"paid": amount}

    steps = [Step("check", check), Step("note", note, after=["check"]), Step("pay", pay, after=["note"])]
    return Assistant(
        model=ScriptedModel(replies),
        tools=[pay, Workflow("claim", "Settle a claim.", Claim, steps)],
        database=database,
        approval_ttl=CENTURY,
        staff_approval_ttl=CENTURY,
    )


if __name__ == "__main__":
    call = ScriptedModel.call
    replies = [call("pay", amount=10), "Voilà.", call("pay", amount=20), call("claim", amount=300)]
    with desk(sys.argv[1], [], replies) as assistant:
        assistant.chat(
            "Payez-moi 10 €", thread_id="finished", user_id="ann", context={"plan": "pro"}, idempotency_key="k"
        )
        assistant.chat("oui", thread_id="finished", user_id="ann")
        assistant.chat("Pay me 20", thread_id="approval", user_id="ann")
        assistant.chat("Claim 300", thread_id="workflow", user_id="bob")
