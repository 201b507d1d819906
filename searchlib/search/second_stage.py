"""Reorder a question's first hits, and judge which hits are relevant.

The cross-encoder reads the first hits where it can. The others are judged by the phrasing's words.
docs/ranking.md has the measurements behind the numbers.
"""

import asyncio
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import structlog

from searchlib.conversations.conversation import PAUSE
from searchlib.embeddings.cross_encoder import CrossEncoder, Pair
from searchlib.embeddings.inputs import without_noise
from searchlib.embeddings.provider import Embedder, reason_for
from searchlib.errors import IndexUnavailableError
from searchlib.request import Mode, Query
from searchlib.results import Hit, JudgedBy
from searchlib.search.candidates import TextCandidates
from searchlib.search.evidence import Evidence, gather
from searchlib.search.legs import Legs
from searchlib.search.outcome import Outcome
from searchlib.search.plan import Plan
from searchlib.search.readback import Confirmed, Readback
from searchlib.text.passages import cut
from searchlib.text.questions import is_question

log = structlog.get_logger()

FIRST_HITS = 20  # those that the cross-encoder reads, whatever the limit
SECONDS = 3.0  # for those, with any wait behind other searches
_PASSAGE_CHARS = 400
_EARLIER_CHARS = 160
_SCORE_WEIGHT = 0.3  # against the logarithm of a hit's place

# A hit that was read is relevant if its score, with these added, reaches a bar.
_SHARE_WEIGHT = 3  # times its share of the words
_NAMES_A_MEMBER = 2  # such a question is about this chat
_POOR_SCORE = -6  # under this, whatever the bar, a hit needs a fair share of the words
# The more text is searched, the better the best hit matches by chance. So the bars go by that.
_TERMS_SEARCHED = (2500, 20_000, 80_000, 4_000_000)
_SCORE_BARS = (-8.0, -3.4, -1.2, 0.0)
_SHARE_BARS = (0.33, 0.33, 0.4, 0.5)  # for a hit that was not read
_BESIDE_BETTER = 0.2  # added to that where other hits were read, or match exactly
_SHARE_STEEPNESS = 10


def is_judged(query: Query) -> bool:
    return query.question is not False and not query.newest_first


def is_asked(query: Query, plans: Sequence[Plan]) -> bool:
    """Whether a query that is judged is a question."""
    return query.question or any(is_question(plan.phrasing) for plan in plans)


class SecondStage:
    def __init__(self, embedder: Embedder | None, cross_encoder: CrossEncoder | None) -> None:
        self._embedder = embedder
        self._cross_encoder = cross_encoder
        self._load_begun = False

    async def load(self) -> None:
        """Load the cross-encoder, the first time only. Later tries count as a search's time."""
        if self._cross_encoder and not self._load_begun:
            self._load_begun = True
            try:
                await self._cross_encoder.load()
            except Exception as error:  # whatever goes wrong, searches go on
                log.warning("[search] the cross-encoder did not load", reason=reason_for(error))

    async def judge(
        self,
        legs: Legs,
        text: Sequence[TextCandidates],
        readback: Readback,
        found: list[Confirmed],
    ) -> list[Confirmed]:
        """The same hits with their relevance, in their new order. The outcome gets the verdict."""
        query, outcome = readback.query, legs.outcome
        rows = np.array([each.row for each in found], np.intp)
        try:
            evidence = await legs.executor.run(
                gather, legs, text, readback.semantic, rows, self._embedder, self._cross_encoder
            )
        except (TimeoutError, IndexUnavailableError) as error:
            _note_failure(outcome, error)
            return found
        question = is_asked(query, legs.plans)
        words_suffice = not question and evidence.exact[:FIRST_HITS].any()
        scores: dict[int, float] = {}
        if query.mode is not Mode.KEYWORD and not words_suffice:
            try:
                scores = await self._scores(readback, found, evidence)
            except Exception as error:  # whatever goes wrong, the hits still go out
                _note_failure(outcome, error)

        judged = [
            replace(each, hit=replace(each.hit, relevance=relevance))
            for each, relevance in zip(found, _relevances(evidence, scores), strict=True)
        ]
        outcome.judged_by = JudgedBy.MODEL if scores else JudgedBy.WORDS
        outcome.relevant = _verdict([each.hit for each in judged[:FIRST_HITS]])
        if question:
            judged = _reordered(judged, scores)
        if query.drop_weak:
            return [each for each in judged if outcome.relevant is not False and not each.hit.weak]
        return judged

    async def _scores(
        self, readback: Readback, found: list[Confirmed], evidence: Evidence
    ) -> dict[int, float]:
        """The cross-encoder's score for each of the first hits that it may read, by place."""
        places = evidence.readable[:FIRST_HITS].nonzero()[0].tolist()
        if not places or not self._cross_encoder:
            return {}
        await self.load()
        async with asyncio.timeout(SECONDS):
            pairs = await _pairs(readback, found[:FIRST_HITS], evidence, places)
            return dict(zip(places, await self._cross_encoder.score(pairs), strict=True))


