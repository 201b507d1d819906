"""A small local model that reads a question and a passage together, and scores the match."""

import asyncio
import os
from collections import OrderedDict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from searchlib.embeddings.encoder import Encoder, LocalModel
from searchlib.embeddings.local import ENGLISH_ONLY

Pair = tuple[str, str]  # a question and a passage

_PAIR_TOKENS = 128
_THREADS = min(os.cpu_count() or 1, 4)
_REMEMBERED = 2048  # scores, since every turn of a page repeats its search


class CrossEncoder:
    model = "cross-encoder/ms-marco-MiniLM-L6-v2"
    languages: frozenset[str] | None = ENGLISH_ONLY  # ISO 639-1 codes, or None for any

    def __init__(self, cache_dir: Path) -> None:
        self._local = LocalModel(cache_dir, self.model)
        self._threads = ThreadPoolExecutor(_THREADS, "cross-encoder")
        self._scores: OrderedDict[int, float] = OrderedDict()  # by hash: no text is kept

    async def load(self) -> None:
        await self._local.load()

    async def score(self, pairs: Sequence[Pair]) -> list[float]:
        """From about -11, for a passage on another matter, to 11 for one that plainly answers.

        Each pair is a job of its own, so a caller that gives up leaves little work behind.
        """
        encoder = await self._local.load()
        return list(await asyncio.gather(*(self._score(encoder, pair) for pair in pairs)))

    async def _score(self, encoder: Encoder, pair: Pair) -> float:
        key = hash(pair)
        if key not in self._scores:
            loop = asyncio.get_running_loop()
            self._scores[key] = await loop.run_in_executor(self._threads, _run, encoder, pair)
            if len(self._scores) > _REMEMBERED:
                self._scores.popitem(last=False)
        return self._scores[key]


def _run(encoder: Encoder, pair: Pair) -> float:
    return float(encoder.run([encoder.tokenize(pair, _PAIR_TOKENS)])[0, 0])
