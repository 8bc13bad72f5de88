"""The tool that opens a ticket."""

from typing import Annotated

from pydantic import Field

from deskhand.desks.backends import Category, NewTicket, Ticket, Tickets, customer_of
from deskhand.desks.support import examples
from deskhand.desks.support.fields import TRIMMED, Priority
from deskhand.desks.support.wording import say, worded_refusals
from deskhand.tools.context import ToolContext
from deskhand.tools.declare import Tool, tool

_CATEGORIES = (
    "technical (bug, app, crash, technique, application), billing (invoice, charged, facture, facturation, débité), "
    "account (login, password, mot de passe), product (item, article) or other (autre)."
)


def ticket_tool(tickets: Tickets) -> Tool:
    @tool(
        describe=lambda arguments, ctx: say(ctx, "open_ticket"),
        idempotent=tickets.key_ttl("open_ticket") > 0,
        key_ttl=tickets.key_ttl("open_ticket"),
        lookup=lambda arguments, ctx: tickets.find_ticket(key=ctx.idempotency_key),
        rate_limit=5,
        examples=examples.TICKET,
    )
    def create_support_ticket(
        title: Annotated[str, TRIMMED, Field(min_length=5, max_length=200, description="A short title.")],
        description: Annotated[str, TRIMMED, Field(min_length=10, max_length=5000, description="What went wrong.")],
        priority: Priority,
        category: Annotated[Category, Field(description=_CATEGORIES)] = "other",
        *,
        ctx: ToolContext,
    ) -> Ticket:
        """Open a support ticket for a problem that the team must look into."""
        ticket = NewTicket(
            title=title,
            description=description,
            priority=priority,
            category=category,
            customer=customer_of(ctx),
            thread_id=ctx.thread_id,
            conversation=ctx.conversation(),
        )
        with worded_refusals(ctx):
            return tickets.open_ticket(ticket, key=ctx.idempotency_key)

    return create_support_ticket
