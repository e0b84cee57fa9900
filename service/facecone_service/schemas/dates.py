"""The bounds of a period, each given as a year, a month, a day or a time."""

import re
from calendar import monthrange
from datetime import UTC, date, datetime, time
from functools import partial
from typing import Annotated

from pydantic import BeforeValidator

_PLAIN_DATE = re.compile("([0-9]{4})(?:-([0-9]{2})(?:-([0-9]{2}))?)?")


def _parse_bound(value: object, is_end: bool) -> object:
    """Return the first or the last instant of a plain date. It has no UTC offset."""
    if not isinstance(value, str):
        return value
    if match := _PLAIN_DATE.fullmatch(value):
        year, month = int(match[1]), int(match[2] or (12 if is_end else 1))
        day = int(match[3] or (monthrange(year, month)[1] if is_end else 1))
        return datetime.combine(date(year, month, day), time.max if is_end else time.min)
    if ":" not in value:  # Pydantic would read 20190630 as a Unix time
        raise ValueError("use 2019, 2019-06, 2019-06-30 or 2019-06-30T14:00:00Z")
    return value


def to_timestamp(bound: datetime) -> float:
    """Return the Unix time of `bound`, which is read as UTC if it has no offset."""
    return bound.replace(tzinfo=bound.tzinfo or UTC).timestamp()


PeriodStart = Annotated[datetime, BeforeValidator(partial(_parse_bound, is_end=False))]
PeriodEnd = Annotated[datetime, BeforeValidator(partial(_parse_bound, is_end=True))]
