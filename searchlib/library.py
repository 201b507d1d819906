"""The library's front door, where its parts are wired together."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from searchlib.clock import Clock, system_clock
from searchlib.embeddings.cross_encoder import CrossEncoder
from searchlib.embeddings.identity import ModelTagger
from searchlib.embeddings.local import LocalEmbedder
from searchlib.embeddings.provider import Embedder
from searchlib.embeddings.sweep import Sweep
from searchlib.errors import InvalidRequestError
from searchlib.index.checkpoint import DERIVATION
from searchlib.index.follower import Follower
from searchlib.records import Progress
from searchlib.repeats.matcher import Matcher
from searchlib.request import Filters, Query, Scope
from searchlib.results import Repeats, SearchResponse, Status
from searchlib.search.languages import scope_languages
from searchlib.search.row_filter import RowFilter
from searchlib.search.searcher import Searcher
from searchlib.store.database import Database
from searchlib.store.documents import Documents
from searchlib.store.feed import Feed
from searchlib.store.folding import ensure_folded
from searchlib.store.migrate import migrate
from searchlib.store.reader import Reader
from searchlib.store.rules import Rules
from searchlib.store.status import status
from searchlib.store.writer import Writer


class Library:
    """Made by `open_library`."""

    def __init__(
        self,
        database: Database,
        index_dir: Path,
        embedder: Embedder | None,
        clock: Clock,
        cross_encoder: CrossEncoder | None = None,
    ) -> None:
        feed = Feed(database, clock)
        self.database = database
        self.embedder = embedder
        self.cross_encoder = cross_encoder
        self.clock = clock
        self.reader = Reader(database)
        self.writer = Writer(feed)
        self.rules = Rules(feed)
        self.documents = Documents(feed)
        self.follower = Follower(feed, index_dir)
        tagger = ModelTagger(feed, embedder) if embedder else None
        self.searcher = Searcher(database, self.follower, tagger, clock, cross_encoder)
        self._matcher = Matcher(database, self.follower, tagger, self.searcher.executor)
        self._sweep = Sweep(feed, tagger) if tagger else None

    async def search(self, scope: Scope, query: Query) -> SearchResponse:
        """Search what `sync` or `run` has indexed. The answer says what could not be searched."""
        return await self.searcher.search(scope, query)

    async def repeats(
        self,
        scope: Scope,
        forum_id: int,
        post_ids: Collection[int] | None = None,
        *,
        latest: int | None = None,
    ) -> list[Repeats]:
        """Match a forum's indexed posts, each with those before it in the scope. Oldest first.

        That is every post, or those given, or only the `latest` so many.
        """
        return await self._matcher.repeats(scope, forum_id, post_ids, latest)

    async def sync(self, progress: Progress | None = None) -> None:
        """Return when every write so far, by any process, can be found."""
        await self.follower.sync(progress)

    async def embed(self, progress: Progress | None = None) -> int:
        """Embed whatever lacks a vector, and return how many messages that was."""
        if not self._sweep:
            raise InvalidRequestError("Embeddings are off, so there is nothing to embed with.")
        total = await self._sweep.drain(progress)
        await self.sync()
        return total

    async def reindex(self, progress: Progress | None = None) -> None:
        """Build the index afresh. Searches use the old one meanwhile."""
        await self.follower.sync(progress, rebuild=True)

    async def run(self, *, replace_model: bool = True) -> None:
        """Index and embed every write as it comes, until cancelled.

        With `replace_model`, the store takes this embedder's model unless another such service is
        running, and keeps it while this one runs. Whatever stops the embedding is logged.
        """
        async with asyncio.TaskGroup() as group:
            group.create_task(self.follower.run())
            group.create_task(self.searcher.second_stage.load())
            if self._sweep:
                group.create_task(self._sweep.run(replace_model=replace_model))

    def languages(self, scope: Scope) -> dict[str, float]:
        """The share of the scope's indexed messages in each language, largest first."""
        if not (view := self.follower.view):
            return {}
        channels = view.messages.channels_among(scope.channel_ids)
        return scope_languages(RowFilter(view, channels, scope.unconfirmed, Filters()))

    async def status(self, scope: Scope | None = None) -> Status:
        model = self.embedder.model if self.embedder else None
        return await status(self.database, scope or await self.reader.everything(), model)


@asynccontextmanager
async def open_library(
    database_url: str,
    index_dir: Path | str,
    embedder: Embedder | None = None,
    clock: Clock = system_clock,
    *,
    cross_encoder: CrossEncoder | None = None,
) -> AsyncIterator[Library]:
    """Open a store, creating or upgrading its tables, with this node's index in `index_dir`."""
    await asyncio.to_thread(migrate, database_url)
    database = Database(database_url)
    await database.open()
    async with AsyncExitStack() as stack:
        stack.push_async_callback(database.close)
        if isinstance(embedder, LocalEmbedder):
            embedder = embedder.for_store((await Feed(database, clock).head()).model)
        library = Library(database, Path(index_dir), embedder, clock, cross_encoder)
        stack.push_async_callback(library.follower.close)
        stack.callback(library.searcher.close)
        await ensure_folded(database, DERIVATION)
        yield library
