"""Embeddings computed on this machine."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from searchlib.background import background_threads
from searchlib.embeddings.encoder import Encoder, LocalModel
from searchlib.embeddings.inputs import without_noise
from searchlib.embeddings.provider import normalised
from searchlib.errors import InvalidRequestError
from searchlib.records import Vectors
from searchlib.text.languages import ENGLISH

ENGLISH_ONLY = frozenset({ENGLISH})


@dataclass(frozen=True, slots=True)
class _Model:
    repository: str
    languages: frozenset[str] | None
    related: float  # the least cosine of a query and a text on the same matter
    chunk_chars: int
    document_tokens: int  # enough for a passage of prose; a log or code of that length is cut
    query_prefix: str = ""
    document_prefix: str = ""


DEFAULT_MODEL = "intfloat/e5-small-v2"
MINILM_MODEL = "Xenova/all-MiniLM-L6-v2"  # stores hold its vectors under this name
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_MODELS = {
    DEFAULT_MODEL: _Model(DEFAULT_MODEL, ENGLISH_ONLY, 0.85, 800, 128, "query: ", "passage: "),
    MINILM_MODEL: _Model("sentence-transformers/all-MiniLM-L6-v2", ENGLISH_ONLY, 0.45, 800, 128),
    MULTILINGUAL_MODEL: _Model(MULTILINGUAL_MODEL, None, 0.5, 400, 256),
}
_NAMES = {model.repository: name for name, model in _MODELS.items()}
_QUERY_TOKENS = 256
_MOST_THREADS = 8  # more than the sweep ever has batches under way


class LocalEmbedder:
    batch_size = 256
    pinned = True  # the name says which files are loaded

    def __init__(self, cache_dir: Path, model: str | None = None) -> None:
        """Without `model`, a library keeps its store's local model, or else takes the default."""
        self._named = model is not None
        self.model = _NAMES.get(model, model) if model else DEFAULT_MODEL
        if self.model not in _MODELS:
            raise InvalidRequestError(f"The local models are {', '.join(_MODELS)}, not {model}.")
        self._spec = _MODELS[self.model]
        self.chunk_chars = self._spec.chunk_chars
        self.languages = self._spec.languages
        self.related = self._spec.related
        self._cache_dir = cache_dir
        self._local = LocalModel(cache_dir, self._spec.repository)
        self._background = background_threads(_MOST_THREADS, "embedder")

    def for_store(self, stored: str | None) -> "LocalEmbedder":
        """The embedder for a store whose vectors were made with the model `stored`."""
        if self._named or stored == self.model or stored not in _MODELS:
            return self
        return LocalEmbedder(self._cache_dir, stored)

    async def load(self) -> None:
        await self._local.load()

    async def embed_documents(self, texts: Sequence[str]) -> Vectors:
        encoder, spec = await self._local.load(), self._spec
        return await asyncio.get_running_loop().run_in_executor(
            self._background, _embed, encoder, texts, spec.document_prefix, spec.document_tokens
        )

    async def embed_queries(self, texts: Sequence[str]) -> Vectors:
        """Someone is waiting, so the texts are shared between two threads."""
        encoder, prefix = await self._local.load(), self._spec.query_prefix
        middle = len(texts) // 2
        halves = [texts[:middle], texts[middle:]] if middle else [texts]
        made = await asyncio.gather(
            *(asyncio.to_thread(_embed, encoder, half, prefix, _QUERY_TOKENS) for half in halves)
        )
        return np.concatenate(made)

    async def close(self) -> None:
        """Nothing needs closing: the idle threads end when this object does."""


def _embed(encoder: Encoder, texts: Sequence[str], prefix: str, most_tokens: int) -> Vectors:
    inputs = [prefix + without_noise(text) for text in texts]
    distinct = list(dict.fromkeys(inputs))
    vectors = normalised(encoder.run([encoder.tokenize(text, most_tokens) for text in distinct]))
    made = dict(zip(distinct, vectors, strict=True))
    return np.array([made[text] for text in inputs], np.float32)
