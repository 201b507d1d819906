"""What callers write to the store, and the limits on it."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from searchlib.errors import InvalidRequestError

Vectors = NDArray[np.float32]  # one row a text

LONG_AGO = datetime(1970, 1, 1, tzinfo=UTC)
MAX_ID = 2**63 - 1  # Postgres's bigint
MAX_NAME_CHARS = 200  # twice Discord's longest
MAX_TEXT_CHARS = 1_000_000


class ChannelKind(StrEnum):
    TEXT = "text"
    VOICE = "voice"
    FORUM = "forum"
    CATEGORY = "category"
    THREAD = "thread"
    PRIVATE_THREAD = "private_thread"

    @property
    def is_thread(self) -> bool:
        return self in (ChannelKind.THREAD, ChannelKind.PRIVATE_THREAD)


@dataclass(frozen=True, slots=True)
class Server:
    id: int
    name: str
    seen_at: datetime = LONG_AGO


@dataclass(frozen=True, slots=True)
class Channel:
    """A channel, thread or category. Of two versions, the one seen later is kept."""

    id: int
    server_id: int
    name: str
    kind: ChannelKind = ChannelKind.TEXT
    parent_id: int | None = None  # a thread's channel, or a channel's category
    topic: str = ""
    tags: tuple[str, ...] = ()
    seen_at: datetime = LONG_AGO


@dataclass(frozen=True, slots=True)
class Author:
    id: int
    name: str  # as shown in the server
    handle: str = ""  # the account's name
    bot: bool = False


@dataclass(frozen=True, slots=True)
class Message:
    """One version of a message. Within a channel, ids must grow with time.

    A confirmed version beats an unconfirmed one, then the later edit wins, then the later sighting.
    """

    id: int
    channel_id: int
    author: Author
    text: str  # everything searchable; channel mentions stay `<#id>` and are named for each reader
    sent_at: datetime
    edited_at: datetime | None = None
    reply_to: int | None = None
    mentions: tuple[int, ...] = ()  # authors' ids
    pinned: bool = False
    has_file: bool = False
    confirmed: bool = True  # false for a copy, such as an export, that may have been deleted since
    seen_at: datetime = LONG_AGO  # when this version was read from its source


def check_record(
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
