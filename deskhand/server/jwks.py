"""An issuer's published keys, which it may change at any time."""

import logging
import math
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any
from urllib.parse import urlsplit

from jwt import PyJWKClient, PyJWKClientError, PyJWTError

from deskhand.server.keys import algorithms_of
from deskhand.state.errors import DeskhandError, InputError

logger = logging.getLogger("deskhand.server")

KEPT_SECONDS = 300
COOLDOWN_SECONDS = 10
_TIMEOUT_SECONDS = 5


class IssuerError(DeskhandError):
    """The keys cannot be had, which says nothing about the token."""


class PublishedKeys(PyJWKClient):
    def __init__(self, url: str) -> None:
        if not _is_protected(url):
            raise InputError("DESKHAND_JWKS_URL must start with https://, or others could swap the keys on their way.")
        super().__init__(url, lifespan=KEPT_SECONDS, timeout=_TIMEOUT_SECONDS, cooldown_duration=COOLDOWN_SECONDS)
        self._failed_at = -math.inf
        self._finder = ThreadPoolExecutor(1, "deskhand-jwks")  # a slow issuer holds up no other work

    def find(self, key_id: str) -> Future[dict[str, Any]]:
        """That key under each algorithm that its type allows, or nothing."""
        return self._finder.submit(self._by_algorithm, key_id)

    def fetch_data(self) -> Any:
        """PyJWT waits only after a fetch that succeeded."""
        if time.monotonic() - self._failed_at >= COOLDOWN_SECONDS:
            try:
                return super().fetch_data()
            except (PyJWTError, OSError, ValueError) as error:
                self._failed_at = time.monotonic()
                logger.error("Cannot read the keys at DESKHAND_JWKS_URL: %s", error)
        raise IssuerError("Tokens cannot be checked just now. Try again shortly.")

    def _by_algorithm(self, key_id: str) -> dict[str, Any]:
        try:
            return algorithms_of(self.get_signing_key(key_id).key)
        except PyJWKClientError:
            return {}


def _is_protected(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    is_local = parts.scheme == "http" and parts.hostname in ("localhost", "127.0.0.1", "::1")
    return is_local or (parts.scheme == "https" and bool(parts.hostname))
