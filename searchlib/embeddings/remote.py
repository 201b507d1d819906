"""What the providers behind an HTTP API share: batching, retries and distrust of replies."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Generic, TypeVar

import numpy as np

from searchlib.errors import EmbeddingError, TextRejectedError
from searchlib.records import Vectors
from searchlib.remote.retries import ProviderError, with_retries
from searchlib.text.references import storable

TIMEOUT_SECONDS = 120  # a local server may first have to load its model

# llama.cpp and Ollama answer a text that is too long with a 500. A bad key or width can be a 400
# too, which the sweep tells apart by trying a harmless text.
_MAY_BLAME_TEXT = (400, 413, 422, 500)

Client = TypeVar("Client")


class RemoteEmbedder(ABC, Generic[Client]):
    model: str
    chunk_chars: int
    batch_size: int
    languages: frozenset[str] | None = None

    def __init__(self, width: int | None) -> None:
        self._width = width
        self._client: Client | None = None
        self._connecting = asyncio.Lock()

    async def load(self) -> None:
        await self._connected()

    async def embed_documents(self, texts: Sequence[str]) -> Vectors:
        batches = [texts[at : at + self.batch_size] for at in range(0, len(texts), self.batch_size)]
        try:
            found = [
                await with_retries(partial(self._embed, each, query=False)) for each in batches
            ]
        except ProviderError as error:
            raise _failure(error) from None
        return np.concatenate(found) if found else np.empty((0, self._width or 0), np.float32)

    async def embed_queries(self, texts: Sequence[str]) -> Vectors:
        """Try once: someone is waiting, and a search can do without."""
        try:
            return await self._embed(texts, query=True)
        except ProviderError as error:
            raise _failure(error) from None

    async def close(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            await self._disconnect(client)

    @abstractmethod
    def _connect(self) -> Client:
        """Import the SDK, which takes about a second, and make its client."""

    @abstractmethod
    async def _disconnect(self, client: Client) -> None: ...

    @abstractmethod
    async def _request(self, client: Client, texts: list[str], query: bool) -> Sequence[object]:
        """Make one request and return its vectors unchecked, or raise ProviderError."""

    async def _connected(self) -> Client:
        async with self._connecting:
            if self._client is None:
                self._client = await asyncio.to_thread(self._connect)
            return self._client

    async def _embed(self, texts: Sequence[str], query: bool) -> Vectors:
        client = await self._connected()
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                rows = await self._request(client, [storable(text) for text in texts], query)
            vectors = np.array(rows, dtype=np.float32)
        except TimeoutError:
            raise ProviderError("timed out") from None
        except (ValueError, TypeError):
            raise ProviderError("malformed vectors") from None
        if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size:
            raise ProviderError("not one vector for each text")
        if not np.isfinite(vectors).all():
            raise ProviderError("malformed vectors", 500)
        if self._width and vectors.shape[1] != self._width:
            raise EmbeddingError(
                f"The embedding provider gave {vectors.shape[1]} dimensions when asked for "
                f"{self._width}. Set a width that its model offers."
            )
        return vectors


def _failure(error: ProviderError) -> EmbeddingError:
    if error.unavailable:
        problem = f"is not answering properly ({error}). Check its address, or try again later"
    elif error.status == 429:
        problem = "says that its quota is used up. Try again later: what is done is kept"
    else:
        problem = f"refused the request ({error}). Check the key, the model's name and the width"
    kind = TextRejectedError if error.status in _MAY_BLAME_TEXT else EmbeddingError
    return kind(f"The embedding provider {problem}.")
