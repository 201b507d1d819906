"""What can be learnt about the server behind an OpenAI-compatible address."""

from typing import Any
from urllib.parse import quote, urlsplit

from openai import AsyncOpenAI

from searchlib.remote.openai import provider_errors
from searchlib.remote.retries import ProviderError

_OPENAI = ".api.openai.com"
_HOSTED = (
    *(_OPENAI, ".azure.com", ".googleapis.com", ".anthropic.com", ".deepseek.com", ".x.ai"),
    *(".mistral.ai", ".openrouter.ai", ".groq.com", ".together.xyz", ".fireworks.ai"),
)
# In a list of models: vLLM's word, then OpenRouter's, Mistral's and Groq's.
_CONTEXT_FIELDS = ("max_model_len", "context_length", "max_context_length", "context_window")


def is_openai(base_url: str | None) -> bool:
    return _domain(base_url).endswith(_OPENAI)


def is_hosted(base_url: str | None) -> bool:
    return _domain(base_url).endswith(_HOSTED)


def _domain(base_url: str | None) -> str:
    return f".{urlsplit(base_url).hostname}" if base_url else _OPENAI


async def context_tokens(client: AsyncOpenAI, model: str) -> int | None:
    """The context that the server gives the model, which may be far less than it was made for."""
    root = str(client.base_url).rstrip("/").removesuffix("/v1")
    for ask in (_listed,) if is_hosted(root) else (_listed, _llama_cpp, _ollama):
        try:
            with provider_errors():
                tokens = await ask(client, root, model)
        except ProviderError as error:
            if error.status == 401:
                return None
            continue  # It is another kind of server.
        if isinstance(tokens, int) and tokens > 0:
            return tokens
    return None


async def _listed(client: AsyncOpenAI, _root: str, model: str) -> object:
    listing: Any = await client.get("/models", cast_to=object)
    for entry in listing["data"]:
        if model in (entry["id"], *(entry.get("aliases") or ())):
            return next(filter(None, map(entry.get, _CONTEXT_FIELDS)), None)
    return None


async def _llama_cpp(client: AsyncOpenAI, root: str, model: str) -> object:
    properties: Any = await client.get(f"{root}/props?model={quote(model)}", cast_to=object)
    return properties["default_generation_settings"]["n_ctx"]


async def _ollama(client: AsyncOpenAI, root: str, model: str) -> object:
    """Ollama settles the context when it loads a model, which an empty request makes it do."""

    async def loaded() -> object:
        running: Any = await client.get(f"{root}/api/ps", cast_to=object)
        names = {model.lower(), f"{model.lower()}:latest"}
        found = [each for each in running["models"] if each["name"].lower() in names]
        return found[0]["context_length"] if found else None

    if tokens := await loaded():
        return tokens
    await client.post(f"{root}/api/generate", cast_to=object, body={"model": model})
    return await loaded()
