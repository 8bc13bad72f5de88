"""An employee's request carries its author, on the hr and finance desks."""

from pydantic.json_schema import SkipJsonSchema

from deskhand.desks.wording import in_language
from deskhand.state.errors import ToolError
from deskhand.tools.context import ToolContext
from deskhand.tools.schema import Arguments

# `ctx.open_actions` covers every user and matches on arguments, so a request carries its author.
Author = SkipJsonSchema[str | None]


def signed(arguments: Arguments, ctx: ToolContext) -> Arguments:
    """The arguments with the user as `employee`. Neither the model nor an approver may name another."""
    if arguments.get("employee") not in (None, ctx.user_id):
        message = in_language(
            ctx, "A request can only be in its author's name.", "Une demande reste au nom de son auteur."
        )
        raise ToolError(message, "unauthorized")
    return {**arguments, "employee": ctx.user_id}
