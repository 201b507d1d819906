"""The bot as a real process, against a Discord on loopback."""

import signal
from collections import Counter

import pytest

from tests.fakes.discord_history import in_store, on_server
from tests.fakes.discord_loopback import LoopbackDiscord, until

SETTINGS = {"EMBEDDINGS_ENABLED": "false", "BACKFILL_REQUESTS_PER_SECOND": "15"}


@pytest.fixture
async def discord(environment):
    async with LoopbackDiscord() as discord:
        yield discord


async def test_the_bot_survives_kill_9_dropped_sockets_and_rate_limits(discord, library):
    backend, gateway = discord.backend, discord.gateway
    backend.advance_clock(-100 * 24 * 3600)
    guild = discord.create_guild()
    ana = guild.add_member(discord.create_user("ana"), nick="Ana")
    channels = [guild.create_text_channel(name) for name in ("general", "help")]
    for channel in channels:
        discord.post_many(channel, ana, 1050, every=60, broadcast=False)
    backend.clock.offset = 0
    discord.inject_error("GET", "/channels/*/messages", status=429)

    async def count():
        return len(await in_store(library.database))

    async def past_a_third():
        return await count() >= 700

    async def faithful():
        return await in_store(library.database) == on_server(backend)

    async with discord.bot_process(SETTINGS) as process:
        await until(past_a_third)
        process.send_signal(signal.SIGKILL)
    assert await count() < 2100
    await ana.send(channels[0], "while the bot was dead")

    async with discord.bot_process(SETTINGS) as process:
        await until(faithful)
        pages = Counter(r.params["before"] for r in discord.http_requests if "before" in r.params)
        assert sum(pages.values()) <= 20 + 4  # all of them, and the few in flight or moved
        assert await library.database.rows("SELECT DISTINCT name FROM authors") == [("Ana",)]

        await gateway.drop()
        await ana.send(channels[0], "replayed by the resume")
        await until(faithful)
        assert (gateway.identified, gateway.resumed) == (2, 1)

        await gateway.drop(resumable=False)
        await ana.send(channels[0], "lost with the session")
        await until(faithful)
        assert (gateway.identified, gateway.resumed) == (3, 1)

        await library.sync()
        result = await ana.slash(channels[1], "search", query="replayed")
        await until(lambda: result.response and "by the resume" in result.response.content)

        process.terminate()
        assert await process.wait() == 0
