"""Where data lives when no path is given."""

import os
from pathlib import Path

DEFAULT_HOME = ".deskhand"


def home() -> Path:
    return Path(os.environ.get("DESKHAND_HOME") or DEFAULT_HOME).expanduser()
