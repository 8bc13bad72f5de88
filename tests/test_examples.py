"""Each example runs with no key, and prints what it promises."""

import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
PRINTS = {
    "mounted.py": ["Without a token: 401", "Asked: waiting", "Approved: done", "Cancelled for: ['ada']"],
    "weather.py": ["'celsius': 18", "'celsius': 24", "'time': ", "overlapped: True"],
    "create_user.py": ["SCHEMA_VALIDATION_FAILED", "Before the approval: {}", "After it: {'sam_doe'", "'viewer'}}"],
    "own_backend.py": ["FILE-", "On disk: ", '"priority":"high"'],
    "inside_your_graph.py": ["Paused on unsubscribe with subscribers: ['u1']", "Resumed, with subscribers: []"],
    "decided_elsewhere.py": ["still waits at ('desk',)", "up: Done", "Paid [300], and your next node asks: How did"],
}


@pytest.mark.parametrize("name", sorted({*PRINTS, *(path.name for path in EXAMPLES.glob("*.py"))}))
def test_example_shows_what_it_says(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    printed = capsys.readouterr().out
    for expected in PRINTS[name]:
        assert expected in printed
