"""The vectors, at one byte a value, and which message each belongs to."""

import numpy as np
from numpy.typing import NDArray

from searchlib.embeddings.provider import Vectors
from searchlib.index.columns import Columns, Mask, Rows, Scores, spans
from searchlib.index.messages import NO_ROW

_BLOCK_VALUES = 1 << 18  # converted at a time, so that the floats stay in the processor's cache


def quantised(vectors: Vectors) -> tuple[NDArray[np.int8], Vectors]:
    """Bytes, and the factor that turns each row of them back."""
    values = vectors.astype(np.float32)
    scales = np.maximum(np.abs(values).max(axis=1), 1e-9) / np.float32(127)
    values /= scales[:, None]
    return np.rint(values, out=values).astype(np.int8), scales


class VectorTable:
    """Never changes once made. A long message has several vectors, in a row."""

    def __init__(self, columns: Columns, width: int) -> None:
        self.owner = columns.read("owner")
        self.start = columns.read("start")
        self._scale = columns.read("scale")
        self._values = columns.read("vector").reshape(len(self.owner), width)
        self.width = width
        self.alive: Mask = np.ones(len(self.owner), bool)
        self.alive[columns.read("dead_vector")] = False
        live = np.flatnonzero(self.alive)
        owners = self.owner[live]
        firsts = np.flatnonzero(np.diff(owners, prepend=NO_ROW))
        size = int(owners.max(initial=0)) + 2  # the last place stands for every later message
        self._first = np.full(size, NO_ROW, np.int32)
        self._first[owners[firsts]] = live[firsts]
        self._count = np.zeros(size, np.int32)
        self._count[owners[firsts]] = np.diff(firsts, append=len(live))

    def __len__(self) -> int:
        return len(self.owner)

    def first_of(self, message_rows: Rows) -> Rows:
        """Each message's first vector, or NO_ROW."""
        return self._first.take(message_rows, mode="clip").astype(np.intp)

    def exist_for(self, message_rows: Rows) -> Mask:
        return np.asarray(self._count.take(message_rows, mode="clip") > 0)

    def owned_by(self, message_rows: Rows) -> Rows:
        """All the live vectors of these messages."""
        runs, offsets = spans(self._count.take(message_rows, mode="clip"))
        return self.first_of(message_rows)[runs] + offsets

    def floats(self, rows: Rows) -> Vectors:
        return np.asarray(self._values[rows] * self._scale[rows, None])

    def similarities(self, rows: Rows, queries: Vectors) -> Scores:
        """One line a query."""
        scores = np.empty((len(queries), len(rows)), np.float32)
        step = max(_BLOCK_VALUES // max(self.width, 1), 1)
        for at in range(0, len(rows), step):
            block = self._values.take(rows[at : at + step], axis=0).astype(np.float32)
            # Not a matrix product, whose library would start threads of its own.
            np.vecdot(block, queries[:, None, :], out=scores[:, at : at + step])
        scores *= self._scale[rows]
        return scores
