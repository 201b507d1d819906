"""What callers ask for, and the limits on it."""

from dataclasses import dataclass, field, fields
from datetime import datetime
from enum import StrEnum
from typing import Any

from searchlib.errors import InvalidRequestError

MAX_PHRASINGS = 5
MAX_PHRASING_BYTES = 400
MAX_HITS = 200
MAX_TOP_UP_NEWEST = 100_000
MAX_RECENT = 3000
MAX_NEIGHBOURS = 10
MAX_MATCHES = 10
TEXT_CHARS = 500
SHORT_CHARS = 60  # a shorter message rarely makes sense without the ones before it


class Mode(StrEnum):
    HYBRID = "hybrid"
    KEYWORD = "keyword"
    SEMANTIC = "semantic"

    @property
    def label(self) -> str:
        """The name shown to people."""
        return "Meaning" if self is Mode.SEMANTIC else self.title()


@dataclass(frozen=True, slots=True)
class Scope:
    """The channels and threads that a reader may read. Each thread is listed by its own id."""

    channel_ids: frozenset[int]
    unconfirmed: bool = False  # also show messages that their source has not confirmed


@dataclass(frozen=True, kw_only=True)
class PlainFilters:
    """The filters that are used as they are given, with no name or date to resolve.

    Every other form of the filters inherits these or copies them by name.
    """

    tag: str | None = field(default=None, metadata={"help": "Only forum posts with this tag"})
    pinned: bool = field(default=False, metadata={"help": "Only pinned messages"})
    has_link: bool = field(default=False, metadata={"help": "Only messages with a link"})
    has_file: bool = field(default=False, metadata={"help": "Only messages with a file"})
    bots: bool = field(default=False, metadata={"help": "Include bots' messages"})


FILTER_HELP: dict[str, str] = {each.name: each.metadata["help"] for each in fields(PlainFilters)}


def plain_filters(source: object) -> dict[str, Any]:
    """The plain filters that an object has, as arguments for another form of the filters."""
    return {name: getattr(source, name) for name in FILTER_HELP if hasattr(source, name)}


@dataclass(frozen=True, slots=True)
class Filters(PlainFilters):
    """Ways to narrow a scope. A field left at its default narrows nothing."""

    channel_ids: frozenset[int] | None = None  # with their threads, where those are in scope
    author_ids: frozenset[int] | None = None
    after: datetime | None = None  # inclusive
    before: datetime | None = None  # exclusive

    def __post_init__(self) -> None:
        if any(time and time.tzinfo is None for time in (self.after, self.before)):
            raise InvalidRequestError("A date filter needs a time zone.")


@dataclass(frozen=True, slots=True)
class Query:
    """A search. Numbers out of range are clamped; anything else that is wrong is refused."""

    phrasings: tuple[str, ...]
    mode: Mode | None = Mode.HYBRID  # None takes the first on offer, and calls that no degradation
    filters: Filters = field(default_factory=Filters)
    limit: int = 10
    max_limit: int = 15  # the ceiling on `limit`, which a caller may raise to MAX_HITS
    top_up: bool = True
    top_up_newest: int | None = None  # only the newest N loose matches compete
    newest_first: bool = False
    prefer_recent: bool = False
    context: int | None = None  # earlier messages on every hit; None gives 3 on short hits only
    text_chars: int = TEXT_CHARS
    question: bool | None = None  # whether to reorder and judge the hits; None goes by the wording
    drop_weak: bool = False  # leave out the hits that only vaguely resemble the query

    def __post_init__(self) -> None:
        if self.mode not in (*Mode, None):
            raise InvalidRequestError(f"The modes are {', '.join(Mode)}.")
        object.__setattr__(self, "mode", self.mode and Mode(self.mode))
        if self.top_up_newest is not None:
            newest = clamp(self.top_up_newest, 1, MAX_TOP_UP_NEWEST)
            object.__setattr__(self, "top_up_newest", newest)
        if isinstance(self.phrasings, str):
            raise InvalidRequestError('Phrasings come as a tuple, such as ("some words",).')
        if len(self.phrasings) > MAX_PHRASINGS:
            raise InvalidRequestError(
                f"A search takes up to {MAX_PHRASINGS} phrasings, and this one has "
                f"{len(self.phrasings)}. Put quotes around words that belong together."
            )
        for phrasing in self.phrasings:
            size = len(phrasing.encode(errors="replace"))
            if size > MAX_PHRASING_BYTES:
                raise InvalidRequestError(
                    f"The query is {size} bytes long and the limit is {MAX_PHRASING_BYTES}. "
                    "Use fewer words."
                )
        if self.newest_first and self.mode is Mode.SEMANTIC:
            raise InvalidRequestError(
                "A search by meaning cannot be listed newest first. Use keyword or hybrid mode."
            )

    @property
    def size(self) -> int:
        """The most hits that the answer may hold."""
        return clamp(self.limit, 1, min(self.max_limit, MAX_HITS))


def clamp(value: int, low: int, high: int) -> int:
    return max(low, min(value, high))
