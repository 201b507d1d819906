"""Importing many exports: parsing, storing and indexing run side by side."""

import asyncio
import shutil
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from bot.errors import UserError
from bot.mirror.exports.convert import is_placed
from bot.mirror.exports.files import Finder, reporting
from bot.mirror.exports.reader import Export, open_export, read_messages
from bot.plurals import count
from searchlib import Library
from searchlib.records import Channel, ChannelKind, Message, Progress
from searchlib.store import inventory

BATCH_MESSAGES = 5000
BATCH_CHARS = 4_000_000
# Messages. An index that fell much further behind would start again, and waste what it had done.
_MOST_UNINDEXED = 40_000
# `doctor` fails under 200 MB. The rest is for one batch, with its log and its part of the index.
LEAST_FREE_MB = 300


@dataclass(frozen=True, slots=True)
class Report:
    files: int
    messages: int
    changed: int  # the rest were already stored, deleted, excluded or opted out
    skipped: Mapping[str, int]  # notices and messages with nothing to search, by kind


@dataclass(frozen=True, slots=True)
class _Batch:
    messages: list[Message]
    size: int  # bytes of the files


class Loader:
    """Imports what it can, and passes each file's problem to `on_problem` as one line.

    It stops before the disk that holds any of `folders` is full.
    """

    def __init__(self, on_problem: Callable[[str], None], folders: Sequence[Path] = ()) -> None:
        self._on_problem = on_problem
        self._folders = folders
        self.finder = Finder(on_problem)

    def survey(self, paths: Iterable[Path], now: datetime) -> list[Export]:
        """Read the header of every export under these paths, once each."""
        exports = []
        for path in paths:
            for file in self.finder.find(path):
                with reporting(file.path, self._on_problem):
                    exports.append(open_export(file, now))
        return exports

    async def _drop_doubtful(
        self, library: Library, exports: Sequence[Export], not_excluded: Collection[int]
    ) -> list[Export]:
        """Leave out what might lie under an exclusion, with a line for each channel."""
        doubtful = await _find_doubtful(library, exports, not_excluded)
        for channel, files in doubtful.items():
            name = "a thread" if channel.kind.is_thread else f"#{channel.name or 'unknown'}"
            self._on_problem(
                f"Left out {count(len(files), 'file')} of {name} ({channel.id}), such as "
                f"{files[0].file.path}: no export says where it is, so it may be in an excluded "
                "category. Import again once the bot has seen the server, or, if it is not "
                f"excluded, with `--not-excluded {channel.id}`."
            )
        dropped = {export for files in doubtful.values() for export in files}
        return [export for export in exports if export not in dropped]

    async def load(
        self,
        library: Library,
        exports: Sequence[Export],
        advance: Progress,
        not_excluded: Collection[int] = (),
    ) -> Report:
        """Store the exports and return once their words can be found. `advance` counts bytes."""
        self._check_room(stored=0)
        exports = await self._drop_doubtful(library, exports, not_excluded)
        # Channels go first, so that an excluded category covers a thread whose file comes early.
        await library.writer.put_servers(dict.fromkeys(export.server for export in exports))
        await library.writer.put_channels(
            channel for export in exports for channel in export.channels
        )
        skipped: Counter[str] = Counter()
        batches = self._batches(exports, skipped)
        messages = changed = being_indexed = 0
        parsing = asyncio.create_task(asyncio.to_thread(next, batches, None))
        indexing = asyncio.create_task(library.sync())
        try:
            while batch := await parsing:
                parsing = asyncio.create_task(asyncio.to_thread(next, batches, None))
                self._check_room(stored=messages)
                changed += await library.writer.put_messages(batch.messages)
                messages += len(batch.messages)
                advance(batch.size)
                if indexing.done() or changed - being_indexed >= _MOST_UNINDEXED:
                    await indexing
                    being_indexed = changed
                    indexing = asyncio.create_task(library.sync())
            await indexing
        finally:
            parsing.cancel()
            indexing.cancel()
            await asyncio.gather(parsing, indexing, return_exceptions=True)
        await library.sync()
        return Report(len(exports), messages, changed, skipped)

    def _check_room(self, stored: int) -> None:
        for folder in filter(Path.exists, self._folders):
            free_mb = shutil.disk_usage(folder).free // 1_000_000
            if free_mb < LEAST_FREE_MB:
                raise UserError(
                    f"Stopped after {count(stored, 'message')}, before the disk is full: {folder} "
                    f"has {free_mb:,} MB free, and an import needs {LEAST_FREE_MB:,}. Nothing is "
                    "lost. Free some space and run the same command again to import the rest."
                )

    def _batches(self, exports: Sequence[Export], skipped: Counter[str]) -> Iterator[_Batch]:
        """Batches span files, since most threads hold a handful of messages."""
        messages: list[Message] = []
        chars = 0
        sizes: list[int] = []
        for export in exports:
            with reporting(export.file.path, self._on_problem):
                for message in read_messages(export, sizes.append):
                    if isinstance(message, str):
                        skipped[message] += 1
                        continue
                    messages.append(message)
                    chars += len(message.text)
                    if len(messages) >= BATCH_MESSAGES or chars >= BATCH_CHARS:
                        yield _Batch(messages, sum(sizes))
                        messages, chars = [], 0
                        sizes.clear()
        yield _Batch(messages, sum(sizes))


async def _find_doubtful(
    library: Library, exports: Sequence[Export], not_excluded: Collection[int]
) -> dict[Channel, list[Export]]:
    """The exports that an exclusion might cover, by the channel whose place is unknown.

    The store enforces exclusions down from a category, so it needs to know where a channel is.
    A thread's export names its channel but no category, and a forum has no export of its own.
    `not_excluded` holds channels that the operator says lie under no exclusion.
    """
    exclusions = await library.rules.exclusions()
    if not exclusions:
        return {}
    stored = await inventory.channels(library.database)
    offered = [channel for export in exports for channel in export.channels]
    # What the store would hold afterwards: of two versions, the one seen later.
    channels = {each.id: each for each in sorted(stored + offered, key=lambda each: each.seen_at)}

    doubtful: dict[Channel, list[Export]] = {}
    for export in exports:
        own = channels[export.channels[0].id]
        top = own
        if own.kind.is_thread and own.parent_id:
            unnamed = Channel(own.parent_id, own.server_id, "")
            top = channels.get(own.parent_id, unnamed)
        if is_placed(top) or top.id in not_excluded or own.id in exclusions or top.id in exclusions:
            continue
        if any(_might_hold(channels.get(excluded), top) for excluded in exclusions):
            doubtful.setdefault(top, []).append(export)
    return doubtful


def _might_hold(excluded: Channel | None, channel: Channel) -> bool:
    if excluded is None:  # only its id is known, so it could be anything
        return True
    if excluded.server_id != channel.server_id or excluded.kind.is_thread:
        return False
    return excluded.kind is ChannelKind.CATEGORY or channel.kind.is_thread
