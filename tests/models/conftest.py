import time
from types import SimpleNamespace

import pytest

from deskhand.models import call as calling
from tests.openai_server import OpenAIServer


@pytest.fixture
def server():
    with OpenAIServer() as server:
        yield server


@pytest.fixture
def waits(monkeypatch):
    """The pauses between tries, recorded and added to the caller's clock instead of slept."""
    waits = []
    clock = SimpleNamespace(sleep=waits.append, monotonic=lambda: time.monotonic() + sum(waits))
    monkeypatch.setattr(calling, "time", clock)
    return waits
