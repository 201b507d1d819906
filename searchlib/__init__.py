"""Scoped hybrid search over chat messages, on Postgres."""

from searchlib.clock import Clock, system_clock
from searchlib.embeddings.provider import Embedder
from searchlib.errors import (
    EmbeddingError,
    IndexUnavailableError,
    InvalidRequestError,
    SearchError,
    StoreError,
    TextRejectedError,
)
from searchlib.records import Author, Channel, ChannelKind, Message, Server
from searchlib.request import Filters, Mode, Query, Scope
from searchlib.results import (
    Answer,
    ChannelMatch,
    Context,
    Coverage,
    Degraded,
    FoundBy,
    Hit,
    Listing,
    Matches,
    MemberMatch,
    NodeReport,
    Result,
    Status,
)
from searchlib.store.database import Database
