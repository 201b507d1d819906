"""A store's messages and vectors as arrays: what the peers load, and what recall is checked on."""

import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import feather

from bot.errors import UserError
from searchlib import Filters, Library, Scope
from searchlib.records import Vectors

Ids = NDArray[np.int64]

RECALL_AT = 50
_TIE = 1e-6  # equal texts have equal vectors, and any of them is as good as another
_BATCH = 20_000
_HEADER = 2  # a halfvec's width and a spare field, each the size of one value
_MESSAGES = """
    SELECT m.id, c.server_id, m.channel_id, c.name, m.author_id, a.name, m.sent_at, m.text,
        m.reply_to, m.pinned, m.bot
    FROM messages m JOIN channels c ON c.id = m.channel_id
    JOIN authors a ON (a.id, a.channel_id) = (m.author_id, m.channel_id)
    WHERE m.id > %s ORDER BY m.id LIMIT %s
"""
_VECTORS = """
    SELECT message_id, vector FROM vectors
    WHERE message_id BETWEEN %s AND %s AND model = (SELECT model FROM store)
    ORDER BY message_id, start
"""
SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "server_id": pa.int64(),
        "channel_id": pa.int64(),
        "channel": pa.string(),
        "author_id": pa.int64(),
        "author": pa.string(),
        "sent_at": pa.timestamp("us", "UTC"),
        "text": pa.string(),
        "reply_to": pa.int64(),
        "pinned": pa.bool_(),
        "bot": pa.bool_(),
    }
)


@dataclass(frozen=True)
class Corpus:
    folder: Path
    messages: pa.Table  # in order of id
    owners: NDArray[np.intp]  # each vector's row in `messages`; a long message has several
    vectors: Vectors

    def __len__(self) -> int:
        return len(self.messages)

    def column(self, name: str) -> NDArray:
        return self.messages[name].to_numpy()

    @cached_property
    def ids(self) -> Ids:
        return self.column("id")

    def texts(self, count: int) -> list[str]:
        """Texts spread evenly over the corpus, repeated if it has too few."""
        return self.messages["text"].take(np.arange(count) * len(self) // count).to_pylist()

    def admitted(self, scope: Scope, filters: Filters) -> NDArray[np.bool_]:
        mask = np.isin(self.column("channel_id"), list(scope.channel_ids)) & ~self.column("bot")
        if filters.author_ids is not None:
            mask &= np.isin(self.column("author_id"), list(filters.author_ids))
        if filters.after:
            mask &= self.column("sent_at") >= np.datetime64(filters.after.replace(tzinfo=None))
        if filters.before:
            mask &= self.column("sent_at") < np.datetime64(filters.before.replace(tzinfo=None))
        return mask


class Truth:
    """Exact search for some queries, on the stored floats."""

    def __init__(self, corpus: Corpus, queries: Vectors) -> None:
        self._corpus = corpus
        self._scores = queries @ corpus.vectors.T

    def nearest(self, scope: Scope, filters: Filters) -> list[tuple[int, set[int]]]:
        """For each query, how many messages are wanted, and the ids that count as one of them."""
        corpus = self._corpus
        rows = np.flatnonzero(corpus.admitted(scope, filters)[corpus.owners])
        owners, firsts = np.unique(corpus.owners[rows], return_index=True)
        if not (wanted := min(RECALL_AT, len(owners))):
            return []
        found = []
        for scores in self._scores:
            best = np.maximum.reduceat(scores[rows], firsts)
            floor = np.partition(best, -wanted)[-wanted] - _TIE
            found.append((wanted, set(corpus.ids[owners[best >= floor]].tolist())))
        return found


def commonest(values: Ids, count: int) -> list[int]:
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[np.argsort(-counts, kind="stable")[:count]].tolist()


def recall(nearest: list[tuple[int, set[int]]], lists: list[list[int]]) -> float:
    shares = [
        len(right.intersection(ids[:wanted])) / wanted
        for (wanted, right), ids in zip(nearest, lists, strict=True)
    ]
    return float(np.mean(shares))


async def read_corpus(library: Library, work: Path) -> Corpus:
    """Read the store once for each state of it. A new state also voids the peers built from it."""
    [(state,)] = await library.database.rows(
        "SELECT concat(identity, '-', (SELECT max(position) FROM changes)) FROM store"
    )
    folder = work / f"corpus-{state}"
    if not (folder / "messages.arrow").exists():
        for stale in work.glob("corpus-*"):
            shutil.rmtree(stale)
        await _save(library, folder)
    return Corpus(
        folder,
        feather.read_table(folder / "messages.arrow", memory_map=True),
        np.load(folder / "owners.npy"),
        np.load(folder / "vectors.npy", mmap_mode="r"),
    )


async def _save(library: Library, folder: Path) -> None:
    status = await library.status()
    if not status.embedded or status.waiting:
        raise UserError("The data folder is not wholly embedded. Run `backscroll embed` on it.")
    batches, owner_ids, vectors = [], [], []
    after = -1
    while rows := await library.database.rows(_MESSAGES, [after, _BATCH]):
        batches.append(pa.record_batch(list(zip(*rows, strict=True)), SCHEMA))
        after = rows[-1][0]
        for message_id, stored in await library.database.rows(_VECTORS, [rows[0][0], after]):
            owner_ids.append(message_id)
            vectors.append(stored)
    messages = pa.Table.from_batches(batches).combine_chunks()
    values = np.frombuffer(b"".join(vectors), ">f2").reshape(len(vectors), -1)[:, _HEADER:]
    folder.mkdir(parents=True)
    np.save(folder / "vectors.npy", values.astype(np.float32))
    np.save(folder / "owners.npy", messages["id"].to_numpy().searchsorted(owner_ids))
    feather.write_feather(messages, folder / "messages.arrow", "uncompressed")
