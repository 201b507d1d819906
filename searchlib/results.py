"""What callers get back. Every name and text in here has passed the reader's scope."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from searchlib.records import HEADING_BREAK, ChannelKind, Section
from searchlib.request import Mode

RELEVANT = 0.5  # the least relevance of a hit that is not weak


@dataclass(frozen=True, slots=True)
class Result:
    """A message as one reader sees it, or a section of a document, which has no author or date."""

    id: int
    server_id: int
    channel_id: int
    channel: str
    author_id: int
    author: str
    sent_at: datetime
    text: str  # ends in "…" where it was cut
    reply_to: int | None
    pinned: bool
    outdated: bool
    revision: int  # changes whenever the text does
    mentions: tuple[int, ...] = ()  # authors' ids
    thread: bool = False  # its channel is a thread or a forum post
    parent_id: int | None = None  # that thread's channel, if it is in the reader's scope too
    parent: str | None = None
    section: Section | None = None
    answer: bool = False  # marked as the answer, by whoever asked or by a moderator
    solved: bool = False  # its post has a tag that says so

    @property
    def place(self) -> str:
        """As it is shown: `#general`, `#help › The title of a thread` or `faq.md › A heading`."""
        if self.section:
            heading = self.section.heading.rpartition(HEADING_BREAK)[2]
            return HEADING_BREAK.join(filter(None, [self.section.file_and_page, heading]))
        return f"#{self.parent} › {self.channel}" if self.parent else f"#{self.channel}"

    @property
    def link(self) -> str:
        """Empty for a section whose folder has no base URL."""
        if self.section:
            return self.section.url
        return f"https://discord.com/channels/{self.server_id}/{self.channel_id}/{self.id}"


class FoundBy(StrEnum):
    TEXT = "text"
    SEMANTIC = "semantic"
    BOTH = "both"


@dataclass(frozen=True, slots=True)
class Hit:
    message: Result
    found_by: FoundBy
    score: float
    context: tuple[Result, ...] = ()  # the messages before it, oldest first
    relevance: float | None = None  # from 0 to 1; None where the hit was not judged
    terms: tuple[str, ...] = ()  # by which it matched, for `matched_spans`

    @property
    def weak(self) -> bool:
        """Whether it was judged, and only vaguely resembles the query."""
        return self.relevance is not None and self.relevance < RELEVANT


class JudgedBy(StrEnum):
    MODEL = "model"  # the cross-encoder read the first hits
    WORDS = "words"  # it was not needed, is off, failed, or does not know their language


class Degraded(StrEnum):
    NO_EMBEDDINGS = "no_embeddings"
    EMBEDDING_FAILED = "embedding_failed"
    SEMANTIC_PARTIAL = "semantic_partial"
    UNKNOWN_LANGUAGE = "unknown_language"


@dataclass(frozen=True, slots=True)
class NodeReport:
    id: str
    answered: bool
    error: str | None = None


@dataclass(frozen=True, slots=True)
class Coverage:
    nodes: tuple[NodeReport, ...] = ()
    complete: bool = True
    buckets_missing: int = 0
    loaded_back_to: datetime | None = None  # set while older history is still being fetched


@dataclass(frozen=True, slots=True)
class SearchResponse:
    hits: tuple[Hit, ...]
    served_mode: Mode | None  # None where no search could run
    modes: tuple[Mode, ...]  # what can be served now, best first
    degraded: Degraded | None
    coverage: Coverage
    took_ms: float
    excluded: tuple[str, ...] = ()  # what `-word` ruled out
    notice: str | None = None  # one plain sentence on what is missing, for people and models
    relevant: bool | None = None  # False if nothing relevant was found; None if not judged
    judged_by: JudgedBy | None = None


@dataclass(frozen=True, slots=True)
class Similar:
    post: Result  # its first message
    score: float
    confident: bool  # that it asks the same


@dataclass(frozen=True, slots=True)
class Repeats:
    """A forum post and the earlier ones most like it, each given by its first message."""

    post: Result
    similar: tuple[Similar, ...]  # the best first

    @property
    def repeated(self) -> tuple[Result, ...]:
        return tuple(each.post for each in self.similar if each.confident)

    @property
    def confident(self) -> bool:
        return bool(self.repeated)


@dataclass(frozen=True, slots=True)
class Context:
    """A message and its surroundings, each list oldest first."""

    centre: Result
    before: tuple[Result, ...]
    after: tuple[Result, ...]
    replied_to: Result | None
    replies: tuple[Result, ...]
    backlinks: tuple[Result, ...]
    cut: bool  # there are more replies or backlinks than are listed
    pages: int  # how many pages the centre's whole text fills


@dataclass(frozen=True, slots=True)
class Listing:
    messages: tuple[Result, ...]
    next: Result | None  # the one extra row: the list goes on from here


@dataclass(frozen=True, slots=True)
class ChannelMatch:
    id: int
    name: str
    kind: ChannelKind
    topic: str
    tags: tuple[str, ...]
    messages: int
    last_activity: datetime | None


@dataclass(frozen=True, slots=True)
class MemberMatch:
    id: int
    name: str
    handle: str
    messages: int
    display_name: str = ""  # the account's, where a nickname hides it

    @property
    def names(self) -> tuple[str, str, str]:
        return self.name, self.handle, self.display_name


@dataclass(frozen=True, slots=True)
class Matches:
    channels: tuple[ChannelMatch, ...]
    members: tuple[MemberMatch, ...]
    cut: bool


@dataclass(frozen=True, slots=True)
class Status:
    messages: int
    embedded: int  # messages with a vector from the current model, or else from the last one
    waiting: int  # messages that the sweep has yet to embed
    unconfirmed: int
    channels: int  # those that hold a message
    model: str | None  # None without an embedder, and then nothing waits
    sections: int = 0  # of documents; of the other counts, only `waiting` includes them
