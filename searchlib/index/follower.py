"""Keep the index current: write it when its lock is free, and otherwise follow its owner."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import TypeVar

import structlog

from searchlib.background import SearchPriority, background_threads
from searchlib.errors import IndexUnavailableError, SearchError
from searchlib.index.checkpoint import Checkpoint
from searchlib.index.folder import Folder, index_errors
from searchlib.index.view import View
from searchlib.records import Progress
from searchlib.store import source
from searchlib.store.feed import Feed, Head

T = TypeVar("T")

log = structlog.get_logger()

ERASED_WORDS_LINGER = timedelta(hours=12)  # half the promised day, to allow for a failed rebuild
_UPKEEP_EVERY = timedelta(hours=1)
_POLL_SECONDS = 0.25  # for other processes' writes
_WAIT_SECONDS = 0.05  # between looks at the owner's checkpoint
_RETRY_SECONDS = 2.0
_STALL_SECONDS = 180.0
_IDS_PER_COMMIT = 50_000
_FAR_BEHIND = 100_000  # ids
_NO_ROOM = "The disk has no room for the second copy of the index that a rebuild needs. Free some."


class Follower:
    def __init__(self, feed: Feed, root: Path) -> None:
        self._feed = feed
        self.priority = SearchPriority()
        self._folder = Folder(root, self.priority.wait_for_searches)
        # One thread: work that outlives a cancelled caller still ends before the next begins.
        # It is no nicer than others: it holds the interpreter's lock, so all would wait with it.
        self._thread = background_threads(1, "index-writer", niceness=0)
        self._turn = asyncio.Lock()
        self._written = feed.listen()
        self._suspect = False
        self._cramped = False
        self.running = False

    @property
    def view(self) -> View | None:
        """None until the first build ends."""
        return self._folder.view

    def suspect_damage(self) -> None:
        self._suspect = True

    async def sync(self, progress: Progress | None = None, *, rebuild: bool = False) -> None:
        """Return when every write so far is in the view."""
        target = (await self._feed.head()).position
        if rebuild:
            if not await self._call(self._folder.has_room_to_rebuild):
                raise IndexUnavailableError(_NO_ROOM)
            await self._call(self._folder.request_rebuild)
        beat, heard = 0.0, time.monotonic()
        try:
            while not await self._step(target, progress) or (
                rebuild and self._folder.rebuild_requested()
            ):
                latest_beat = self._folder.last_beat()
                if latest_beat != beat:
                    beat, heard = latest_beat, time.monotonic()
                if time.monotonic() - heard > _STALL_SECONDS:
                    raise IndexUnavailableError(
                        f"Another process holds {self._folder.root} and has stopped updating it. "
                        "Look at its log, or stop it."
                    )
                await asyncio.sleep(_WAIT_SECONDS)
        finally:
            if not self.running:
                async with self._turn:
                    await self._call(self._folder.release)

    async def run(self) -> None:
        """Follow the store until cancelled, through any failure."""
        self.running = True
        upkeep_at = self._feed.clock()
        try:
            while True:
                self._written.clear()
                try:
                    await self._step(None, None)
                    if self._feed.clock() >= upkeep_at:
                        await self._feed.prune()
                        self._suspect = True
                        upkeep_at = self._feed.clock() + _UPKEEP_EVERY
                except SearchError as error:
                    log.warning("[index] not updated; retrying", reason=str(error))
                    await asyncio.sleep(_RETRY_SECONDS)
                try:
                    async with asyncio.timeout(_POLL_SECONDS):
                        await self._written.wait()
                except TimeoutError:
                    self._thread.submit(self._folder.rest)
        finally:
            self.running = False
            self._thread.submit(self._folder.release)

    async def close(self) -> None:
        await self._call(self._folder.release)
        self._thread.shutdown()

    async def _step(self, target: int | None, progress: Progress | None) -> bool:
        """Do what this process can, and say whether the view has reached the target."""
        async with self._turn:
            owner = await self._call(self._folder.try_to_own)
            head = await self._feed.head()  # after the lock, so that no checkpoint is ahead of it
            if owner and self._suspect:
                self._suspect = False
                await self._call(self._folder.check)
            view = await self._call(lambda: self._folder.load(head))
            if view and not _can_follow(view, head):
                view = None
            if owner:
                try:
                    view = await self._write(view, head, progress)
                except BaseException as error:
                    self._suspect |= isinstance(error, IndexUnavailableError)
                    self._thread.submit(self._folder.close_builder)  # with its half-done batch
                    raise
            return view is not None and view.checkpoint.position >= (target or head.position)

    async def _write(self, view: View | None, head: Head, progress: Progress | None) -> View:
        if view and await self._far_behind(view, head):
            try:
                view = await self._rebuild(None, head, progress)
                head = await self._feed.head()
            except IndexUnavailableError as error:  # following needs less room
                log.warning("[index] not rebuilt; updating it instead", reason=str(error))
        if not view or self._folder.rebuild_requested() or await self._time_to_compact(view):
            view = await self._rebuild(view, head, progress)
            head = await self._feed.head()
        return await self._follow(view, head, progress) if _can_follow(view, head) else view

    async def _time_to_compact(self, view: View) -> bool:
        since = view.checkpoint.dead_since
        if not since or since >= (self._feed.clock() - ERASED_WORDS_LINGER).timestamp():
            return False
        cramped = not await self._call(self._folder.has_room_to_rebuild)
        if cramped and not self._cramped:
            log.warning("[index] erased words stay in the files for now", reason=_NO_ROOM)
        self._cramped = cramped
        return not cramped

    async def _far_behind(self, view: View, head: Head) -> bool:
        """As after a first `embed`. A rebuild is then about as quick, and is quicker to search."""
        if self.running or view.checkpoint.position >= head.position:
            return False  # a process that serves searches would rather show each change at once
        behind = await self._feed.count_since(view.checkpoint.position)
        far = behind >= max(_FAR_BEHIND, view.messages.count // 2)
        return far and await self._call(self._folder.has_room_to_rebuild)

    async def _follow(self, view: View, head: Head, progress: Progress | None) -> View:
        while view.checkpoint.position < head.position:
            changes = await self._feed.changes(
                view.checkpoint.position, head.position, _IDS_PER_COMMIT
            )
            builder = await self._call(self._folder.builder, view)
            async for batch in _ahead(source.changed(self._feed.database, head.model, changes)):
                await self._add(partial(builder.change, view=view), batch, progress)
            checkpoint = await self._call(
                builder.commit, changes.position, head.model, self._now(), view
            )
            view = await self._call(self._folder.publish, checkpoint)
        return view

    async def _rebuild(self, old: View | None, head: Head, progress: Progress | None) -> View:
        """Make a new generation, while the old one goes on serving and following."""
        try:
            return await self._call(self._folder.publish, await self._build(old, head, progress))
        except BaseException:
            self._thread.submit(self._folder.drop_unfinished)  # it may be what fills the disk
            raise

    async def _build(self, old: View | None, head: Head, progress: Progress | None) -> Checkpoint:
        builder = await self._call(self._folder.new_generation, head)
        database = self._feed.database
        streams = source.all_vectors(database, head.model), source.all_messages(database)
        try:
            async for batch in _ahead(*streams):
                await self._add(builder.fill, batch, progress)
                if not old:
                    continue
                latest = await self._feed.head()
                if _can_follow(old, latest):
                    try:
                        old = await self._follow(old, latest, None)
                    except IndexUnavailableError:
                        old = None
            return await self._call(builder.commit, head.position, head.model, self._now(), None)
        finally:
            with suppress(IndexUnavailableError):
                await self._call(builder.close)

    async def _add(
        self, add: Callable[[source.Batch], None], batch: source.Batch, progress: Progress | None
    ) -> None:
        await self._call(add, batch)
        await self._call(self._folder.beat)
        if progress:
            progress(len(batch.messages.ids))

    def _now(self) -> float:
        return self._feed.clock().timestamp()

    async def _call(self, work: Callable[..., T], *arguments: object) -> T:
        def guarded() -> T:
            with index_errors(f"written in {self._folder.root}"):
                return work(*arguments)

        return await asyncio.get_running_loop().run_in_executor(self._thread, guarded)


def _can_follow(view: View, head: Head) -> bool:
    checkpoint = view.checkpoint
    same_vectors = checkpoint.model in (None, head.model)
    return same_vectors and head.pruned_to <= checkpoint.position <= head.position


async def _ahead(*streams: AsyncIterator[source.Batch]) -> AsyncIterator[source.Batch]:
    """Read each stream's next batch from Postgres while another is being indexed."""
    coming = {asyncio.ensure_future(anext(each, None)): each for each in streams}
    try:
        while coming:
            done, _ = await asyncio.wait(coming, return_when=asyncio.FIRST_COMPLETED)
            for read in done:
                stream = coming.pop(read)
                if batch := read.result():
                    coming[asyncio.ensure_future(anext(stream, None))] = stream
                    yield batch
    finally:
        for read in coming:
            if not read.cancel():
                read.exception()  # or asyncio would log a second failure as never retrieved
