"""The real bot in this process, on a corrected simcord, with a real library."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import discord

import searchlib
from bot.errors import UserError
from bot.runtime.client import create_client
from bot.runtime.services import open_assistant
from tests.fakes.discord_backend import CorrectedBackend
from tests.fakes.discord_world import PATIENCE, World


class Simulation(World):
    """A simcord `Env` whose actors return once the mirror and the index have caught up."""

    def __init__(self, backend, client, make_client, work):
        super().__init__(backend, client)
        self.library = client.library
        self._make_client = make_client
        self._all_work = work
        self._worker = None

    @asynccontextmanager
    async def offline(self):
        """Stop the bot, so that it misses what the block does, and then start a new one."""
        await self._stop_work()
        self.backend.subscribers.clear()
        self.backend.advance_clock(1)
        yield
        self.backend.advance_clock(1)
        await self.restart_bot(await self._make_client())
        await self._announce_servers()
        await self._start_work()

    @asynccontextmanager
    async def disconnected(self):
        """Lose the gateway's session: the same bot misses the block's events, and identifies."""
        backend, subscribers = self.backend, self.backend.subscribers[:]
        backend.subscribers.clear()
        self.bot.dispatch("disconnect")
        yield
        backend.subscribers[:] = subscribers
        backend.emit("READY", backend.ready())
        await self._announce_servers()
        await self.settle()

    async def restart(self):
        async with self.offline():
            pass

    async def settle(self, timeout=None, *, catch_up=True):
        """Wait for the bot's listeners and then, with `catch_up`, for the mirror and the index."""
        await super().settle(timeout)
        if catch_up:
            await self._catch_up()

    async def until_stored(self):
        """Wait for the mirror alone, as a model's script must while a command is under way."""
        await asyncio.sleep(0.01)
        await self.bot.mirror.flush()
        await self.library.sync()

    async def revoke(self, guild, **permissions):
        """Take permissions from the bot's own role, to which simcord gives nearly all."""
        state = self.backend.guilds[guild.id]
        for role_id in state.members[self.backend.bot_user.id].role_ids:
            kept = state.roles[role_id].permissions & ~discord.Permissions(**permissions).value
            self.backend.edit_role(guild.id, role_id, {"permissions": kept})
        await self.settle()

    def _record_error(self, error):
        refusals = (UserError, searchlib.InvalidRequestError)
        if not isinstance(getattr(error, "original", error), refusals):
            super()._record_error(error)

    async def _announce_servers(self):
        """simcord has discord.py wait no time for servers, so it drops those sent with READY."""
        await self._settle_internal()
        for guild_id in self.backend.guilds:
            self.backend.emit("GUILD_CREATE", {"id": guild_id})
        await self._settle_internal()
        with self._bot_scope():
            self.bot.dispatch("ready")

    async def _settle_internal(self, *, idle=None, dispatch=None, **options):
        await super()._settle_internal(idle=0.002, dispatch=dispatch, **options)
        if dispatch:
            await self._catch_up()

    async def _catch_up(self):
        if self._worker is None:
            return
        if self._worker.done():
            self._worker.result()
        with suppress(searchlib.StoreError):  # A test may have stopped Postgres.
            async with asyncio.timeout(PATIENCE):
                await self.bot.mirror.settle()
                await self.library.sync()

    async def _start_work(self):
        # Started from here, the workers are not the bot's to simcord, which would wait for them.
        with self.time_context():
            work = self.bot.work() if self._all_work else self.bot.mirror.run()
            self._worker = asyncio.create_task(work)
        await self.settle()

    async def _stop_work(self):
        worker, self._worker = self._worker, None
        if worker:
            worker.cancel()
            with suppress(asyncio.CancelledError):
                await worker


@asynccontextmanager
async def simulate(database_url, settings, embedder=None, work=False):
    backend = CorrectedBackend()
    settings = settings.model_copy(update={"backfill_requests_per_second": 100_000})
    index_dir = settings.data_dir / "index"
    async with AsyncExitStack() as stack:
        library = await stack.enter_async_context(
            searchlib.open_library(database_url, index_dir, embedder, backend.clock.now)
        )
        assistant = await stack.enter_async_context(open_assistant(settings, library))

        def make_client():
            return create_client(settings, library, assistant)

        sim = Simulation(backend, await make_client(), make_client, work)
        await sim.start()
        stack.push_async_callback(sim.shutdown)
        stack.push_async_callback(sim._stop_work)
        await sim._start_work()
        yield sim
    sim._raise_errors_since(sim._errors_acknowledged)
