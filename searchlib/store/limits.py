"""Refuse a record that the store cannot hold, before anything is written."""

from collections.abc import Iterable
from datetime import datetime

from searchlib.errors import InvalidRequestError
from searchlib.records import MAX_ID, MAX_NAME_CHARS, MAX_TEXT_CHARS


def check(
    key: int,
    other_ids: Iterable[int | None] = (),
    times: Iterable[datetime | None] = (),
    names: Iterable[str] = (),
    text: str = "",
) -> None:
    """Check a record's own id, the ids that it refers to, its times, its names and its text."""
    if not 0 < key <= MAX_ID or any(each and abs(each) > MAX_ID for each in other_ids):
        raise InvalidRequestError(f"Ids run from 1 to {MAX_ID}, and record {key} has another.")
    if any(time and time.tzinfo is None for time in times):
        raise InvalidRequestError(f"A time in record {key} needs a time zone.")
    for name in names:
        if len(name) > MAX_NAME_CHARS:
            raise InvalidRequestError(
                f"A name in record {key} has {len(name):,} characters and the limit is "
                f"{MAX_NAME_CHARS}. Shorten it."
            )
    if len(text) > MAX_TEXT_CHARS:
        raise InvalidRequestError(
            f"The text of record {key} has {len(text):,} characters and the limit is "
            f"{MAX_TEXT_CHARS:,}. Shorten or split it."
        )
