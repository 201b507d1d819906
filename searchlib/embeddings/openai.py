"""Embeddings from OpenAI or any endpoint that speaks its API, such as Ollama or vLLM."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from searchlib.embeddings.remote import RemoteEmbedder

if TYPE_CHECKING:
    from openai import AsyncOpenAI

DEFAULT_MODEL = "text-embedding-3-small"


class OpenAIEmbedder(RemoteEmbedder["AsyncOpenAI"]):
    chunk_chars = 1000  # many self-hosted models take only 512 tokens
    batch_size = 32  # and some servers only this many texts

    def __init__(
        self,
        api_key: str | None,
        model: str | None = None,
        width: int | None = None,
        base_url: str | None = None,
    ) -> None:
        """Without `width`, vectors have the model's own."""
        super().__init__(width)
        self._address = (api_key, base_url)
        self._name = model or DEFAULT_MODEL
        self.model = f"openai:{self._name}:{width or 'full'}"

    def _connect(self) -> "AsyncOpenAI":
        from searchlib.remote.openai import connect

        return connect(*self._address)

    async def _disconnect(self, client: "AsyncOpenAI") -> None:
        await client.close()

    async def _request(
        self, client: "AsyncOpenAI", texts: list[str], query: bool
    ) -> Sequence[object]:
        from openai import omit

        from searchlib.remote.openai import provider_errors

        with provider_errors():
            # The SDK asks for base64 unless told otherwise, which not every server can give.
            reply = await client.embeddings.create(
                model=self._name,
                input=texts,
                dimensions=self._width or omit,
                encoding_format="float",
            )
            return [each.embedding for each in sorted(reply.data, key=lambda each: each.index or 0)]
