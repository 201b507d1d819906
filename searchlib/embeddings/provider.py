"""What the library needs of an embedding provider."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from searchlib.errors import EmbeddingError, SearchError
from searchlib.records import Vectors


class Embedder(Protocol):
    """A provider. Its calls raise `EmbeddingError`, or `TextRejectedError` for a refused text.

    Its model is recognised by what it returns, unless it has `pinned = True` to vouch for `model`.
    One that knows only some languages lists their ISO 639-1 codes in `languages`, and `related` may
    give the cosine from which its vectors are of texts on one matter.
    """

    model: str  # its name; vectors are never compared between two names
    chunk_chars: int  # the longest text that fits the model's window
    batch_size: int  # the most texts in one call

    async def load(self) -> None:
        """Do any slow work that the first call would otherwise do."""

    async def embed_documents(self, texts: Sequence[str]) -> Vectors: ...

    async def embed_queries(self, texts: Sequence[str]) -> Vectors: ...

    async def close(self) -> None: ...


def languages_of(embedder: Embedder) -> frozenset[str] | None:
    """The languages that an embedder knows, or None for any."""
    return getattr(embedder, "languages", None)


def related_from(embedder: Embedder) -> float:
    """The least cosine of texts on one matter. Where that is not known, any two may be."""
    return getattr(embedder, "related", -1.0)


def reason_for(error: Exception) -> str:
    """A provider's failure, fit for a log. Another library's message might quote the text."""
    return str(error) if isinstance(error, SearchError) else type(error).__name__


def normalised(vectors: Vectors) -> Vectors:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), dtype=np.float32)


def checked(vectors: Vectors, count: int) -> Vectors:
    """A provider's reply, normalised, once it is known to be usable."""
    if vectors.ndim != 2 or len(vectors) != count or not np.isfinite(vectors).all():
        raise EmbeddingError("The provider did not return one usable vector for each text.")
    return normalised(vectors)
