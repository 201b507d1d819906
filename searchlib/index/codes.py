"""Compact codes of the vectors, searched by faiss: the first stage of the semantic leg."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from searchlib.embeddings.provider import normalised
from searchlib.index.arrays import Mask, Rows
from searchlib.index.vectors import VectorValues
from searchlib.records import Vectors

LEAST_TO_TRAIN = 8192  # fewer are quick to scan exactly, and too alike to train on
LEAST_FOR_LISTS = 1_000_000  # below this, a scan takes about as long as reading the hits back
RESCORED = 450  # proposals for each query, which hold about 99% of its true 50 nearest

_TRAINING_SAMPLE = 16_384
_VALUES_PER_CODE = 4
# Codes are ranked by their distance from a lengthened query: their inner product with it, less a
# part of their own length. That finds as much with a quarter fewer proposals.
_QUERY_LENGTH = 2
# Some models' vectors all point much the same way. That part of a query tells nothing, and only
# multiplies the codes' errors, so this much of it is taken out, times its length.
_COMMON_PART = 0.6
_BATCH = 4096
_SAMPLE_PER_LIST = 48
_TRIAL_QUERIES = 200
_TRIAL_DEPTH = 50
_TRIAL_RECALL = 0.995  # of what a whole scan finds
_MOST_PROBED = 0.5  # beyond this share of the lists, a plain scan is as quick


Cores = Callable[[], int]  # how many may be used at the moment; raises to end the work


def _one() -> int:
    return 1


def _faiss(threads: int = 1) -> Any:
    import faiss  # slow to import, and a small index never needs it

    faiss.omp_set_num_threads(threads)  # a setting of the calling thread
    return faiss


def _padded(vectors: Vectors) -> Vectors:
    spare = -vectors.shape[1] % _VALUES_PER_CODE
    return np.pad(vectors, ((0, 0), (0, spare))) if spare else vectors


def _selector(mask: Mask) -> Any:
    faiss = _faiss()
    bitmap = np.packbits(mask, bitorder="little")
    selector = faiss.IDSelectorBitmap(len(bitmap), faiss.swig_ptr(bitmap))
    selector.referenced_objects = [bitmap]  # faiss keeps only a pointer
    return selector


def _remove(index: Any, unwanted: Mask) -> None:
    """faiss leaves old codes at the end of each last block, and would mix later ones with them."""
    index.remove_ids(_selector(unwanted))
    packer = index.get_CodePacker()
    zeros = np.zeros(packer.code_size, np.uint8)
    arrays = [
        (index.invlists.get_codes(each), index.invlists.list_size(each))
        for each in range(getattr(index, "nlist", 0))
    ]
    for codes, count in arrays or [(index.codes.get(), index.ntotal)]:
        for place in range(count, count + -count % packer.nvec):
            packer.pack_1_c(_faiss().swig_ptr(zeros), place, codes)


class Codes:
    """The codes of the first `count` vectors, or of some. Never changed: adding crashes a search.

    They are one array that is scanned whole, or an inverted file whose nearest lists are.
    """

    def __init__(self, index: Any, count: int, rows: Rows | None = None) -> None:
        self._index = index
        self.count = count
        self._lists: int = getattr(index, "nlist", 0)
        self._rows = rows  # for part of an array, which faiss numbers afresh; ends in -1
        self._parts: dict[range, Codes] = {}
        centroids = _faiss().vector_to_array(index.pq.centroids)
        mean = centroids.reshape(index.pq.M, -1, _VALUES_PER_CODE).mean(axis=1).ravel()
        self._common: Vectors = _COMMON_PART * np.linalg.norm(mean) * mean

    @property
    def description(self) -> str:
        if not self._lists:
            return "scan of compact codes"
        return f"inverted file, probing {self._index.nprobe} of {self._lists} lists"

    @classmethod
    def trained(cls, vectors: VectorValues, cores: Cores = _one) -> "Codes":
        if len(vectors) >= LEAST_FOR_LISTS:
            codes = cls.in_lists(vectors, 2 ** round(math.log2(len(vectors)) / 2 - 2), cores)
            if codes._calibrate(vectors):
                return codes
        return cls.in_lists(vectors, 0, cores)

    @classmethod
    def in_lists(cls, vectors: VectorValues, lists: int, cores: Cores = _one) -> "Codes":
        """With no lists, they are one array."""
        faiss = _faiss()
        rows = _sample(vectors, max(_TRAINING_SAMPLE, lists * _SAMPLE_PER_LIST), seed=0)
        sample = _padded(vectors.floats(rows))
        width = sample.shape[1]
        layout = (f"IVF{lists}," if lists else "") + f"PQ{width // _VALUES_PER_CODE}x4fs"
        index = faiss.index_factory(width, layout, faiss.METRIC_L2)
        index.train(sample)
        return cls(index, 0).extended(vectors, cores=cores)

    def _calibrate(self, vectors: VectorValues) -> bool:
        """Probe the fewest lists that keep the recall of a scan. False if those are too many."""
        # A blend of two stored vectors is like a question: near many, and the same as none.
        rows = _sample(vectors, 2 * _TRIAL_QUERIES, seed=1)
        queries = vectors.floats(rows[0::2])
        queries += vectors.floats(rows[1::2][::-1]) / 2
        queries = normalised(queries)

        self._index.nprobe = self._lists
        ranks = []  # of the list that holds each of a query's nearest, among the lists nearest it
        for query, proposed in zip(queries, self.search(queries, RESCORED), strict=True):
            real = proposed[proposed >= 0]
            nearest = real[np.argsort(-vectors.similarities(real, query[None])[0])[:_TRIAL_DEPTH]]
            homes = self._index.quantizer.assign(_padded(vectors.floats(nearest)), 1)
            probed = self._index.quantizer.assign(self._aimed(query[None]), self._lists)
            ranks.append((probed == homes).argmax(axis=1))
        needed = np.quantile(np.concatenate(ranks), _TRIAL_RECALL, method="higher") + 1
        self._index.nprobe = max(int(needed), self._lists // 32)
        return bool(self._index.nprobe <= self._lists * _MOST_PROBED)

    @classmethod
    def read(cls, path: Path) -> "Codes":
        index = _faiss().read_index(str(path))
        return cls(index, index.ntotal)

    def serialised(self) -> memoryview:
        return memoryview(_faiss().serialize_index(self._index))

    def extended(
        self, vectors: VectorValues, rows: Rows | None = None, cores: Cores = _one
    ) -> "Codes":
        """With the codes of these newer vectors too, by default of all of them."""
        rows = np.arange(self.count, len(vectors)) if rows is None else rows
        index = _faiss().clone_index(self._index)
        for start in range(0, len(rows), _BATCH):
            batch = rows[start : start + _BATCH]
            _faiss(cores())
            if self._lists:
                index.add_with_ids(_padded(vectors.floats(batch)), batch)
            else:
                index.add(_padded(vectors.floats(batch)))
        numbered = None if self._rows is None else np.concatenate([self._rows[:-1], rows, [-1]])
        codes = Codes(index, len(vectors), numbered)
        codes._parts = self._parts
        return codes

    def part(self, buckets: range, vectors: VectorValues, holds: Callable[[Rows], Mask]) -> "Codes":
        """Only the codes in these buckets, so that part of a search costs part of the time."""
        part = self._parts.get(buckets)
        if not part:
            held = holds(np.arange(self.count))
            index = _faiss().clone_index(self._index)
            _remove(index, ~held)
            rows = None if self._lists else np.append(np.flatnonzero(held), -1)
            part = Codes(index, self.count, rows)
        elif part.count < self.count:
            newer = np.arange(part.count, len(vectors))
            part = part.extended(vectors, newer[holds(newer)])
        elif part.count > len(vectors):  # made for a later view
            return self
        else:
            return part
        for other in list(self._parts)[:-1]:  # keep this node's range and one more
            self._parts.pop(other, None)
        self._parts[buckets] = part
        return part

    def search(self, queries: Vectors, most: int, mask: Mask | None = None) -> Rows:
        """For each query, the rows with the best codes, padded with -1."""
        faiss = _faiss()
        options = None
        if mask is not None and self._lists:
            # The fewer rows are wanted, the further away the nearest of them lie.
            probes = self._index.nprobe * len(mask) // max(np.count_nonzero(mask), 1)
            options = faiss.SearchParametersIVF(
                sel=_selector(mask), nprobe=int(min(probes, self._lists))
            )
        elif mask is not None:
            mask = mask if self._rows is None else mask.take(self._rows[:-1])
            options = faiss.SearchParameters(sel=_selector(mask))
        found: Rows = self._index.search(self._aimed(queries), most, params=options)[1]
        return found if self._rows is None else self._rows[found]

    def _aimed(self, queries: Vectors) -> Vectors:
        return _padded(queries) * np.float32(_QUERY_LENGTH) - self._common


def _sample(vectors: VectorValues, most: int, seed: int) -> Rows:
    chance = np.random.default_rng(seed)
    return np.sort(chance.choice(len(vectors), min(len(vectors), most), replace=False))
