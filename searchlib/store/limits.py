"""Refuse ids and times that the store cannot hold, before anything is written."""

from collections.abc import Iterable
from datetime import datetime

from searchlib.errors import InvalidRequestError
from searchlib.records import MAX_ID


def check(key: int, other_ids: Iterable[int | None], times: Iterable[datetime | None]) -> None:
    """Check a record's own id, the ids that it refers to, and its times."""
    if not 0 < key <= MAX_ID or any(each and abs(each) > MAX_ID for each in other_ids):
        raise InvalidRequestError(f"Ids run from 1 to {MAX_ID}, and record {key} has another.")
    if any(time and time.tzinfo is None for time in times):
        raise InvalidRequestError(f"A time in record {key} needs a time zone.")
