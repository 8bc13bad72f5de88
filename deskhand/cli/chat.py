"""`deskhand chat`: one message, or a conversation."""

import secrets
from pathlib import Path

import click

from deskhand.cli.options import desk_option, json_option, named_user, open_desk
from deskhand.cli.replies import finish_with
from deskhand.cli.terminal import show


@click.command()
@click.option("-m", "--message", metavar="TEXT", help="Send this one message, print the reply and exit.")
@click.option(
    "--attach",
    "attachments",
    metavar="FILE",
    multiple=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="A photo or a PDF to send with the first message. May be repeated.",
)
@click.option("--thread", metavar="ID", help="The thread to start or continue. Default: a new one.")
@click.option("--user", metavar="ID", help="Who is writing. Default on sample desks: customer-1.")
@json_option
@desk_option
def chat(
    message: str | None, attachments: tuple[Path, ...], thread: str | None, user: str | None, as_json: bool
) -> None:
    """Talk to the assistant."""
    from deskhand.cli.conversation import Conversation
    from deskhand.cli.streamed import follow
    from deskhand.models.offline import NOTICE, OfflineModel
    from deskhand.state.attachments import as_blocks
    from deskhand.state.limits import checked_id, checked_message

    as_blocks(attachments)  # a file that cannot be sent is refused before the desk opens
    if message is not None:
        checked_message(message, may_be_empty=bool(attachments))
    thread_id = secrets.token_hex(6) if thread is None else checked_id("--thread", thread)
    assistant = open_desk()
    user_id = checked_id("--user", named_user(assistant, user, "--user"))
    if isinstance(assistant.model, OfflineModel):
        show(NOTICE, err=True)
    if message is None:
        Conversation(assistant, thread_id, user_id, as_json, attachments).run()
    else:
        events = assistant.stream(message, thread_id=thread_id, user_id=user_id, attachments=attachments)
        reply, unprinted = follow(events, as_json=as_json, with_tools=False)
        finish_with(assistant, reply, as_json, unprinted)