def _note_failure(outcome: Outcome, error: Exception) -> None:
    log.warning("[search] second stage failed", reason=reason_for(error))
    outcome.second_stage_failed = True


def _relevances(evidence: Evidence, scores: dict[int, float]) -> Iterator[float | None]:
    """For each hit, how far it is above or below its bar, on a scale from 0 to 1."""
    size, sizes = math.log1p(evidence.searched), np.log(_TERMS_SEARCHED)
    score_bar = float(np.interp(size, sizes, _SCORE_BARS))
    share_bar = float(np.interp(size, sizes, _SHARE_BARS))
    if scores or evidence.exact[:FIRST_HITS].any():
        share_bar += _BESIDE_BETTER
    for place, share in enumerate(np.maximum(evidence.shares, evidence.exact).tolist()):
        if place in scores:
            named = _NAMES_A_MEMBER if evidence.plans[place].authors else 0
            margin = scores[place] + _SHARE_WEIGHT * share + named - score_bar
            either = max(scores[place] - _POOR_SCORE, _SHARE_STEEPNESS * (share - _SHARE_BARS[0]))
            yield _logistic(min(margin, either))
        elif share < share_bar and evidence.close[place]:
            yield None
        else:
            yield _logistic(_SHARE_STEEPNESS * (share - share_bar))


def _verdict(hits: Sequence[Hit]) -> bool | None:
    standing = [hit for hit in hits if not hit.weak]
    if not standing:
        return False
    return True if any(hit.relevance is not None for hit in standing) else None


async def _pairs(
    readback: Readback, first: list[Confirmed], evidence: Evidence, places: list[int]
) -> list[Pair]:
    """Each hit is read under its thread's title, after the message that it seems to answer."""
    chosen = [first[place] for place in places]
    messages = {each.hit.message.id: each.hit.message for each in chosen}
    passages = await readback.passages(chosen, _PASSAGE_CHARS)
    earlier = await readback.earlier(list(messages.values()), 1, _EARLIER_CHARS)
    pairs = []
    for place, message, passage in zip(places, messages.values(), passages, strict=True):
        lines = [message.channel] if message.thread else []
        before = [each for each in earlier[message.id] if message.sent_at - each.sent_at <= PAUSE]
        if message.reply_to in messages:
            parent = messages[message.reply_to]
            before = [replace(parent, text=cut(parent.text, _EARLIER_CHARS))]
        lines += [f"{each.author}: {without_noise(each.text)}" for each in before]
        lines.append(f"{message.author or message.place}: {without_noise(passage)}")
        pairs.append((evidence.plans[place].phrasing.text, "\n".join(lines)))
    return pairs


def _reordered(found: list[Confirmed], scores: dict[int, float]) -> list[Confirmed]:
    """The scored hits trade places, and each takes the fusion score of its new place."""
    best_first = sorted(scores, key=lambda at: math.log(at + 2) - _SCORE_WEIGHT * scores[at])
    ordered = list(found)
    for place, source in zip(sorted(scores), best_first, strict=True):
        hit = replace(found[source].hit, score=found[place].hit.score)
        ordered[place] = replace(found[source], hit=hit)
    return ordered


def _logistic(value: float) -> float:
    return 1 / (1 + math.exp(-value))
