"""The `embed` and `reindex` commands."""

import asyncio
import time

from bot.cli.terminal import progress, say
from bot.config.environment import load_settings
from bot.config.settings import Settings
from bot.errors import UserError
from bot.plurals import count
from bot.runtime.opening import open_app
from searchlib import Scope


def embed() -> None:
    settings = load_settings()
    if not settings.embeddings_enabled:
        raise UserError("Embeddings are switched off. Set EMBEDDINGS_ENABLED=true to use them.")
    asyncio.run(_embed(settings))


def reindex() -> None:
    asyncio.run(_reindex(load_settings()))


async def _embed(settings: Settings) -> None:
    async with open_app(settings) as library:
        if library.embedder is None:
            provider = settings.embeddings_provider
            raise UserError(
                f"The {provider} embedding provider has no key. "
                f"Set {provider.upper()}_API_KEY, or EMBEDDINGS_PROVIDER=local."
            )
        listed = Scope(await library.rules.under(settings.excluded_channels), unconfirmed=True)
        if settings.embeddings_provider != "local" and (await library.status(listed)).messages:
            raise UserError(
                "EXCLUDED_CHANNELS lists channels whose messages are still stored, so nothing was "
                "sent to the provider. Restart the bot or repeat an import, which erases them."
            )
        started = time.perf_counter()
        with progress("Embedding", (await library.status()).waiting) as advance:
            embedded = await library.embed(advance)
        seconds = time.perf_counter() - started
        status = await library.status()
    say(
        f"Embedded {count(embedded, 'message')} in {seconds:.1f} s. "
        f"{status.embedded:,} of {status.messages:,} can be found by meaning."
    )


async def _reindex(settings: Settings) -> None:
    async with open_app(settings) as library:
        started = time.perf_counter()
        with progress("Indexing"):
            await library.reindex()
        seconds = time.perf_counter() - started
        status = await library.status()
    say(f"Indexed {count(status.messages, 'message')} in {seconds:.1f} s.")
