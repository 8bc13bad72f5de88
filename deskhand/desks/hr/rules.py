"""Which leave may be asked for."""

from datetime import date

from deskhand.desks.hr.records import Leave, LeaveAccount, LeaveRecords
from deskhand.desks.wording import in_language, long_date
from deskhand.state.errors import ToolError
from deskhand.tools.context import ToolContext
from deskhand.tools.schema import Arguments

# Longer than staff have to decide, so that leave which starts today can still be approved.
_DAYS_BACK = 14
_LONGEST_DAYS = 366


def leave_of(records: LeaveRecords, arguments: Arguments, ctx: ToolContext) -> Leave:
    leave = Leave(**arguments, days=0)
    leave.days = records.working_days(ctx.user_id, leave.start_date, leave.end_date)
    return leave


def standing(records: LeaveRecords, ctx: ToolContext) -> tuple[LeaveAccount, list[Leave]]:
    """The user's account, and their other requests that still wait."""
    # Read before the account, so that a request that is booked in between is not missed.
    requests = ctx.open_actions("request_leave", employee=ctx.user_id)
    account = records.account(ctx.user_id)
    if account is None:
        message = in_language(
            ctx, "I could not find your employee record.", "Je ne trouve pas votre dossier de salarié."
        )
        raise ToolError(message, "not_found")
    waiting = (leave_of(records, request, ctx) for request in requests)
    return account, [leave for leave in waiting if leave not in account.booked]


def check_dates(start: date, end: date, ctx: ToolContext) -> None:
    today = date.today()
    if end < start:
        problem = in_language(ctx, "The last day is before the first.", "Le dernier jour précède le premier.")
    elif (today - start).days > _DAYS_BACK:
        problem = in_language(
            ctx,
            f"Leave can start at most {_DAYS_BACK} days ago, and today is {today}.",
            f"Un congé peut commencer il y a {_DAYS_BACK} jours au plus, et nous sommes le {today}.",
        )
    elif (end - start).days >= _LONGEST_DAYS:
        problem = in_language(ctx, "One request covers a year at most.", "Une demande couvre un an au plus.")
    else:
        return
    remedy = in_language(ctx, "Please check the dates.", "Merci de vérifier les dates.")
    raise ToolError(f"{problem} {remedy}", "validation_error")


def check_room(leave: Leave, account: LeaveAccount, waiting: list[Leave], ctx: ToolContext) -> None:
    if not leave.days:
        message = in_language(ctx, "Those dates hold no working day.", "Ces dates ne comptent aucun jour ouvré.")
        raise ToolError(message, "validation_error")
    if other := next(filter(leave.overlaps, [*account.booked, *waiting]), None):
        raise ToolError(
            in_language(
                ctx,
                f"You have already booked or asked for leave {period(other, ctx)}. Please choose other dates.",
                f"Vous avez déjà posé ou demandé un congé {period(other, ctx)}. Merci de choisir d'autres dates.",
            )
        )
    free = days_available(account, waiting)
    if leave.paid_days > free:
        raise ToolError(
            in_language(
                ctx,
                f"Not enough paid leave: {leave.days} asked, {free} left once waiting requests are counted. "
                "Please ask for fewer days, or for unpaid leave.",
                f"Solde de congés insuffisant : {leave.days} pour {free} en comptant les demandes en attente. "
                "Merci de demander moins de jours, ou un congé sans solde.",
            )
        )


def days_available(account: LeaveAccount, waiting: list[Leave]) -> int:
    return max(account.days_left - sum(leave.paid_days for leave in waiting), 0)


def period(leave: Leave, ctx: ToolContext) -> str:
    start, end = (long_date(ctx, day) for day in (leave.start_date, leave.end_date))
    if start == end:
        return in_language(ctx, f"on {start}", f"le {start}")
    return in_language(ctx, f"from {start} to {end}", f"du {start} au {end}")
