"""Which documents a search may return."""

import datetime
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Mapping

import numpy as np
from numpy.typing import NDArray

from deskhand.knowledge.readers.content import Metadata
from deskhand.state.errors import InputError

# A filter that keeps documents with no audience, an open one, or one of those given.
READER = "(reader)"
_OPEN_AUDIENCES = ("everyone", "all", "public", "customer", "customers", "tous", "client", "clients")


class Facets:
    """The documents that have each metadata value."""

    def __init__(self, documents: list[Metadata]) -> None:
        self._dates = np.array([_day(metadata.get("date")) for metadata in documents], dtype="datetime64[D]")
        self._holders: dict[tuple[str, str], list[int]] = defaultdict(list)
        self._audiences: dict[str, list[int]] = defaultdict(list)
        for number, metadata in enumerate(documents):
            stated = audiences(metadata)
            for audience in ["everyone"] if stated is None else stated:
                self._audiences[audience].append(number)
            for key, values in metadata.items():
                for value in _folded_values(values):
                    self._holders[_fold(key), value].append(number)

    def matching(self, filters: Mapping[str, object]) -> NDArray[np.bool_]:
        allowed = np.ones(len(self._dates), dtype=bool)
        for key, wanted in filters.items():
            if wanted is None:
                continue
            if _fold(key) == "date_after":
                allowed &= self._dates > np.datetime64(_threshold(wanted))
            elif key == READER:
                holders = np.zeros_like(allowed)
                for audience in (*_OPEN_AUDIENCES, *_folded_values(wanted)):
                    holders[self._audiences.get(audience, [])] = True
                allowed &= holders
            else:
                holders = np.zeros_like(allowed)
                for value in _folded_values(wanted):
                    holders[self._holders.get((_fold(key), value), [])] = True
                allowed &= holders
        return allowed


def audiences(labels: Mapping[str, object]) -> list[str] | None:
    """None if it states none. HTML and many stores can give several only as one text, with commas."""
    stated = [value for key, value in labels.items() if _fold(key) == "audience" and value not in (None, "")]
    names = [name.strip() for value in stated for text in _folded_values(value) for name in re.split("[,;]", text)]
    return [name for name in names if name] if stated else None


def narrowed(asked: Mapping[str, object], forced: Mapping[str, object]) -> dict[str, object]:
    """Filters that match only what both `asked` and `forced` match."""
    filters = dict(asked)
    for key, value in forced.items():
        if value is None:
            continue
        if filters.get(key) is None:
            filters[key] = value
        elif key == "date_after":
            filters[key] = max(str(value), str(filters[key]))
        else:
            filters[key] = sorted({*_folded_values(value)} & {*_folded_values(filters[key])})
    return filters


def _fold(value: object) -> str:
    return unicodedata.normalize("NFC", str(value)).strip().casefold()


def _folded_values(values: object) -> list[str]:
    several = values if isinstance(values, Collection) and not isinstance(values, str) else [values]
    return [_fold(value) for value in several if value is not None]


def _day(value: object) -> datetime.date | None:
    """`None` becomes NaT, which is after no day: a document with no clear date fails `date_after`."""
    try:
        return datetime.datetime.fromisoformat(str(value).strip()).date()
    except ValueError:
        return None


def _threshold(value: object) -> datetime.date:
    if (day := _day(value)) is None:
        raise InputError(f"date_after is {str(value)[:40]!r}: give a date as YYYY-MM-DD.")
    return day
