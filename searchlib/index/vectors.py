"""The vectors, at one byte a value, and which message each belongs to."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from searchlib.index.arrays import Mask, Rows, Scores, firsts, runs
from searchlib.index.columns import Columns
from searchlib.index.messages import NO_ROW
from searchlib.records import Vectors

_BLOCK_VALUES = 1 << 18  # converted at a time, so that the floats stay in the processor's cache


def quantised(vectors: Vectors) -> tuple[NDArray[np.int8], Vectors]:
    """Bytes, and the factor that turns each row of them back."""
    values, scales = np.empty(vectors.shape, np.int8), np.empty(len(vectors), np.float32)
    for some in _blocks(*vectors.shape):
        floats = vectors[some].astype(np.float32)
        scales[some] = np.maximum(np.abs(floats).max(axis=1), 1e-9) / np.float32(127)
        floats /= scales[some, None]
        values[some] = np.rint(floats, out=floats)
    return values, scales


def _blocks(count: int, width: int) -> Iterator[slice]:
    step = max(_BLOCK_VALUES // max(width, 1), 1)
    return (slice(at, at + step) for at in range(0, count, step))


class VectorValues:
    def __init__(self, columns: Columns, width: int) -> None:
        self._scale = columns.read("scale")
        self._values = columns.read("vector").reshape(len(self._scale), width)
        self.width = width

    def __len__(self) -> int:
        return len(self._scale)

    def floats(self, rows: Rows) -> Vectors:
        floats = self._values.take(rows, axis=0).astype(np.float32)
        floats *= self._scale[rows, None]
        return floats

    def similarities(self, rows: Rows, queries: Vectors) -> Scores:
        """One line a query."""
        scores = np.empty((len(queries), len(rows)), np.float32)
        for some in _blocks(len(rows), self.width):
            block = self._values.take(rows[some], axis=0).astype(np.float32)
            # Not a matrix product, whose library would start threads of its own.
            np.vecdot(block, queries[:, None, :], out=scores[:, some])
        scores *= self._scale[rows]
        return scores


class VectorTable(VectorValues):
    """Never changes once made. A long message has several vectors, in a row."""

    def __init__(self, columns: Columns, width: int) -> None:
        super().__init__(columns, width)
        self.owner = columns.read("owner")
        self.start = columns.read("start")
        self.alive: Mask = np.ones(len(self.owner), bool)
        self.alive[columns.read("dead_vector")] = False
        live = np.flatnonzero(self.alive)
        owners = self.owner[live]
        starts = np.flatnonzero(firsts(owners))
        size = int(owners.max(initial=0)) + 2  # the last place stands for every later message
        self._first = np.full(size, NO_ROW, np.int32)
        self._first[owners[starts]] = live[starts]
        self._count = np.zeros(size, np.int32)
        self._count[owners[starts]] = np.diff(starts, append=len(live))

    def first_of(self, message_rows: Rows) -> Rows:
        """Each message's first vector, or NO_ROW."""
        return self._first.take(message_rows, mode="clip").astype(np.intp)

    def exist_for(self, message_rows: Rows) -> Mask:
        return np.asarray(self._count.take(message_rows, mode="clip") > 0)

    def nearest_chunks(self, message_rows: Rows, queries: Vectors) -> Scores:
        """Each message's best similarity, or NaN if it has no vector: (queries, messages)."""
        counts = self._count.take(message_rows, mode="clip")
        best = np.full((len(queries), len(counts)), np.nan, np.float32)
        if counts.any():
            similarities = self.similarities(self.owned_by(message_rows), queries)
            starts = (counts.cumsum() - counts)[counts > 0]
            best[:, counts > 0] = np.maximum.reduceat(similarities, starts, axis=1)
        return best

    def owned_by(self, message_rows: Rows) -> Rows:
        """All the live vectors of these messages."""
        return runs(self.first_of(message_rows), self._count.take(message_rows, mode="clip"))
