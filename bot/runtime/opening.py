"""Build the database, the embedder, the broker, the library and its scope from the settings."""

import os
import ssl
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import SecretStr

from bot.config.environment import ENV_FILE
from bot.config.settings import ScalingSettings, Settings
from bot.errors import UserError
from searchlib import Embedder, Library, Scope, StoreError, open_library
from searchlib.embeddings.cross_encoder import CrossEncoder
from searchlib.embeddings.gemini import GeminiEmbedder
from searchlib.embeddings.local import LocalEmbedder
from searchlib.embeddings.openai import OpenAIEmbedder
from searchlib.store.migrate import is_set_up

if TYPE_CHECKING:
    from bot.runtime.monitoring import MetricsServer
    from bot.storage.postgres.server import EmbeddedPostgres
    from searchlib.fleet.link import Broker


@dataclass(frozen=True)
class Postgres:
    url: str
    embedded: "EmbeddedPostgres | None" = None


@contextmanager
def open_postgres(settings: Settings) -> Iterator[Postgres]:
    """Yield the operator's server, or else the embedded one, running."""
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    _check_owner(settings.data_dir)
    if settings.database_url:
        yield Postgres(settings.database_url.get_secret_value())
        return
    if sys.platform == "win32":
        raise UserError("Windows has no embedded Postgres. Use WSL or Docker, or set DATABASE_URL.")
    from bot.storage.postgres.server import embedded_postgres

    with embedded_postgres(settings.data_dir / "postgres", settings.cache_dir) as server:
        yield Postgres(server.url, server)


def has_store(settings: Settings) -> bool:
    """Whether a store has been created where the settings point. This creates nothing."""
    if not settings.database_url:
        return (settings.data_dir / "postgres").exists()
    try:
        return is_set_up(settings.database_url.get_secret_value())
    except StoreError as error:
        raise _external_failure(error) from error


def require_store(settings: Settings) -> None:
    if not has_store(settings):
        raise UserError(nothing_stored(settings))


def nothing_stored(settings: Settings) -> str:
    place = "the database that DATABASE_URL names" if settings.database_url else settings.data_dir
    text = (
        f"Nothing is stored in {place} yet. Run `backscroll import PATH` or `backscroll run` first."
    )
    if not ENV_FILE.is_file():
        text += (
            f" There is no {ENV_FILE.absolute()}: if the bot has a .env, run this in its folder."
        )
    return text


def _external_failure(error: StoreError) -> StoreError:
    remedy = "Check DATABASE_URL and that server, or unset it to use the embedded one."
    return StoreError(f"{str(error).rstrip('.')}. {remedy}")


def _check_owner(data_dir: Path) -> None:
    # Root could go on, but would leave files behind that the owner can no longer open.
    for part in (data_dir / "postgres", data_dir / "index"):
        if os.name == "posix" and part.exists() and (owner := part.stat().st_uid) != os.geteuid():
            raise UserError(
                f"{part} belongs to another account. Run the command as that account "
                f"(sudo -u '#{owner}' ...), or set BACKSCROLL_DATA_DIR to a folder of your own."
            )


def create_embedder(settings: Settings) -> Embedder | None:
    """Return None when embeddings are off or the provider lacks its key."""
    if not settings.embeddings_enabled:
        return None
    model, width = settings.embeddings_model, settings.embeddings_width
    if settings.embeddings_provider == "local":
        return LocalEmbedder(settings.cache_dir / "models", model)
    if settings.embeddings_provider == "gemini":
        key = _reveal(settings.gemini_api_key)
        endpoint = (settings.gemini_base_url, settings.gemini_api_version)
        return GeminiEmbedder(key, model, width, *endpoint) if key else None
    key, url = _reveal(settings.openai_api_key), settings.openai_base_url
    return OpenAIEmbedder(key, model, width, url) if key or url else None


def _reveal(secret: SecretStr | None) -> str | None:
    return secret.get_secret_value() if secret else None


@asynccontextmanager
async def open_library_on(
    postgres: Postgres, settings: Settings, *, embeddings: bool = True
) -> AsyncIterator[Library]:
    embedder = create_embedder(settings) if embeddings else None
    cross_encoder = CrossEncoder(settings.cache_dir / "models") if embedder else None
    async with AsyncExitStack() as stack:
        if embedder:
            stack.push_async_callback(embedder.close)
        index_dir = settings.data_dir / "index"
        opening = open_library(postgres.url, index_dir, embedder, cross_encoder=cross_encoder)
        try:
            library = await stack.enter_async_context(opening)
        except StoreError as error:
            if postgres.embedded:
                raise
            raise _external_failure(error) from error
        if settings.nats_url:
            broker = create_broker(settings)
            from searchlib.fleet.asker import dividing

            await stack.enter_async_context(dividing(library, broker, settings.fleet_min_messages))
        yield library


@asynccontextmanager
async def serve_metrics(
    settings: Settings, library: Library
) -> AsyncIterator["MetricsServer | None"]:
    """Serve health and metrics, if the settings name a port."""
    if not settings.metrics_port:
        yield None
        return
    from bot.runtime.monitoring import open_metrics_server

    async with open_metrics_server(settings, library) as metrics_server:
        yield metrics_server


@asynccontextmanager
async def open_app(settings: Settings, *, embeddings: bool = True) -> AsyncIterator[Library]:
    """Yield the library, on a running and migrated database."""
    with open_postgres(settings) as postgres:
        async with open_library_on(postgres, settings, embeddings=embeddings) as library:
            yield library


def create_broker(settings: ScalingSettings) -> "Broker":
    if not settings.nats_url:
        raise UserError(
            "NATS_URL is not set. Nodes find each other through NATS: "
            "see docs/reference/scaling.md."
        )
    if not find_spec("nats"):
        raise UserError(
            "NATS_URL is set, but the NATS client is missing. Run `pip install '.[fleet]'` in "
            "the checkout, or unset it."
        )
    from searchlib.fleet.link import Broker

    return Broker(
        tuple(settings.nats_url.get_secret_value().split(",")),
        settings.nats_user,
        _reveal(settings.nats_password),
        _reveal(settings.nats_token),
        _tls(settings),
    )


def _tls(settings: ScalingSettings) -> ssl.SSLContext | None:
    if not settings.nats_ca_file and not settings.nats_cert_file:
        return None
    names = "NATS_CA_FILE"
    try:
        context = ssl.create_default_context(cafile=settings.nats_ca_file)
        if settings.nats_cert_file:
            names = "NATS_CERT_FILE or NATS_KEY_FILE"
            # With no password given, OpenSSL would wait for one to be typed.
            context.load_cert_chain(settings.nats_cert_file, settings.nats_key_file, password="")
    except OSError as error:
        reason = "it is not valid" if isinstance(error, ssl.SSLError) else error.strerror
        raise UserError(
            f"{names} cannot be used: {reason}. Name a PEM file that has no passphrase."
        ) from None
    return context


async def operator_scope(library: Library, settings: Settings) -> Scope:
    """Everything but what EXCLUDED_CHANNELS lists, which a command that reads does not erase."""
    scope = await library.reader.everything()
    if not settings.excluded_channels:
        return scope
    listed = await library.rules.under(settings.excluded_channels)
    return replace(scope, channel_ids=scope.channel_ids - listed)
