"""The IT desk's tools."""

import math
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from deskhand.desks.backends import Priority
from deskhand.desks.it import examples
from deskhand.desks.it.records import Incident, IncidentRecords, NewIncident, ServiceStatus
from deskhand.desks.wording import in_language
from deskhand.state.errors import ToolError
from deskhand.tools.context import ToolContext
from deskhand.tools.declare import Tool, tool
from deskhand.tools.schema import Arguments

Service = Literal["email", "intranet", "printing", "vpn", "wifi"]
Text = Annotated[str, StringConstraints(strip_whitespace=True)]

_SERVICES = (
    "Leave it out for every system, or for one that is not listed: email (mail, messagerie, courriel), intranet, "
    "printing (printer, imprimante, impression), vpn, wifi (wi-fi, wireless)."
)
_PRIORITIES = "low (basse, faible), medium (moyenne, normal), high (haute, élevée) or urgent (critical, critique)."
_IN_FRENCH = {"low": "basse", "medium": "moyenne", "high": "haute", "urgent": "urgente"}


def status_tool(records: IncidentRecords) -> Tool:
    @tool(read_only=True, rate_limit=30, examples=examples.STATUS)
    def check_system_status(
        service: Annotated[Service | None, Field(description=_SERVICES)] = None, *, ctx: ToolContext
    ) -> list[ServiceStatus]:
        """Check whether the company's systems are up, degraded or down."""
        found = [status for status in records.statuses() if service in (None, status.service)]
        if not found:
            raise ToolError(
                in_language(ctx, "That system is not monitored.", "Ce système n'est pas surveillé."), "not_found"
            )
        return found

    return check_system_status


def list_tool(records: IncidentRecords) -> Tool:
    @tool(read_only=True, examples=examples.LIST)
    def list_my_incidents(ctx: ToolContext) -> list[Incident]:
        """List the incidents that the employee has opened, and whether each is resolved."""
        return records.incidents(ctx.user_id)

    return list_my_incidents


def incident_tool(records: IncidentRecords) -> Tool:
    def describe(arguments: Arguments, ctx: ToolContext) -> str:
        title, priority = " ".join(arguments["title"].split()), arguments["priority"]
        return in_language(
            ctx,
            f'Open the incident "{title}" ({priority} priority)',
            f"Ouvrir l'incident « {title} » (priorité {_IN_FRENCH[priority]})",
        )

    @tool(
        approval="customer", describe=describe, idempotent=True, key_ttl=math.inf, rate_limit=5, examples=examples.OPEN
    )
    def open_incident(
        title: Annotated[Text, Field(min_length=5, max_length=200, description="A short title.")],
        description: Annotated[Text, Field(min_length=10, max_length=5000, description="What went wrong.")],
        priority: Annotated[Priority, Field(description=_PRIORITIES)] = "medium",
        *,
        ctx: ToolContext,
    ) -> Incident:
        """Open an incident for a problem that the IT team must fix."""
        incident = NewIncident(title=title, description=description, priority=priority)
        return records.open_incident(ctx.user_id, incident, key=ctx.idempotency_key)

    return open_incident
