"""A Discord on a loopback port, for the bot as a real process.

    async with LoopbackDiscord() as discord:
        guild = discord.create_guild()              # simcord's builders and actors
        async with discord.bot_process(settings) as process:
            await until(lambda: discord.gateway.connected)

Actors do not wait for the bot, so poll with `until`.
"""

import asyncio
import inspect
import json
import os
import sys
import time
from collections import deque
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import discord
from aiohttp import web
from simcord.backend.cdn import CDN_BASE
from simcord.backend.errors import BackendError
from simcord.http import router

from tests.fakes.discord_backend import CorrectedBackend
from tests.fakes.discord_gateway import Gateway
from tests.fakes.discord_world import PATIENCE, World

TOKEN = "loopback.discord.token"
_LAUNCHER = Path(__file__).with_name("discord_launcher.py")
_REMEMBERED = 10_000  # requests and events


async def until(condition, seconds=PATIENCE):
    """Poll a function, plain or async, and return its first true value."""
    async with asyncio.timeout(seconds):
        while True:
            value = condition()
            if value := await value if inspect.isawaitable(value) else value:
                return value
            await asyncio.sleep(0.02)


class WallClock:
    """The bot's own time. Go back and then forward to write a history."""

    def __init__(self):
        self.offset = 0.0

    @property
    def elapsed(self):
        return time.monotonic() + self.offset

    def now(self):
        return datetime.now(UTC) + timedelta(seconds=self.offset)

    def advance(self, seconds):
        self.offset += seconds


class LoopbackDiscord(World):
    def __init__(self):
        backend = CorrectedBackend()
        backend.clock = WallClock()
        backend.transcript = deque(maxlen=_REMEMBERED)
        backend.http_requests = deque(maxlen=_REMEMBERED)
        super().__init__(backend, discord.Client(intents=discord.Intents.none()))
        self._message_states.add(self.bot._connection)
        self.gateway = Gateway(backend)
        self.url = None

    async def __aenter__(self):
        application = web.Application()
        application.router.add_get("/", self.gateway.serve)
        application.router.add_get("/attachments/{path:.*}", self._download)
        application.router.add_route("*", "/api/v10/{path:.*}", self._answer)
        self._runner = web.AppRunner(application, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self.gateway.url = self.url.replace("http", "ws")
        return self

    async def __aexit__(self, *_):
        await self.gateway.drop()
        await self._runner.cleanup()

    @asynccontextmanager
    async def bot_process(self, settings, command="run", **options):
        """Run `backscroll run` against this Discord, with `settings` as its variables.

        The process is killed when the block ends, unless it has exited.
        """
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", _LAUNCHER, self.url, command),
            env={**os.environ, "DISCORD_TOKEN": TOKEN, **settings},
            **options,
        )
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()

    async def _settle_internal(self, **_):
        await asyncio.sleep(0)

    async def _download(self, request):
        data = self.backend.cdn.get(CDN_BASE + request.path)
        return web.Response(body=data, status=404 if data is None else 200)

    async def _answer(self, request):
        path = "/" + request.match_info["path"]
        by_own_token = path.startswith(("/interactions/", "/webhooks/"))
        if not by_own_token and request.headers.get("Authorization") != f"Bot {TOKEN}":
            return self._reply({"code": 0, "message": "401: Unauthorized"}, 401)
        if path == "/gateway/bot":
            limit = {"total": 1000, "remaining": 1000, "reset_after": 0, "max_concurrency": 1}
            return self._reply({"url": self.gateway.url, "shards": 1, "session_start_limit": limit})
        body = await request.json() if request.can_read_body else None
        try:
            reply = router.dispatch(
                self.backend, request.method, path, json=body, params=dict(request.query)
            )
        except BackendError as error:
            retry = {"retry_after": 0.05} if error.status == 429 else {}
            return self._reply({**error.to_json(), **retry}, error.status)
        return web.Response(status=204) if reply is None else self._reply(reply)

    def _reply(self, payload, status=200):
        # discord.py parses only this exact type, and takes a 429 without `Via` for a ban.
        headers = {"Content-Type": "application/json", "Via": "1.1 loopback"}
        body = json.dumps(payload).replace(CDN_BASE, self.url).encode()
        return web.Response(body=body, status=status, headers=headers)
