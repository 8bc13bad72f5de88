"""Run every check of a desk: side by side, within a time limit, and whatever the others find."""

import os
import re
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import ExitStack, suppress
from functools import partial

from deskhand import workers
from deskhand.assistant import Assistant
from deskhand.cli.checks import Finding, check_backend, check_database, check_index, check_model
from deskhand.connectors.desk import load_connected
from deskhand.connectors.settings import VENDORS, refuse_misspelt, rules, setting
from deskhand.desks.load import SAMPLE_DESKS
from deskhand.desks.sample import own_index_path
from deskhand.desks.support import SupportSettings
from deskhand.knowledge import Knowledge
from deskhand.models.choose import choose_model, environment_names_a_model
from deskhand.state.errors import DeskhandError, InputError
from deskhand.state.home import home

SECONDS = 60.0  # for opening the desk, and again for the checks
_CLOSING_SECONDS = 2
_SECRET_NAME = re.compile("TOKEN|KEY|SECRET|PASSWORD|WEBHOOK", re.IGNORECASE)

Checks = dict[str, Callable[[], Finding]]


def examine(spec: str) -> dict[str, Finding]:
    opening = workers.start(partial(load_connected, spec))
    wait([opening], SECONDS)
    failure = _failure(opening)
    assistant = None if failure else opening.result()
    checks = _of_desk(assistant) if assistant else _of_settings(spec)
    running = {name: workers.start(check) for name, check in {"settings": _check_settings, **checks}.items()}
    wait(running.values(), SECONDS)
    findings = {"desk": failure or Finding("ok", f"{spec} opens.")}
    findings |= {name: _failure(future) or future.result() for name, future in running.items()}
    if assistant:
        wait([workers.start(assistant.close)], _CLOSING_SECONDS)  # a check that hangs may hold its database
    return {name: Finding(finding.status, _without_secrets(finding.detail)) for name, finding in findings.items()}


def _failure(future: "Future[Assistant] | Future[Finding]") -> Finding | None:
    if not future.done():
        return Finding("fail", f"No answer in {SECONDS:g} s. Check its address, the network, and that it is running.")
    error = future.exception()
    if error is None:
        return None
    if isinstance(error, DeskhandError):
        return Finding("fail", str(error))
    # The text of others' exceptions may hold a secret that we do not know of.
    return Finding("fail", f"It raised {type(error).__name__}. Check its settings and its code.")


def _check_settings() -> Finding:
    refuse_misspelt()
    rules()
    return Finding("ok", "No variable of the connectors or rules is misspelt, and the rules are valid.")


def _of_desk(assistant: Assistant) -> Checks:
    checks: Checks = {
        "model": partial(check_model, assistant.model),
        "database": partial(check_database, assistant),
        "index": partial(check_index, assistant.knowledge),
    }
    for role, backend in assistant.backends.items():
        checks[role] = partial(check_backend, role, backend, assistant.currency)
    in_use = {type(backend).__name__ for backend in assistant.backends.values()}
    if unused := [name for vendor in VENDORS.values() if vendor.name not in in_use for name in vendor.given().values()]:
        detail = f"Not checked: {', '.join(unused)}. Only the desk support and connected_desk() read them."
        checks["connections"] = partial(Finding, "warn", detail)
    return checks


def _of_settings(spec: str) -> Checks:
    """The desk did not open, so each part is made by itself, as the environment names it."""
    ours = spec in SAMPLE_DESKS
    roles = [role for role, vendor in VENDORS.items() if spec == "support" or vendor.given()]
    real = spec == "support" and any(vendor.given() for vendor in VENDORS.values())
    unnamed = Finding("skip", "The desk did not open, and the settings name none.")

    def model() -> Finding:
        if environment_names_a_model() or real:
            return check_model(choose_model(None))
        return check_model(choose_model("offline")) if ours else unnamed

    def database() -> Finding:
        if not (ours or setting("DESKHAND_DATABASE") or (home() / "deskhand.db").exists()):
            return unnamed
        with Assistant(name=spec if ours else "default", model="offline") as bare:
            return check_database(bare)

    def index() -> Finding:
        if ours and (real or own_index_path(spec).exists()):
            return check_index(Knowledge(own_index_path(spec)))
        return unnamed

    return {"model": model, "database": database, "index": index} | {role: partial(_connection, role) for role in roles}


def _connection(role: str) -> Finding:
    currency = None
    with suppress(InputError):  # the check of the settings tells it
        currency = SupportSettings(**rules()).currency
    with ExitStack() as opened:
        if connector := VENDORS[role].connect():
            opened.callback(connector.close)
        return check_backend(role, connector, currency)


def _without_secrets(text: str) -> str:
    """A desk's own code may quote its settings in an error."""
    secrets = [setting(name) for name in os.environ if _SECRET_NAME.search(name)]
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= 8:  # shorter ones are flags and numbers, as in TOKENIZERS_PARALLELISM
            text = text.replace(secret, "[hidden]")
    return re.sub(r"(://[^\s:/@]*:)\S+@", r"\1[hidden]@", text)
