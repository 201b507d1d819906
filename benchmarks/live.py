"""Live traffic: is every message stored, and how soon can its words find it?

    python -m benchmarks.live [--rate 1000] [--seconds 20] [--embeddings]

The bot is a real process with its own embedded Postgres. Discord is a loopback server in this
process, which also searches, from the index that the bot writes.
"""

import argparse
import asyncio
import statistics
import sys
import tempfile
import time
from pathlib import Path
from random import Random

from bot.config.settings import Settings
from bot.runtime.opening import open_app
from searchlib import Mode, Query, Scope
from tests.fakes.discord_history import in_store, on_server
from tests.fakes.discord_loopback import LoopbackDiscord, until

CHANNELS, MEMBERS, VOCABULARY = 20, 200, 20_000
PROBE_EVERY = 0.25  # seconds


async def send(discord, channels, members, rate, seconds):
    """Post messages of 3 to 25 words, and return the rate that was kept."""
    random, began, sent = Random(0), time.monotonic(), 0
    while sent < rate * seconds:
        while sent < min((time.monotonic() - began) * rate, rate * seconds):
            words = (f"w{int(VOCABULARY ** random.random())}" for _ in range(random.randint(3, 25)))
            channel, member = random.choice(channels), random.choice(members)
            discord.backend.create_message(channel.id, member.id, " ".join(words))
            sent += 1
        await asyncio.sleep(0.005)
    return sent / (time.monotonic() - began)


async def probe(discord, library, scope, channel, member, word):
    """Return the seconds from posting a message until it is stored, and until it is found."""
    began = time.monotonic()
    message = discord.backend.create_message(channel.id, member.id, word)
    await until(lambda: library.database.rows("SELECT 1 FROM messages WHERE id = %s", [message.id]))
    stored = time.monotonic()
    await library.sync()
    answer = await library.search(scope, Query((f'"{word}"',), mode=Mode.KEYWORD))
    assert [hit.message.id for hit in answer.hits] == [message.id]
    return stored - began, time.monotonic() - began


async def drained(library, count):
    """Return the store once it stops growing: an overloaded bot reads its excess from history."""
    previous, stored = {}, await in_store(library.database)
    while len(previous) < len(stored) < count:
        await asyncio.sleep(5)
        previous, stored = stored, await in_store(library.database)
    return stored


async def measure(folder, options):
    variables = {
        "BACKSCROLL_DATA_DIR": str(folder),
        "DATABASE_URL": "",
        "EMBEDDINGS_ENABLED": str(options.embeddings),
        "EMBEDDINGS_PROVIDER": "local",
        "LOG_LEVEL": "warning",
    }
    async with (
        open_app(Settings(data_dir=folder), embeddings=False) as library,
        LoopbackDiscord() as discord,
    ):
        guild = discord.create_guild()
        channels = [guild.create_text_channel(f"channel-{n}") for n in range(CHANNELS)]
        members = [guild.add_member(discord.create_user(f"member{n}")) for n in range(MEMBERS)]
        scope = Scope(frozenset(channel.id for channel in channels))

        async def backfilled():
            sql = "SELECT count(*) FROM history_cursors WHERE oldest_id = 0"
            return await library.database.rows(sql) == [(CHANNELS,)]

        async with discord.bot_process(variables, cwd=folder, stdout=asyncio.subprocess.DEVNULL):
            await until(backfilled, seconds=60)
            discord.http_requests.clear()
            sending = asyncio.create_task(
                send(discord, channels, members, options.rate, options.seconds)
            )
            delays = []
            while True:
                last, word = sending.done(), f"probe{len(delays)}"
                delays.append(await probe(discord, library, scope, channels[0], members[0], word))
                if last:
                    break
                await asyncio.sleep(PROBE_EVERY)
            expected = on_server(discord.backend)
            stored = await drained(library, len(expected))

    lost = len(expected.items() - stored.items())
    print(f"sent {len(expected):,} messages at {sending.result():,.0f} a second; lost {lost}")
    print(f"requests to Discord meanwhile: {len(discord.http_requests)}")
    for stage, seconds in zip(("stored", "found"), zip(*delays, strict=True), strict=True):
        print(
            f"{stage} after: median {statistics.median(seconds) * 1000:.0f} ms, "
            f"worst {max(seconds) * 1000:.0f} ms ({len(seconds)} probes)"
        )
    return lost == 0 and max(found for _, found in delays) < 1


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rate", type=int, default=1000, help="messages a second")
    parser.add_argument("--seconds", type=int, default=20)
    parser.add_argument("--embeddings", action="store_true", help="embed locally meanwhile")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="backscroll-live-") as folder:
        return asyncio.run(measure(Path(folder), options))


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
