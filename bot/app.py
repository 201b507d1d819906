"""Build the database, the embedder and the library from the settings."""

import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import searchlib
from bot.errors import UserError
from bot.settings import Settings

if TYPE_CHECKING:
    from bot.postgres.server import EmbeddedPostgres


@dataclass(frozen=True)
class Postgres:
    url: str
    embedded: "EmbeddedPostgres | None" = None


@contextmanager
def open_postgres(settings: Settings) -> Iterator[Postgres]:
    """Yield the operator's server, or else the embedded one, running."""
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    if settings.database_url:
        yield Postgres(settings.database_url.get_secret_value())
        return
    if sys.platform == "win32":
        raise UserError("Windows has no embedded Postgres. Use WSL or Docker, or set DATABASE_URL.")
    from bot.postgres.server import embedded_postgres

    with embedded_postgres(settings.data_dir / "postgres", settings.cache_dir) as server:
        yield Postgres(server.url, server)


def create_embedder(settings: Settings, threads: int | None = None) -> searchlib.Embedder | None:
    """Return None when embeddings are off or the provider lacks its key."""
    if not settings.embeddings_enabled:
        return None
    from searchlib.embeddings.local import DEFAULT_MODEL, LocalEmbedder

    model = settings.embeddings_model or DEFAULT_MODEL
    return LocalEmbedder(settings.cache_dir / "models", model, threads)


@asynccontextmanager
async def open_app(
    settings: Settings, *, embeddings: bool = True, threads: int | None = None
) -> "AsyncIterator[searchlib.Library]":
    """Yield the library, on a running and migrated database."""
    embedder = create_embedder(settings, threads) if embeddings else None
    with open_postgres(settings) as postgres:
        index_dir = settings.data_dir / "index"
        async with searchlib.open_library(postgres.url, index_dir, embedder) as library:
            yield library
