"""Put the support desk together."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from deskhand.assistant import Assistant
from deskhand.desks.assemble import assemble_desk
from deskhand.desks.backends import Notifications, Orders, Tickets
from deskhand.desks.sample_shop import SampleShop
from deskhand.desks.support.notices import tell_team
from deskhand.desks.support.order_tools import cancel_tool, delete_account_tool, refund_tool, status_tool
from deskhand.desks.support.settings import SAMPLE_REFUND_LIMIT, SupportSettings
from deskhand.desks.support.ticket_tool import ticket_tool
from deskhand.desks.support.workflows import escalation_workflow, refund_workflow
from deskhand.tools.declare import Tool
from deskhand.tools.workflow import Workflow

HELP_CENTRE = Path(__file__).parent / "help"

_INSTRUCTIONS = (
    "You are the customer support assistant of an online shop. Be brief and courteous. "
    "Look an order up before you say anything about it. Ask for an order number or a reason that is "
    "missing; never make one up. A question about a policy is not a request to act. "
    "Hand over to a person when the customer asks for one."
)


def support_desk(
    *,
    orders: Orders | None = None,
    tickets: Tickets | None = None,
    notifications: Notifications | None = None,
    settings: SupportSettings | Mapping[str, Any] | None = None,
    **assistant_options: Any,
) -> Assistant:
    """The support desk. The sample shop stands in for any back end that is left out.

    Other options go to `Assistant`; `tools` are offered beside the desk's own.
    """
    shop = orders if isinstance(orders, SampleShop) else SampleShop()
    orders = shop if orders is None else orders
    tickets = shop if tickets is None else tickets
    notifications = shop if notifications is None else notifications
    if not isinstance(settings, SupportSettings):
        settings = SupportSettings(**(settings or {}))
    if "order_id_pattern" not in settings.model_fields_set and (pattern := getattr(orders, "order_id_pattern", None)):
        settings = SupportSettings(**{**settings.model_dump(), "order_id_pattern": pattern})
    if orders is shop and settings.refund_limit is None:
        settings = settings.model_copy(update={"refund_limit": SAMPLE_REFUND_LIMIT})

    tools = _tools(orders, tickets, settings)
    assistant_options.setdefault("notify", partial(tell_team, notifications, settings.public_url))
    backends = {"orders": orders, "tickets": tickets, "notifications": notifications}
    sample = all(isinstance(backend, SampleShop) for backend in backends.values())
    assistant = assemble_desk("support", _INSTRUCTIONS, tools, HELP_CENTRE if sample else None, assistant_options)
    assistant.backends, assistant.currency = backends, settings.currency
    return assistant


def _tools(orders: Orders, tickets: Tickets, settings: SupportSettings) -> list[Tool | Workflow]:
    status, refund, ticket = (
        status_tool(orders, settings),
        refund_tool(orders, settings),
        ticket_tool(tickets),
    )
    return [
        ticket,
        status,
        refund,
        cancel_tool(orders, settings),
        delete_account_tool(orders),
        refund_workflow(settings, status=status, ticket=ticket, refund=refund),
        escalation_workflow(ticket=ticket),
    ]
