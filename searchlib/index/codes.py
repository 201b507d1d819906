"""Compact codes of the vectors, scanned by faiss: the first stage of the semantic leg."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from searchlib.embeddings.provider import Vectors
from searchlib.index.columns import Mask, Rows

LEAST_TO_TRAIN = 8192  # fewer are quick to scan exactly, and too alike to train on
_TRAINING_SAMPLE = 16_384
_VALUES_PER_CODE = 4
_BATCH = 16_384

Source = Callable[[Rows], Vectors]


def _faiss() -> Any:
    import faiss  # slow to import, and a small index never needs it

    faiss.omp_set_num_threads(1)  # a setting of the calling thread
    return faiss


def _padded(vectors: Vectors) -> Vectors:
    spare = -vectors.shape[1] % _VALUES_PER_CODE
    return np.pad(vectors, ((0, 0), (0, spare))) if spare else vectors


class Codes:
    """The codes of the first `count` vectors. Never changes: adding crashes a search."""

    description = "scan of compact codes"

    def __init__(self, index: Any) -> None:
        self._index = index
        self.count: int = index.ntotal

    @classmethod
    def trained(cls, source: Source, count: int) -> "Codes":
        faiss = _faiss()
        rows = np.random.default_rng(0).choice(count, min(count, _TRAINING_SAMPLE), replace=False)
        sample = _padded(source(np.sort(rows)))
        width = sample.shape[1]
        index = faiss.IndexPQFastScan(
            width, width // _VALUES_PER_CODE, 4, faiss.METRIC_INNER_PRODUCT
        )
        index.train(sample)
        return cls(index).extended(source, count)

    @classmethod
    def read(cls, path: Path) -> "Codes":
        return cls(_faiss().deserialize_index(np.fromfile(path, np.uint8)))

    def serialised(self) -> memoryview:
        return memoryview(_faiss().serialize_index(self._index))

    def extended(self, source: Source, count: int) -> "Codes":
        index = _faiss().clone_index(self._index)
        for start in range(self.count, count, _BATCH):
            index.add(_padded(source(np.arange(start, min(start + _BATCH, count)))))
        return Codes(index)

    def search(self, queries: Vectors, most: int, mask: Mask | None) -> Rows:
        """For each query, the rows with the best codes, padded with -1."""
        faiss = _faiss()
        options = None
        if mask is not None:
            bitmap = np.packbits(mask, bitorder="little")
            selector = faiss.IDSelectorBitmap(len(bitmap), faiss.swig_ptr(bitmap))
            options = faiss.SearchParameters(sel=selector)
        rows: Rows = self._index.search(_padded(queries), most, params=options)[1]
        return rows
