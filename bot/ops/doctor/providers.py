"""Try the embedding and chat providers for real."""

import asyncio

from bot.assistant.loop import open_assistant
from bot.config.settings import Settings
from bot.ops.doctor.finding import Finding, Findings, Verdict
from searchlib import EmbeddingError, Library

EMBEDDING_SECONDS = 30


async def check_embeddings(settings: Settings, library: Library) -> Findings:
    provider = settings.embeddings_provider
    if not settings.embeddings_enabled:
        text = "Off, so search goes by words alone. EMBEDDINGS_ENABLED=true turns them on."
        yield Finding(Verdict.NOTE, "Embeddings", text)
        return
    if library.embedder is None:
        text = f"There is no key. Set {provider.upper()}_API_KEY, or EMBEDDINGS_PROVIDER=local."
        yield Finding(Verdict.FAIL, "Embeddings", text)
        return
    await library.embedder.load()
    try:
        async with asyncio.timeout(EMBEDDING_SECONDS):
            [vector] = await library.embedder.embed_queries(["Is this working?"])
    except (EmbeddingError, TimeoutError) as error:
        reason = str(error).rstrip(".") or f"No answer in {EMBEDDING_SECONDS} seconds"
        text = f"{reason}. Check EMBEDDINGS_MODEL and the {provider.upper()}_ settings."
        yield Finding(Verdict.FAIL, "Embeddings", text)
    else:
        text = f"{library.embedder.model} gave a vector of {len(vector)} dimensions."
        yield Finding(Verdict.OK, "Embeddings", text)


async def check_chat(settings: Settings, library: Library) -> Findings:
    async with open_assistant(settings, library) as assistant:
        results = await assistant.check()
    if not results:
        text = (
            "None is set, so /ask shows matching conversations and writes no answer. "
            "Set GEMINI_API_KEY, or CHAT_PROVIDER=openai."
        )
        yield Finding(Verdict.NOTE, "Chat model", text)
    for model, problem in results:
        if problem:
            text = (
                f"{model}: {problem.rstrip('.')}. Check the model's name, the "
                f"{settings.chat_provider.upper()}_ settings, and the account's billing."
            )
            yield Finding(Verdict.FAIL, "Chat model", text)
        else:
            yield Finding(Verdict.OK, "Chat model", f"{model} called a tool and answered.")
