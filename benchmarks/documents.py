"""What 5,000 documents cost to add, and what they do to a search. Embeddings are off.

    python -m benchmarks.documents [--files N]

Writes to the data folder that the settings name, so give it a copy. Each file has a title and five
headings, with three stored messages under each; one file in five is HTML. Times are wall-clock,
and `processor` is this process's alone, without Postgres.
"""

import argparse
import asyncio
import html
import random
import statistics
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from bot.config.environment import load_settings
from bot.documents.adding import read_folder, store
from bot.documents.folder import survey
from bot.runtime.opening import open_app
from searchlib import DocumentFolder, Mode, Query

SEARCHES = 200


def write_files(root, texts, count):
    for number in range(count):
        blocks = [(1, f"Page {number}")]
        for _ in range(5):
            paragraphs = random.sample(texts, 3)
            blocks += [(2, " ".join(paragraphs[0].split()[:4])), *((0, p) for p in paragraphs)]
        if number % 5:
            lines = [f"{'#' * level} {text}".strip() for level, text in blocks]
        else:
            tags = [(f"h{level}" if level else "p", html.escape(text)) for level, text in blocks]
            lines = [f"<{tag}>{text}</{tag}>" for tag, text in tags]
        (root / f"{number}.{'md' if number % 5 else 'html'}").write_text("\n\n".join(lines))


@contextmanager
def timed(label):
    wall, processor = time.perf_counter(), time.process_time()
    yield
    wall, processor = time.perf_counter() - wall, time.process_time() - processor
    print(f"{label}: {wall:.1f} s, processor {processor:.1f} s", flush=True)


async def time_searches(label, library, phrasings):
    scope, walls, processors = await library.reader.everything(), [], []
    for phrasing in phrasings:
        began = time.process_time()
        walls.append((await library.search(scope, Query((phrasing,), Mode.KEYWORD))).took_ms)
        processors.append(1000 * (time.process_time() - began))
    wall, processor = statistics.median(walls), statistics.median(processors)
    print(f"{label}: median {wall:.1f} ms, processor {processor:.1f} ms", flush=True)


async def measure(root, count):
    async with open_app(load_settings(), embeddings=False) as library:
        await library.sync()
        rows = await library.database.rows(
            "SELECT text, channel_id FROM messages WHERE length(text) BETWEEN 120 AND 400 "
            "AND id > 0 ORDER BY id"
        )
        texts = [" ".join(text.split()) for text, _ in rows]
        write_files(root, texts, count)
        phrasings = [" ".join(each.split()[:6])[:90] for each in random.sample(texts, SEARCHES)]
        folder = DocumentFolder(str(root), rows[0][1])

        await time_searches("Search without documents", library, phrasings)
        for label in ("first", "again"):
            with timed(f"Reading, {label}"):
                reading = read_folder(root, survey(root), lambda _: None)
            with timed(f"Storing, {label}"):
                await store(library.documents, folder, reading, lambda _: None)
        size = sum(each.stat().st_size for each in root.iterdir())
        print(f"{sum(map(len, reading.files.values())):,} sections, {size / 1e6:.0f} MB")
        with timed("Indexing"):
            await library.sync()
        await time_searches("Search with documents", library, phrasings)
        with timed("Removing"):
            await library.documents.remove(folder.path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--files", type=int, default=5000)
    random.seed(0)
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(measure(Path(scratch), parser.parse_args().files))
