"""What every part of the benchmark starts from: the folders, the corpus and the questions."""

import shutil
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.corpus import Corpus, read_corpus
from benchmarks.workload import GivenVectors, Question, draw_questions
from bot.config.settings import Settings
from bot.errors import UserError
from bot.runtime.opening import create_embedder, open_app, open_postgres
from bot.storage.postgres.keeper import SERVER_LOCK, try_exclusive
from searchlib import Embedder, Library, open_library

RECALL_QUESTIONS = 50  # recall is measured on the five phrasings of this many


@dataclass(frozen=True)
class Bench:
    exports: Path | None
    settings: Settings  # its store is only ever read
    work: Path
    corpus: Corpus
    embedder: GivenVectors
    questions: list[Question]

    def library(self, settings: Settings | None = None) -> AbstractAsyncContextManager[Library]:
        return synced_library(settings or self.settings, self.embedder)

    @contextmanager
    def scratch(self) -> Iterator[Settings]:
        """An empty data folder, which is removed afterwards."""
        with tempfile.TemporaryDirectory(prefix="scratch-", dir=self.work) as folder:
            yield Settings(data_dir=Path(folder, "data"), cache_dir=self.settings.cache_dir)

    @contextmanager
    def copy(self) -> Iterator[Settings]:
        """A copy of the data folder, for the parts that write."""
        source = self.settings.data_dir
        with self.scratch() as settings:
            with (source / "postgres" / SERVER_LOCK).open("ab") as lock:
                if not try_exclusive(lock):
                    raise UserError(f"{source} is in use and cannot be copied. Stop what uses it.")
                shutil.copytree(source, settings.data_dir, symlinks=True)
            yield settings


@asynccontextmanager
async def synced_library(settings: Settings, embedder: Embedder) -> AsyncIterator[Library]:
    with open_postgres(settings) as postgres:
        async with open_library(postgres.url, settings.data_dir / "index", embedder) as library:
            await library.sync()
            yield library


async def prepare(
    exports: Path | None, settings: Settings, work: Path, seed: int, count: int
) -> Bench:
    async with open_app(settings) as library:
        corpus = await read_corpus(library, work)
    embedder = GivenVectors(create_embedder(settings))
    questions = await draw_questions(corpus, embedder, seed, count)
    return Bench(exports, settings, work, corpus, embedder, questions)
