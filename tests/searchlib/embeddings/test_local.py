import numpy as np
import pytest

from searchlib import EmbeddingError, InvalidRequestError
from searchlib.embeddings.local import MULTILINGUAL_MODEL, LocalEmbedder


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
