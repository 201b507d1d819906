"""Importing many exports: parsing, storing and indexing run side by side."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import searchlib
from bot.mirror.exports.files import ExportError, find_exports
from bot.mirror.exports.reader import Export, open_export, read_messages
from searchlib.records import Message

BATCH_MESSAGES = 5000
BATCH_CHARS = 4_000_000


@dataclass(frozen=True, slots=True)
class Report:
    messages: int
    changed: int  # the rest were already stored, deleted, excluded or opted out
    skipped: Mapping[str, int]  # notices and messages with nothing to search, by kind


@dataclass(frozen=True, slots=True)
class _Batch:
    messages: list[Message]
    size: int  # bytes of the files


class Loader:
    """Imports what it can, and passes each file's problem to `on_problem` as one line."""

    def __init__(self, on_problem: Callable[[str], None]) -> None:
        self._on_problem = on_problem

    def survey(self, paths: Iterable[Path], now: datetime) -> list[Export]:
        """Read the header of every export under these paths, once each."""
        files: dict[Path, Path] = {}
        for path in paths:
            with self._reporting(path):
                files |= {file.resolve(): file for file in find_exports(path)}
        exports = []
        for file in files.values():
            with self._reporting(file):
                exports.append(open_export(file, now))
        return exports

    async def load(
        self,
        library: "searchlib.Library",
        exports: Sequence[Export],
        advance: Callable[[int], None],
    ) -> Report:
        """Store the exports and return once their words can be found. `advance` counts bytes."""
        # Channels go first, so that an excluded category covers a thread whose file comes early.
        await library.writer.put_servers(dict.fromkeys(export.server for export in exports))
        await library.writer.put_channels(
            channel for export in exports for channel in export.channels
        )
        skipped: Counter[str] = Counter()
        batches = self._batches(exports, skipped)
        messages = changed = 0
        parsing = asyncio.create_task(asyncio.to_thread(next, batches, None))
        indexing = asyncio.create_task(library.sync())
        try:
            while batch := await parsing:
                parsing = asyncio.create_task(asyncio.to_thread(next, batches, None))
                changed += await library.writer.put_messages(batch.messages)
                messages += len(batch.messages)
                advance(batch.size)
                if indexing.done():
                    await indexing
                    indexing = asyncio.create_task(library.sync())
            await indexing
        finally:
            parsing.cancel()
            indexing.cancel()
            await asyncio.gather(parsing, indexing, return_exceptions=True)
        await library.sync()
        return Report(messages, changed, skipped)

    def _batches(self, exports: Sequence[Export], skipped: Counter[str]) -> Iterator[_Batch]:
        """Batches span files, since most threads hold a handful of messages."""
        messages: list[Message] = []
        chars = 0
        sizes: list[int] = []
        for export in exports:
            with self._reporting(export.path):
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

    @contextmanager
    def _reporting(self, path: Path) -> Iterator[None]:
        try:
            yield
        except ExportError as error:
            self._on_problem(str(error))
        except OSError as error:
            cause = f"could not be read ({error.strerror}). Check the path and its permissions."
            self._on_problem(f"{error.filename or path} {cause}")
