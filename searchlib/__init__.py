"""Scoped hybrid search over chat messages, on Postgres. It imports neither `bot` nor `tools`.

Its packages import downwards: `metrics`, `fleet` and `evaluation`; `library`; `repeats`; `search`;
`index`; `embeddings`; `store` and `remote`; `conversations`; `text`; and the plain types in
`results`, `request`, `records`.
"""

from searchlib.clock import Clock, system_clock
from searchlib.conversations.conversation import Conversation
from searchlib.conversations.division import conversations_in
from searchlib.embeddings.provider import Embedder
from searchlib.errors import (
    EmbeddingError,
    IndexUnavailableError,
    InvalidRequestError,
    SearchError,
    StoreError,
    TextRejectedError,
)
from searchlib.library import Library, open_library
from searchlib.records import Author, Channel, ChannelKind, DocumentFolder, Message, Section, Server
from searchlib.request import Filters, Mode, Query, Scope
from searchlib.results import (
    ChannelMatch,
    Context,
    Coverage,
    Degraded,
    FoundBy,
    Hit,
    JudgedBy,
    Listing,
    Matches,
    MemberMatch,
    NodeReport,
    Repeats,
    Result,
    SearchResponse,
    Similar,
    Status,
)
from searchlib.store.database import Database
from searchlib.store.documents import Documents
from searchlib.store.reader import Reader
from searchlib.store.rules import Rules
from searchlib.store.writer import Writer
from searchlib.text.passages import matched_spans

Answer = SearchResponse
"""Another name for `SearchResponse`."""

__all__ = [
    "Answer",
    "Author",
    "Channel",
    "ChannelKind",
    "ChannelMatch",
    "Clock",
    "Context",
    "Conversation",
    "Coverage",
    "Database",
    "Degraded",
    "DocumentFolder",
    "Documents",
    "Embedder",
    "EmbeddingError",
    "Filters",
    "FoundBy",
    "Hit",
    "IndexUnavailableError",
    "InvalidRequestError",
    "JudgedBy",
    "Library",
    "Listing",
    "Matches",
    "MemberMatch",
    "Message",
    "Mode",
    "NodeReport",
    "Query",
    "Reader",
    "Repeats",
    "Result",
    "Rules",
    "Scope",
    "SearchError",
    "SearchResponse",
    "Section",
    "Server",
    "Similar",
    "Status",
    "StoreError",
    "TextRejectedError",
    "Writer",
    "conversations_in",
    "matched_spans",
    "open_library",
    "system_clock",
]
