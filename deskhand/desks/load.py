"""Find the desk that `--desk` or `DESKHAND_DESK` names."""

import inspect
import pkgutil
import re
from typing import TYPE_CHECKING

from deskhand.state.errors import DeskhandError, InputError

if TYPE_CHECKING:
    from deskhand.assistant import Assistant

SAMPLE_DESKS = ("support", "shop", "hr", "it", "finance")


def load_desk(spec: str) -> "Assistant":
    """A sample desk by name, or `module:object`: an `Assistant`, or a function that gives one."""
    from deskhand.assistant import Assistant  # here, so that listing the names does not load LangGraph

    found = pkgutil.resolve_name(f"deskhand.desks.{spec}:{spec}_desk") if spec in SAMPLE_DESKS else _import(spec)
    if not isinstance(found, Assistant) and callable(found):
        try:
            inspect.signature(found).bind()
        except (TypeError, ValueError):
            raise InputError(f"The desk {spec!r} needs arguments. Name a function that takes none.") from None
        try:
            found = found()
        except DeskhandError:
            raise
        except Exception as error:
            raise _failed(spec, error) from error
    if not isinstance(found, Assistant):
        raise InputError(f"The desk {spec!r} gives {type(found).__name__}. Name an Assistant, or a function for one.")
    return found


def _import(spec: str) -> object:
    if not re.fullmatch(r"\w[\w.]*(?<!\.py):\w[\w.]*", spec):
        raise InputError(
            f"There is no desk {spec!r}. Give {', '.join(SAMPLE_DESKS)}, "
            "or module:object, such as my_desk:assistant for my_desk.py."
        )
    try:
        return pkgutil.resolve_name(spec)
    except DeskhandError:
        raise
    except Exception as error:
        raise _failed(spec, error) from error


def _failed(spec: str, error: Exception) -> InputError:
    cause = " ".join(f"{type(error).__name__}: {error}".split()).rstrip(".")
    return InputError(f"Cannot load the desk {spec!r} ({cause}). Check its name and its code, and run from its folder.")
