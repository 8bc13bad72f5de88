"""Notices to a Slack channel, through an incoming webhook."""

import html
import math
import re
from typing import Any

import httpx

from deskhand.backoff import retry_after
from deskhand.connectors.client import Pause, checked_url, new_client
from deskhand.state.errors import DeskhandError, InputError

__all__ = ["Slack"]

_TIMEOUT_SECONDS = 3  # a customer's reply waits for the first try
_SECTION_LIMIT = 3000
# `serve` tries an undelivered notice every second, and a revoked webhook never takes it.
_FAILURES_BEFORE_A_PAUSE = 5
_PAUSE_SECONDS = 30
_ASKED_TO_PAUSE = "Slack asked for a pause."

_NEW_WEBHOOK = "Add a webhook under the Slack app's Incoming Webhooks, and use its URL."
_ERRORS = {
    "invalid_token": f"the webhook's URL is wrong or was revoked. {_NEW_WEBHOOK}",
    "no_service": f"the webhook is disabled, removed or mistyped. {_NEW_WEBHOOK}",
    "no_service_id": f"the webhook's URL is incomplete or mistyped. {_NEW_WEBHOOK}",
    "no_active_hooks": f"the webhook is disabled. {_NEW_WEBHOOK}",
    "no_team": f"the URL names no workspace. {_NEW_WEBHOOK}",
    "team_disabled": "the workspace is no longer active. Use a webhook of another workspace.",
    "channel_not_found": f"the webhook's channel no longer exists. {_NEW_WEBHOOK}",
    "user_not_found": f"the person that the webhook writes to no longer exists. {_NEW_WEBHOOK}",
    "channel_is_archived": "the channel is archived. Unarchive it, or use a webhook of another channel.",
    "action_prohibited": "an admin has restricted this webhook. Ask a workspace admin to allow it.",
    "posting_to_general_channel_denied": "the webhook's creator may not post in #general. Use another channel.",
    "invalid_payload": "it could not read the message. Check that no proxy alters requests.",
    "no_text": "the message arrived empty. Check that no proxy alters requests.",
}
# Only a webhook that exists gets as far as reading the message.
_EMPTY_MESSAGE = ("no_text", "invalid_payload", "missing_text_or_fallback_or_attachments")


class Slack:
    """`Notifications` in Slack. It knows no keys, so a notice that is sent again arrives again."""

    def __init__(self, webhook_url: str) -> None:
        url = checked_url(webhook_url, "Slack's webhook URL")
        if not re.search(r"/services(/[\w-]+){3}/?$", url.path):
            raise InputError(
                "Slack's webhook URL must look like https://hooks.slack.com/services/T.../B.../... "
                "Copy all of it from the Slack app's Incoming Webhooks page."
            )
        self._url = _SecretURL(url)
        self._client = new_client(timeout=_TIMEOUT_SECONDS)
        self._pause, self._paused_for, self._failures = Pause(), "", 0

    def notify(self, text: str, *, key: str) -> None:
        """Post `text` as it is. A web address that ends it becomes a link. One try, with no waiting."""
        message = _message(text)
        self._refuse_while_paused()
        try:
            response = self._post(message)
            if (response.status_code, response.text.strip()) != (200, "ok"):
                raise _refusal(response)
        except DeskhandError as error:
            self._failures += 1
            if self._failures >= _FAILURES_BEFORE_A_PAUSE and not self._pause.seconds_left():
                self._start_pause(_PAUSE_SECONDS, str(error))
            raise
        self._failures = 0

    def check(self) -> str:
        """Send a message with no text, which Slack refuses in one way if the webhook exists, and in others if not."""
        self._refuse_while_paused()
        response = self._post({})
        if response.status_code != 400 or response.text.strip() not in _EMPTY_MESSAGE:
            raise _refusal(response)
        return f"Slack knows the webhook at {self._url.host}. Nothing was posted."

    def close(self) -> None:
        self._client.close()

    def _start_pause(self, seconds: float, cause: str) -> None:
        self._paused_for = cause
        self._pause.start(seconds)

    def _refuse_while_paused(self) -> None:
        if left := self._pause.seconds_left():
            raise DeskhandError(f"{self._paused_for} Try again in {math.ceil(left)} s.")

    def _post(self, message: dict[str, Any]) -> httpx.Response:
        request = self._client.build_request("POST", self._url, json=message)
        request.url = self._url  # building made a plain copy
        try:
            response = self._client.send(request)
        except httpx.HTTPError as error:
            raise DeskhandError(
                f"Slack gave no answer at {self._url.host} ({type(error).__name__}). "
                "Check the network and Slack's status page."
            ) from None
        wait = retry_after(response.headers)
        if response.status_code == 429:
            self._start_pause(wait or 1, _ASKED_TO_PAUSE)
            self._refuse_while_paused()
        if wait and response.is_server_error:
            self._start_pause(wait, _ASKED_TO_PAUSE)
        return response


class _SecretURL(httpx.URL):
    """Prints without its path, which is the secret: httpx logs each request's URL."""

    def __str__(self) -> str:
        return f"{self.scheme}://{self.netloc.decode()}/[secret]"

    __repr__ = __str__


def _message(text: str) -> dict[str, Any]:
    words, link = _split_link(text.encode(errors="replace").decode().strip())
    if not (words or link):
        raise InputError("A notice needs some text.")
    words = _escaped(words)
    if len(words) > _SECTION_LIMIT:
        words = re.sub(r"&[a-z]*$", "", words[: _SECTION_LIMIT - 1]) + "…"
    sections = [{"type": "plain_text", "text": words, "emoji": False}] if words else []
    if link:
        sections.append({"type": "mrkdwn", "text": f"<{link}>", "verbatim": True})
    return {
        "blocks": [{"type": "section", "text": section} for section in sections],
        "text": words or link,  # what a phone's notification shows
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
    }


def _split_link(text: str) -> tuple[str, str]:
    """The text, and the escaped address that ends it. With no `|`, an address cannot hide behind a label."""
    last = text.rsplit(maxsplit=1)[-1] if text else ""
    if re.fullmatch(r"https?://[^<>|]+", last) and len(link := _escaped(last)) + len("<>") <= _SECTION_LIMIT:
        return text.removesuffix(last).rstrip(), link
    return text, ""


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)  # &, < and >: the three that Slack decodes


def _refusal(response: httpx.Response) -> DeskhandError:
    word = response.text.strip()
    if word in _ERRORS:
        return DeskhandError(f"Slack answered {word}: {_ERRORS[word]}")
    # Any other page may quote the URL.
    answer = f"HTTP {response.status_code}" + (f", {word}" if re.fullmatch(r"[a-z_]{1,50}", word) else "")
    if response.is_server_error:
        return DeskhandError(f"Slack is failing ({answer}). Check Slack's status page.")
    return DeskhandError(f"The answer ({answer}) is not that of a working Slack webhook. Check the webhook's URL.")
