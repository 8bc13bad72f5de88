"""The HR desk's tools."""

import math
from datetime import date
from typing import Annotated, Any

from pydantic import Field

from deskhand.desks.hr import examples
from deskhand.desks.hr.records import Leave, LeaveRecords, LeaveRefusedError, LeaveType
from deskhand.desks.hr.rules import check_dates, check_room, days_available, leave_of, period, standing
from deskhand.desks.office import Author, signed
from deskhand.desks.wording import in_language
from deskhand.state.errors import ToolError
from deskhand.tools.context import ToolContext
from deskhand.tools.declare import Tool, tool
from deskhand.tools.schema import Arguments

_IN_FRENCH = {"paid": "congé payé", "sick": "congé maladie", "unpaid": "congé sans solde"}


def balance_tool(records: LeaveRecords) -> Tool:
    @tool(read_only=True, examples=examples.BALANCE)
    def get_leave_balance(ctx: ToolContext) -> dict[str, Any]:
        """Look up the employee's days of paid leave left, with their booked leave and waiting requests."""
        account, waiting = standing(records, ctx)
        return {
            "days_left": account.days_left,
            "days_available": days_available(account, waiting),
            "waiting": waiting,
            "booked": account.booked,
        }

    return get_leave_balance


def request_tool(records: LeaveRecords) -> Tool:
    def prepare(arguments: Arguments, ctx: ToolContext) -> Arguments:
        arguments = signed(arguments, ctx)
        account, waiting = standing(records, ctx)
        check_dates(arguments["start_date"], arguments["end_date"], ctx)
        check_room(leave_of(records, arguments, ctx), account, waiting, ctx)
        return arguments

    def describe(arguments: Arguments, ctx: ToolContext) -> str:
        leave = leave_of(records, arguments, ctx)
        days, s = leave.days, "s" * (leave.days > 1)
        return in_language(
            ctx,
            f"Book {leave.leave_type} leave {period(leave, ctx)} ({days} working day{s})",
            f"Poser un {_IN_FRENCH[leave.leave_type]} {period(leave, ctx)} ({days} jour{s} ouvré{s})",
        )

    @tool(
        approval="staff",
        prepare=prepare,
        describe=describe,
        idempotent=True,
        key_ttl=math.inf,
        examples=examples.REQUEST,
    )
    def request_leave(
        start_date: Annotated[date, Field(description="The first day off.")],
        end_date: Annotated[date, Field(description="The last day off. For one day, the same as the first.")],
        leave_type: Annotated[
            LeaveType, Field(description="paid (payé, annual, CP), sick (ill, maladie, malade) or unpaid (sans solde).")
        ] = "paid",
        employee: Author = None,
        *,
        ctx: ToolContext,
    ) -> Leave:
        """Request time off for the employee. Staff approve it before it is booked."""
        leave = leave_of(records, {"leave_type": leave_type, "start_date": start_date, "end_date": end_date}, ctx)
        try:
            return records.book(ctx.user_id, leave, key=ctx.idempotency_key)
        except LeaveRefusedError as error:
            raise ToolError(
                in_language(
                    ctx,
                    "That leave overlaps another or exceeds your balance. Please check your balance and ask again.",
                    "Ce congé en chevauche un autre ou dépasse votre solde. Consultez-le, puis refaites la demande.",
                )
            ) from error

    return request_leave
