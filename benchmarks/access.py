"""Time scopes on a large server, through the access, discord.py's cache and Postgres.

python benchmarks/access.py

The server is random but seeded. A loopback stand-in for Discord lists private threads' members.
CPU is this process's median, without Postgres.
"""

import asyncio
import gc
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

import discord
from aiohttp import web
from discord.ext import commands

from bot.access import live
from bot.access.control import AccessControl
from bot.access.server import CONNECT, HISTORY, MANAGE_THREADS, SEND, VIEW
from bot.config.settings import Settings
from bot.runtime.opening import open_app
from searchlib import Channel, ChannelKind, Server

CHANNELS, ROLES, THREADS, MEMBERS = 500, 250, 20_000, 2_000
OVERWRITES = 10  # in each channel, besides those for @everyone and the bot
PRIVATE_SHARE = 0.1
RUNS = 30

rng = random.Random(1)
SERVER_ID, OWNER_ID, BOT_ID, *ids = rng.sample(range(10**18, 2 * 10**18), 30_000)
role_ids = [ids.pop() for _ in range(ROLES - 1)]
member_ids = [ids.pop() for _ in range(MEMBERS)]
channel_ids = [ids.pop() for _ in range(CHANNELS)]


def user(user_id):
    return {"id": user_id, "username": "u", "discriminator": "0", "avatar": None}


def member(user_id):
    roles = [] if user_id == BOT_ID else rng.sample(role_ids, 10)
    return {"user": user(user_id), "roles": roles, "flags": 0, "joined_at": None}


def channel(channel_id):
    overwrites = [
        {"id": SERVER_ID, "type": 0, "deny": VIEW * (rng.random() < 0.3)},
        {"id": BOT_ID, "type": 1, "allow": VIEW | MANAGE_THREADS},
        *({"id": each, "type": 1, "allow": VIEW} for each in rng.sample(member_ids, 2)),
        *(
            {"id": each, "type": 0, "deny" if rng.random() < 0.05 else "allow": VIEW | HISTORY}
            for each in rng.sample(role_ids, OVERWRITES - 2)
        ),
    ]
    details = {"type": 0, "name": "c", "position": 0, "permission_overwrites": overwrites}
    return {"id": channel_id, **details}


def guild():
    everyone = {
        "id": SERVER_ID,
        "name": "@everyone",
        "permissions": VIEW | HISTORY | CONNECT | SEND,
    }
    return {
        "id": SERVER_ID,
        "owner_id": OWNER_ID,
        "member_count": MEMBERS + 1,
        "roles": [everyone, *({"id": each, "name": "r", "permissions": VIEW} for each in role_ids)],
        "members": [member(each) for each in (*member_ids, BOT_ID)],
        "channels": [channel(each) for each in channel_ids],
    }


def thread():
    kind = ChannelKind.PRIVATE_THREAD if rng.random() < PRIVATE_SHARE else ChannelKind.THREAD
    return Channel(ids.pop(), SERVER_ID, "t", kind, rng.choice(channel_ids))


def interaction(client, members):
    data = {
        "id": 1,
        "type": 2,
        "token": "",
        "version": 1,
        "application_id": BOT_ID,
        "attachment_size_limit": 0,
        "guild_id": SERVER_ID,
        "member": rng.choice(members),
        "channel": {"id": rng.choice(channel_ids)},
    }
    return discord.Interaction(data=data, state=client._connection)


async def serve(requests):
    async def answer(request):
        requests.append(request.path)
        body = user(BOT_ID)
        if request.path.endswith("/thread-members"):
            body = [{"user_id": each} for each in rng.sample(member_ids, 5)]
        return web.Response(body=discord.utils._to_json(body), content_type="application/json")

    runner = web.ServerRunner(web.Server(answer))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    discord.http.Route.BASE = f"http://127.0.0.1:{runner.addresses[0][1]}"
    return runner


async def measure(label, call, requests, prepare=None):
    times, cpu, sizes = [], [], []
    requests.clear()
    for _ in range(RUNS):
        if prepare:
            await prepare()
        start, cpu_start = time.perf_counter(), time.process_time()
        scope = await call()
        times.append((time.perf_counter() - start) * 1000)
        cpu.append((time.process_time() - cpu_start) * 1000)
        sizes.append(len(scope.channel_ids))
        if not scope.channel_ids.intersection(channel_ids) or len(scope.channel_ids) <= CHANNELS:
            sys.exit(f"{label}: a scope lacks its channels or their threads, so it is not timed.")
    p50, p95 = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    timings = f"{p50:8.1f}{p95:8.1f}{statistics.median(cpu):8.1f}"
    print(f"{label:42}{timings}{statistics.median(sizes):9,.0f}{len(requests):10}")


async def run(library, client, requests):
    access = AccessControl(client, library)
    payload = guild()
    members = payload["members"][:-1]
    state = client._connection
    state.user = discord.ClientUser(state=state, data=await client.http.static_login("none"))
    await library.writer.put_servers([Server(SERVER_ID, "server")])
    await library.writer.put_channels(
        [
            *(Channel(each, SERVER_ID, "c") for each in channel_ids),
            *(thread() for _ in range(THREADS)),
        ]
    )

    async def connect():
        state.parsers["GUILD_CREATE"](payload)  # as after a start: nothing is remembered
        gc.collect()  # or the cache that was just replaced would be swept up during the call

    async def add_thread():
        added = Channel(ids.pop(), SERVER_ID, "t", ChannelKind.THREAD, rng.choice(channel_ids))
        await library.writer.put_channels([added])

    def private():
        return access.private_scope(interaction(client, members))

    def audience():
        return access.audience_scope(SERVER_ID, rng.choice(channel_ids))

    print(f"{'':42}{'p50 ms':>8}{'p95 ms':>8}{'CPU ms':>8}{'sources':>9}{'requests':>10}")
    await measure("Member, first call after connecting", private, requests, connect)
    await measure("Audience, first call after connecting", audience, requests, connect)
    live.FETCH_PAUSE_S, live.FETCHES_PER_TURN = 0, THREADS  # the pacing is for Discord's sake
    await access.servers.sweep()
    await measure("Member", private, requests)
    await measure("Member, just after a new thread", private, requests, add_thread)
    await measure("Audience", audience, requests)


async def main():
    requests = []
    runner = await serve(requests)
    intents = discord.Intents(guilds=True, members=True, message_content=True)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o711)  # as root, Postgres runs under another account
        async with (
            open_app(Settings(data_dir=Path(folder, "data")), embeddings=False) as library,
            commands.Bot((), intents=intents, chunk_guilds_at_startup=False) as client,
        ):
            await run(library, client, requests)
    await runner.cleanup()


if __name__ == "__main__":
    asyncio.run(main())
