import asyncio

import numpy as np
import pytest

from searchlib import EmbeddingError
from searchlib.embeddings import queries
from searchlib.embeddings.identity import ModelTagger
from searchlib.embeddings.queries import QueryVectors


def cache_of(words):
    return QueryVectors(ModelTagger(None, words))  # A pinned model needs no store.


async def test_the_least_recently_used_of_1024_vectors_is_forgotten(words):
    cache = cache_of(words)
    await cache.get([f"text {number}" for number in range(1024)])
    await cache.get(["text 0"])
    await cache.get(["one more"])
    words.queries.clear()
    await cache.get(["text 0", "text 2", "text 1", "text 1"])
    assert words.queries == ["text 1"]


async def test_a_change_of_model_empties_the_cache(words):
    cache = cache_of(words)
    await cache.get(["kite"])
    words.model, words.width = "other", 32
    assert (await cache.get(["kite"]))[1].shape == (1, 32)


async def test_an_unusable_reply_is_an_error_and_is_not_cached(words, monkeypatch):
    cache = cache_of(words)
    with monkeypatch.context() as patch:
        patch.setattr(words, "vectors", lambda texts: np.full((1, 256), np.nan))
        with pytest.raises(EmbeddingError):
            await cache.get(["kite"])
    assert np.linalg.norm((await cache.get(["kite"]))[1]) == pytest.approx(1)


async def test_a_query_longer_than_the_window_is_pooled_from_pieces(words):
    words.chunk_chars = 30
    _, (pooled, kite, drum) = await cache_of(words).get(
        ["kite " * 10 + "drum " * 10, "kite", "drum"]
    )
    assert max(map(len, words.queries)) <= 30
    assert min(pooled @ kite, pooled @ drum) > 0.5
    assert np.linalg.norm(pooled) == pytest.approx(1)


async def test_loading_the_model_does_not_count_against_the_budget(words, monkeypatch):
    monkeypatch.setattr(queries, "QUERY_SECONDS", 0.2)
    loaded = []

    async def load(*_):
        if not loaded:
            await asyncio.sleep(0.3)
            loaded.append(True)

    words.load = words.before_queries = load
    assert (await cache_of(words).get(["kite"]))[1].shape == (1, 256)


async def test_after_a_failed_load_a_retry_is_on_the_clock(words, monkeypatch):
    monkeypatch.setattr(queries, "QUERY_SECONDS", 0.05)

    async def fail():
        words.load = asyncio.Event().wait
        raise EmbeddingError("No download.")

    words.load = fail
    cache = cache_of(words)
    with pytest.raises(EmbeddingError, match="No download"):
        await cache.get(["kite"])
    with pytest.raises(EmbeddingError, match="no vector within"):
        await cache.get(["kite"])
