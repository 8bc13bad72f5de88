"""How a write is recognised later."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from deskhand.connectors.client import AccessError
from deskhand.connectors.shopify.api import InDoubtError
from deskhand.desks.backends import UnavailableError
from deskhand.state.errors import InputError

# Our own guess at the longest that Shopify works on a request. It publishes no figure.
SETTLING_SECONDS = 600


def mark(key: str) -> str:
    """It opens the note, where the customer's words, which follow, cannot pass for it."""
    if not key.strip():
        raise InputError("A write needs a key. Give one that stays the same when the write is sent again.")
    return f"[deskhand {key}]"


class Unanswered:
    """The keys of writes that Shopify may still be working on.

    A send that was turned away counts too: it says nothing of an earlier one, by a worker that has since died.
    """

    def __init__(self) -> None:
        self._until: dict[str, float] = {}
        self._lock = threading.Lock()

    @contextmanager
    def watching(self, key: str) -> Iterator[None]:
        try:
            yield
        except (InDoubtError, UnavailableError, AccessError):
            with self._lock:
                now = time.time()
                self._until = {old: end for old, end in self._until.items() if end > now}
                self._until[key] = now + SETTLING_SECONDS
            raise

    def rule_out(self, key: str) -> None:
        if self._until.get(key, 0) > time.time():
            raise InDoubtError("Shopify has no trace of the write yet, but may still be working on it.")
