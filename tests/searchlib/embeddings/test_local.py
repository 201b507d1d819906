import numpy as np
import pytest

from searchlib import EmbeddingError, InvalidRequestError, Mode
from searchlib.embeddings.local import (
    DEFAULT_MODEL,
    MINILM_MODEL,
    MULTILINGUAL_MODEL,
    LocalEmbedder,
)
from tests.conftest import CACHE_DIR


async def test_a_texts_vector_does_not_depend_on_its_batch(embedder):
    [alone] = await embedder.embed_documents(["a red kite"])
    together = await embedder.embed_documents(
        ["a long line about nothing " * 20, "a red kite", "x", "a blue car", "a red kite"]
    )
    assert np.allclose(alone, together[[1, 4]], atol=1e-6)


def test_an_unknown_model_is_refused_with_the_known_ones(tmp_path):
    with pytest.raises(InvalidRequestError, match=MULTILINGUAL_MODEL):
        LocalEmbedder(tmp_path, "nonesuch")


async def test_a_model_that_cannot_be_fetched_is_an_error_with_a_remedy(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    embedder = LocalEmbedder(tmp_path)
    for _ in range(2):
        with pytest.raises(EmbeddingError, match="could not be downloaded"):
            await embedder.load()


async def test_a_store_keeps_its_local_model_until_another_is_named(open_chat, embedder):
    old = await open_chat(LocalEmbedder(CACHE_DIR / "models", MINILM_MODEL))
    wanted = old.say("The printer is jammed")
    await old.settle()

    unnamed = await open_chat(embedder)
    assert (unnamed.library.embedder.model, await unnamed.library.embed()) == (MINILM_MODEL, 0)
    assert await unnamed.find("office machine is stuck", mode=Mode.SEMANTIC) == [wanted]

    named = await open_chat(LocalEmbedder(CACHE_DIR / "models", DEFAULT_MODEL))
    assert await named.library.embed() == 1
    assert (await open_chat(embedder)).library.embedder.model == DEFAULT_MODEL
