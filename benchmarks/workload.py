"""The questions and scopes that every system is given, drawn from the corpus."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np
import pyarrow.compute as pc

from benchmarks.corpus import Corpus
from bot.errors import UserError
from searchlib import Embedder, EmbeddingError, Scope
from searchlib.embeddings.provider import normalised
from searchlib.records import Vectors
from searchlib.request import MAX_PHRASING_BYTES

SHARES = (0.9, 0.2, 0.01)

# Quotes and dashes are left out because the systems would read them differently.
_QUESTION = r'^[^\n"“”`<]{30,200}\?$'
_NOT_PLAIN = r"://|(^|\s)-"
_WORD = re.compile(r"\w+(?:['’.-]\w+)*")
_COMMONEST = 100
_LEAST_WORDS = 5
_COUNTED_TEXTS = 20_000


@dataclass(frozen=True)
class Question:
    phrasings: tuple[str, ...]
    vectors: Vectors

    def first(self, count: int) -> "Question":
        return Question(self.phrasings[:count], self.vectors[:count])


@dataclass(frozen=True)
class Reach:
    """A scope, with what a peer needs to know to filter it in the cheapest way."""

    label: str
    scope: Scope
    outside: frozenset[int]
    share: float  # of the messages


class GivenVectors:
    """An embedder that computes a query's vector once, and never while `sealed`."""

    pinned = True

    def __init__(self, embedder: Embedder) -> None:
        self.model, self.chunk_chars = embedder.model, embedder.chunk_chars
        self.batch_size = embedder.batch_size
        self.load, self.close = embedder.load, embedder.close
        self.embed_documents = embedder.embed_documents
        self._embedder = embedder
        self._known: dict[str, Vectors] = {}
        self.sealed = False

    async def embed_queries(self, texts: Sequence[str]) -> Vectors:
        if missing := [text for text in texts if text not in self._known]:
            if self.sealed:
                raise EmbeddingError("A query's vector was not computed beforehand.")
            vectors = normalised(await self._embedder.embed_queries(missing))
            self._known |= zip(missing, vectors, strict=True)
        return np.array([self._known[text] for text in texts])


def words_by_frequency(corpus: Corpus) -> list[str]:
    texts = corpus.texts(_COUNTED_TEXTS)
    counts = Counter(word for text in texts for word in _WORD.findall(text.lower()))
    return [word for word, _ in counts.most_common()]


def phrasings_of(question: str, common: frozenset[str]) -> tuple[str, ...] | None:
    """As written; its uncommon words; their first half; their second half; every other one."""
    words = [word for word in dict.fromkeys(_WORD.findall(question.lower())) if word not in common]
    if len(words) < _LEAST_WORDS or len(question.encode()) > MAX_PHRASING_BYTES:
        return None
    half = (len(words) + 1) // 2
    return question, *map(" ".join, (words, words[:half], words[-half:], words[::2]))


async def draw_questions(
    corpus: Corpus, embedder: Embedder, seed: int | str, count: int
) -> list[Question]:
    texts = corpus.messages["text"].filter(~corpus.column("bot"))
    texts = texts.filter(pc.match_substring_regex(texts, _QUESTION))
    texts = texts.filter(pc.invert(pc.match_substring_regex(texts, _NOT_PLAIN)))
    candidates = texts.unique().to_pylist()
    Random(seed).shuffle(candidates)
    common = frozenset(words_by_frequency(corpus)[:_COMMONEST])
    questions = []
    for text in candidates:
        if phrasings := phrasings_of(text, common):
            questions.append(Question(phrasings, await embedder.embed_queries(phrasings)))
        if len(questions) == count:
            return questions
    raise UserError(f"The corpus holds {len(questions)} usable questions, and {count} are needed.")


def reach_of(corpus: Corpus, share: float) -> Reach:
    """Whole channels, in a fixed random order, that hold this share of the messages."""
    ids, counts = np.unique(corpus.column("channel_id"), return_counts=True)
    sizes = dict(zip(ids.tolist(), counts.tolist(), strict=True))
    # The smaller side is the one picked: a very large channel could overshoot the other.
    room = budget = min(share, 1 - share) * len(corpus)
    picked = set()
    for channel_id in Random(0).sample(list(sizes), len(sizes)):
        if sizes[channel_id] <= room and room > budget / 100:
            picked.add(channel_id)
            room -= sizes[channel_id]
    inside = frozenset(picked if share < 0.5 else sizes.keys() - picked)
    if not inside:
        raise UserError(f"No channel holds as little as {share:.0%} of the corpus.")
    return Reach(
        f"{share:.0%}",
        Scope(inside, unconfirmed=True),
        frozenset(sizes.keys() - inside),
        sum(map(sizes.__getitem__, inside)) / len(corpus),
    )
