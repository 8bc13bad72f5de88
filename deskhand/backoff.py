"""How long to wait before another try."""

import random
import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz


def backoff(tries: int, first: float, longest: float) -> float:
    """The seconds to wait after `tries` failed tries: `first`, doubled each time, plus up to a quarter."""
    return min(first * 2.0 ** min(tries - 1, 30) * random.uniform(1, 1.25), longest)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a response asks us to wait. A date is read against the server's own clock."""
    headers = {name.lower(): value.strip() for name, value in headers.items()}
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", headers.get(name, "")):
            return float(headers[name]) / per_second
    if (until := _moment(headers.get("retry-after", ""))) is None:
        return None
    return max(0.0, until - (_moment(headers.get("date", "")) or time.time()))


def _moment(http_date: str) -> float | None:
    try:
        parts = parsedate_tz(http_date)
        return mktime_tz(parts) if parts else None
    except (ValueError, OverflowError):
        return None
