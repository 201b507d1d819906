"""The running bot's life: connect, serve, start over after a restore, stop when asked."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

import structlog

from bot.config.settings import Settings
from bot.errors import UserError
from bot.runtime.client import Client, create_client
from bot.runtime.memory import freeze_start_up
from bot.runtime.opening import Postgres, open_library_on, serve_metrics
from bot.runtime.portal import explain_connection_errors
from bot.runtime.services import open_assistant
from bot.runtime.supervision import first_of, signalled, supervise
from searchlib import Database, StoreError
from searchlib.store import revisions
from searchlib.store.backup import drop_abandoned_staging

# Discord resets the token of a bot that starts 1,000 sessions in a day.
UNPACED_SESSIONS_LEFT = 500
DRAIN_SECONDS = 7.0  # Docker kills a container 10 seconds after asking it to stop.
WATCH_SECONDS = 1.0

log = structlog.get_logger()


async def serve(
    settings: Settings, token: str, postgres: Postgres, logged_in: Callable[[int], None]
) -> None:
    """Run the bot until SIGTERM or Ctrl-C. `logged_in` is given the application's id."""
    watch = supervise({"postgres": lambda: _keep_up(postgres)})
    await first_of(signalled(), watch, _serve(settings, token, postgres, logged_in))
    log.info("Stopped")


async def _serve(
    settings: Settings, token: str, postgres: Postgres, logged_in: Callable[[int], None]
) -> None:
    async with (
        open_library_on(postgres, settings) as library,
        serve_metrics(settings, library) as metrics_server,
        open_assistant(settings, library) as assistant,
    ):
        if metrics_server:
            assistant.watch(metrics_server.model_used)
        if not assistant.available:
            log.info("No chat model is set, so /ask shows the best-matching conversations")
        await drop_abandoned_staging(library.database)
        freeze_start_up()
        while True:
            async with await create_client(settings, library, assistant) as client:
                with explain_connection_errors():
                    await client.login(token)
                    assert client.application_id is not None
                    logged_in(client.application_id)
                    await _pace(client)
                    await _stay_connected(client)


def session_pause(remaining: int, reset_seconds: float) -> float:
    """Spread the sessions that are left over the rest of the day, once half have been used."""
    return 0 if remaining > UNPACED_SESSIONS_LEFT else reset_seconds / max(remaining - 10, 1)


async def _pace(client: Client) -> None:
    _, _, limit = await client.http.get_bot_gateway()
    if pause := session_pause(limit["remaining"], limit["reset_after"] / 1000):
        log.warning(
            "The bot has started very often today, so it waits before connecting",
            seconds=round(pause),
            starts_left=limit["remaining"],
        )
        await asyncio.sleep(pause)


async def _stay_connected(client: Client) -> None:
    """Return when the database has been restored: what the client remembers no longer fits it."""
    connection = asyncio.create_task(_connect(client))
    jobs = [connection, asyncio.create_task(client.work())]
    try:
        await first_of(asyncio.shield(connection), _restored(client.library.database))
    finally:
        # In this order, so that commands can still reply and the last events are still stored.
        await client.tree.drain(DRAIN_SECONDS)
        await client.close()
        for job in jobs:
            job.cancel()
        await asyncio.gather(*jobs, return_exceptions=True)


async def _connect(client: Client) -> None:
    try:
        await client.connect()
    except AttributeError:
        # discord.py tries to resume even when its very first connection has failed.
        if client.ws is not None:
            raise
        raise UserError(
            "Discord's gateway cannot be reached. Check this machine's network."
        ) from None


async def _keep_up(postgres: Postgres) -> None:
    while True:
        await asyncio.sleep(WATCH_SECONDS)
        if postgres.embedded is None:
            continue
        if await asyncio.to_thread(postgres.embedded.ensure_running):
            log.warning("The embedded Postgres had stopped, and was started again")


async def _restored(database: Database) -> None:
    identities: set[str] = set()
    while len(identities) < 2:
        with suppress(StoreError):
            identities.add(await revisions.identity(database))
        await asyncio.sleep(WATCH_SECONDS)
    log.info("The database was restored, so the bot reconnects")
