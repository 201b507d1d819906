"""What the two peers share: fusion, and the rule that chooses their search settings."""

import asyncio
import json
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.corpus import Corpus, Truth, recall
from benchmarks.systems.ours import RESULTS
from benchmarks.workload import Question, Reach
from searchlib import Filters
from searchlib.records import Vectors

Setting = dict[str, Any]
Ladder = list[Setting]  # from the quickest to the most thorough
Lists = list[list[int]]  # message ids, best first, for each phrasing

FLOOR = 0.97  # a point below what Backscroll is held to
_RANK_OFFSET = 61  # reciprocal rank fusion's usual 60, plus the first rank
_SLOWER = 1.5  # a trial that is this far behind the best so far is dropped


class Peer(ABC):
    def __init__(self, folder: Path) -> None:
        self._path = folder / "record.json"
        self.record = json.loads(self._path.read_text()) if self._path.exists() else {}

    @abstractmethod
    async def build(self, corpus: Corpus) -> float:
        """Load the corpus, and return the seconds that indexing it then took."""

    @abstractmethod
    async def warm(self) -> None:
        """Bring the indexes into memory."""

    @abstractmethod
    def text_settings(self, reach: Reach) -> list[Setting]:
        """The first must give the whole list, which the others are checked against."""

    @abstractmethod
    def semantic_settings(self, reach: Reach) -> list[Ladder]: ...

    @abstractmethod
    async def text(self, reach: Reach, setting: Setting, phrasings: Sequence[str]) -> Lists: ...

    @abstractmethod
    async def semantic(self, reach: Reach, setting: Setting, vectors: Vectors) -> Lists: ...

    @abstractmethod
    async def read(self, ids: list[int]) -> list[dict[str, Any]]:
        """These messages in full, in this order."""

    async def search(self, reach: Reach, question: Question) -> list[dict[str, Any]]:
        chosen = self.record["settings"][reach.label]
        text, semantic = await asyncio.gather(
            self.text(reach, chosen["text"], question.phrasings),
            self.semantic(reach, chosen["semantic"], question.vectors),
        )
        return await self.read(fuse([*text, *semantic]))

    async def nearest(self, reach: Reach, vectors: Vectors) -> Lists:
        return await self.semantic(reach, self.record["settings"][reach.label]["semantic"], vectors)

    async def prepare(self, corpus: Corpus) -> None:
        if "build_seconds" not in self.record:
            self.record = {"build_seconds": await self.build(corpus), "settings": {}}
            self._save()
        await self.warm()

    async def tune(self, corpus: Corpus, reach: Reach, questions: Sequence[Question]) -> None:
        """For each leg, take the quickest setting that reaches FLOOR on these questions."""
        truth = Truth(corpus, np.concatenate([each.vectors for each in questions]))
        texts = self.text_settings(reach)
        whole = [
            len(ids)
            for each in questions
            for ids in await self.text(reach, texts[0], each.phrasings)
        ]
        text, text_trials = await _quickest(
            [[setting] for setting in texts],
            lambda setting, question: self.text(reach, setting, question.phrasings),
            lambda lists: sum(map(len, lists)) / sum(whole) if any(whole) else 1.0,
            questions,
        )
        semantic, semantic_trials = await _quickest(
            self.semantic_settings(reach),
            lambda setting, question: self.semantic(reach, setting, question.vectors),
            partial(recall, truth.nearest(reach.scope, Filters())),
            questions,
        )
        self.record["settings"][reach.label] = {
            "text": text,
            "semantic": semantic,
            "trials": {"text": text_trials, "semantic": semantic_trials},
        }
        self._save()

    def _save(self) -> None:
        self._path.write_text(json.dumps(self.record, indent=1))


def fuse(lists: Lists) -> list[int]:
    scores: dict[int, float] = defaultdict(float)
    for ids in lists:
        for rank, message_id in enumerate(ids, _RANK_OFFSET):
            scores[message_id] += 1 / rank
    return sorted(scores, key=lambda each: (scores[each], each), reverse=True)[:RESULTS]


def shorter_list(reach: Reach) -> tuple[bool, list[int]]:
    """The channels in scope (True), or those outside it where they are fewer."""
    inside = reach.share < 0.5 or len(reach.scope.channel_ids) <= len(reach.outside)
    return inside, sorted(reach.scope.channel_ids if inside else reach.outside)


async def _quickest(
    ladders: list[Ladder],
    run: Callable[[Setting, Question], Awaitable[Lists]],
    quality: Callable[[Lists], float],
    questions: Sequence[Question],
) -> tuple[Setting, list[dict[str, Any]]]:
    best: Setting = {}
    best_seconds, trials = np.inf, []
    for ladder in ladders:
        for setting in ladder:
            await run(setting, questions[0])
            lists, started = [], time.perf_counter()
            for question in questions:
                lists += await run(setting, question)
                seconds = time.perf_counter() - started
                if dropped := seconds > _SLOWER * best_seconds:
                    break
            if dropped:
                break
            reached = quality(lists)
            trials.append({**setting, "ms": seconds * 1000 / len(questions), "quality": reached})
            if reached >= FLOOR:
                if seconds < best_seconds:
                    best, best_seconds = setting, seconds
                break
    return best, trials
