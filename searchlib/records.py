"""What callers write to the store."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]  # one row a text
Progress = Callable[[int], None]  # called with how many more messages, or bytes, are done

LONG_AGO = datetime(1970, 1, 1, tzinfo=UTC)
MAX_ID = 2**63 - 1  # Postgres's bigint
MAX_NAME_CHARS = 200  # twice Discord's longest
MAX_TEXT_CHARS = 1_000_000
HEADING_BREAK = " › "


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
    display_name: str = ""  # the account's, where a nickname in the server hides it

    @property
    def names(self) -> tuple[str, str, str]:
        return self.name, self.handle, self.display_name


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


@dataclass(frozen=True, slots=True)
class DocumentFolder:
    path: str  # which tells it from the others
    channel_id: int  # whoever can read this channel can read its documents
    base_url: str = ""


@dataclass(frozen=True, slots=True)
class Section:
    """Where some text stands in a document."""

    file: str  # its path within the folder
    heading: str = ""  # after those that it stands under, as in `Setup › Linux`
    anchor: str = ""  # what follows # in a link to it; `page=3` in a PDF
    url: str = ""

    @property
    def file_and_page(self) -> str:
        page = self.anchor.removeprefix("page=")
        return self.file if page == self.anchor else f"{self.file}, page {page}"

    def text_of(self, body: str) -> str:
        """The text that is stored. The words of its heading, or its file's name, find it too."""
        return f"{self.heading or self.file}\n{body}"

    def body_of(self, text: str) -> str:
        return text.removeprefix(self.text_of(""))


def is_section(message_id: int) -> bool:
    """Whether a stored message is a section of a document. Only those have negative ids."""
    return message_id < 0
