"""Embeddings computed on this machine."""

import asyncio
import threading
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from searchlib.background import background_threads
from searchlib.errors import EmbeddingError, InvalidRequestError
from searchlib.records import Vectors

if TYPE_CHECKING:
    from fastembed import TextEmbedding


@dataclass(frozen=True, slots=True)
class _Model:
    width: int
    chunk_chars: int


DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_MODELS = {DEFAULT_MODEL: _Model(384, 800), MULTILINGUAL_MODEL: _Model(384, 400)}
# Small batches on one thread each: half the processor time of the defaults, which pad and spin.
_BATCH_TOKENS = 512
_MOST_THREADS = 8  # more than the sweep ever has batches under way
_loading = threading.Lock()  # fastembed's list of models is global


class LocalEmbedder:
    batch_size = 256
    pinned = True  # the name says which files are loaded

    def __init__(self, cache_dir: Path, model: str = DEFAULT_MODEL) -> None:
        if model not in _MODELS:
            raise InvalidRequestError(f"The local models are {' and '.join(_MODELS)}, not {model}.")
        self.model = model
        self.chunk_chars = _MODELS[model].chunk_chars
        self._cache_dir = cache_dir
        self._session: TextEmbedding | None = None
        self._failure = ""
        self._background = background_threads(_MOST_THREADS, "embedder")

    async def load(self) -> None:
        if not self._session:
            await asyncio.to_thread(self._load)

    async def embed_documents(self, texts: Sequence[str]) -> Vectors:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._background, self._embed, list(texts))

    async def embed_queries(self, texts: Sequence[str]) -> Vectors:
        return await asyncio.to_thread(self._embed, list(texts))

    async def close(self) -> None:
        """Nothing needs closing: the idle threads end when this object does."""

    def _embed(self, texts: list[str]) -> Vectors:
        session = self._session or self._load()
        return np.array(list(session.embed(texts)), np.float32)

    def _load(self) -> "TextEmbedding":
        # A download that fails takes most of a minute. After one, callers do not queue for more.
        if not _loading.acquire(blocking=not self._failure):
            raise EmbeddingError(self._failure)
        try:
            self._session = self._session or self._open()
            return self._session
        except EmbeddingError as error:
            self._failure = str(error)
            raise
        finally:
            _loading.release()

    def _open(self) -> "TextEmbedding":
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType

        # fastembed switches the hub's bars on even where the environment has them off.
        warnings.filterwarnings("ignore", "Cannot enable progress bars", UserWarning)
        # Under its own name, fastembed would fetch someone else's conversion of the model.
        name = f"searchlib/{self.model}"
        if all(each["model"] != name for each in TextEmbedding.list_supported_models()):
            TextEmbedding.add_custom_model(
                name, PoolingType.MEAN, True, ModelSource(hf=self.model), _MODELS[self.model].width
            )
        try:
            return TextEmbedding(
                name, str(self._cache_dir), threads=1, max_batch_tokens=_BATCH_TOKENS
            )
        except Exception as error:  # the hub's client and onnxruntime share no base class
            raise EmbeddingError(
                f"The model {self.model} could not be downloaded to {self._cache_dir} or loaded "
                f"({type(error).__name__}). Check the disk, and that Hugging Face can be reached."
            ) from error
