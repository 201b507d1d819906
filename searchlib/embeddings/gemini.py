"""Embeddings from Google's Gemini API."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from searchlib.embeddings.remote import RemoteEmbedder

if TYPE_CHECKING:
    from google.genai import Client

DEFAULT_MODEL = "gemini-embedding-2"
DEFAULT_WIDTH = 768

_QUERY_PREFIX = "task: search result | query: "
_DOCUMENT_PREFIX = "title: none | text: "


class GeminiEmbedder(RemoteEmbedder["Client"]):
    chunk_chars = 2000  # the older model takes 2,048 tokens, and this API cuts nothing itself
    batch_size = 100  # the API's limit

    def __init__(
        self,
        api_key: str,
        model: str | None = None,
        width: int | None = None,
        base_url: str | None = None,
        api_version: str = "v1",
    ) -> None:
        super().__init__(width or DEFAULT_WIDTH)
        self._address = (api_key, base_url, api_version)
        self._name = (model or DEFAULT_MODEL).removeprefix("models/")
        # The first model is told the task in a field, and later ones in the text.
        self._prefixed = not self._name.endswith("-001")
        self.model = f"gemini:{self._name}:{self._width}:{'prefix' if self._prefixed else 'task'}"

    def _connect(self) -> "Client":
        from searchlib.remote.gemini import connect

        return connect(*self._address)

    async def _disconnect(self, client: "Client") -> None:
        from searchlib.remote.gemini import disconnect

        await disconnect(client)

    async def _request(self, client: "Client", texts: list[str], query: bool) -> Sequence[object]:
        from google.genai import types

        from searchlib.remote.gemini import provider_errors

        config = types.EmbedContentConfig(output_dimensionality=self._width)
        if self._prefixed:
            texts = [(_QUERY_PREFIX if query else _DOCUMENT_PREFIX) + text for text in texts]
        else:
            config.task_type = "RETRIEVAL_QUERY" if query else "RETRIEVAL_DOCUMENT"
        # Given plain strings, the SDK would merge them all into one vector.
        contents: list[Any] = [types.Content(parts=[types.Part(text=text)]) for text in texts]
        with provider_errors():
            reply = await client.aio.models.embed_content(
                model=self._name, contents=contents, config=config
            )
        return [embedding.values for embedding in reply.embeddings or ()]
