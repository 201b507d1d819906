"""What confirming messages costs just after a restart, in requests to Discord and in seconds.

    python -m benchmarks.gate EXPORT [--latency 0.1]

The export's messages are put into a loopback Discord and into a store, as a finished backfill would
leave them. The bot is a real process, and is started again before each command. Its own reading of
history is all but stopped, so every request is the gate's and none was spared it.
"""

import argparse
import asyncio
import json
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from discord.utils import snowflake_time
from simcord.backend.models import Message as FakeMessage

from bot.access.gate import LEFT_OUT
from bot.config.settings import Settings
from bot.runtime.opening import open_app
from searchlib import Author, Channel, ChannelKind, Message, Server
from tests.fakes.chat import Calls
from tests.fakes.discord_loopback import LoopbackDiscord, until
from tests.fakes.gemini import FakeGemini

QUESTION = "How do I mount a usb drive?"
PHRASINGS = [QUESTION, "mount usb drive", "usb stick not detected", "fstab entry", "sudo mount"]


class SlowDiscord(LoopbackDiscord):
    latency = 0.0
    reads = 0

    async def _answer(self, request):
        if request.method == "GET" and request.match_info["path"].startswith("channels/"):
            self.reads += 1
            await asyncio.sleep(self.latency)
        return await super()._answer(request)


async def load(discord, library, export):
    """Return the server, a channel to ask in, and every message's id. Threads are archived."""
    guild, now, ids = discord.create_guild(), datetime.now(UTC), []
    home, user = guild.create_text_channel("home"), discord.create_user("writer")
    author, writer = Author(user.id, user.name, user.name), library.writer
    await writer.put_servers([Server(guild.id, guild.name)])
    await writer.put_channels([Channel(home.id, guild.id, home.name)])
    for path in sorted(export.glob("**/*.json")):
        exported = json.loads(path.read_text(encoding="utf-8"))
        name, kind, parent_id = exported["channel"]["name"][:100], ChannelKind.TEXT, None
        if "Thread" in exported["channel"]["type"]:
            place = discord.create_thread(home, name, user)
            kind, parent_id = ChannelKind.THREAD, home.id
            discord.backend.archive(place.id)
        else:
            place = guild.create_text_channel(name)
        await writer.put_channels([Channel(place.id, guild.id, place.name, kind, parent_id)])
        texts = {int(each["id"]): each["content"].strip() for each in exported["messages"]}
        messages = [
            Message(key, place.id, author, text, snowflake_time(key), seen_at=now)
            for key, text in texts.items()
        ]
        await writer.put_messages(messages)
        discord.backend.messages[place.id] = {
            each.id: FakeMessage(each.id, place.id, user.id, each.text, each.sent_at.isoformat())
            for each in messages
        }
        ids += (each.id for each in messages)
    await library.database.execute("ANALYZE")
    await library.sync()
    return guild, home, sorted(ids)


async def run(discord, member, channel, command, options):
    reads, began = discord.reads, time.monotonic()
    result = await member.slash(channel, command, **options)
    await until(lambda: result.response and not result.response.content.endswith("…"), 60)
    seconds = time.monotonic() - began
    text = "\n".join(each.content for each in (result.response, *result.followups))
    assert "/channels/" in text, text
    return f"{discord.reads - reads} in {seconds:.2f} s{', some left out' * (LEFT_OUT in text)}"


def answer(request):
    return "See [m1]." if request.results else Calls(("search_messages", {"phrasings": PHRASINGS}))


async def measure(folder, options):
    variables = {
        "BACKSCROLL_DATA_DIR": str(folder),
        "DATABASE_URL": "",
        "EMBEDDINGS_ENABLED": "false",
        "BACKFILL_REQUESTS_PER_SECOND": "0.001",
        "LOG_LEVEL": "warning",
    }
    async with (
        open_app(Settings(data_dir=folder), embeddings=False) as library,
        SlowDiscord() as discord,
        FakeGemini() as model,
    ):
        guild, home, ids = await load(discord, library, options.export)
        member = guild.add_member(discord.create_user("reader"))
        discord.latency = options.latency
        model.always(answer)
        with_model = {name.upper(): str(value) for name, value in model.settings.items()}

        def catch_up_on(count):
            since = f"{snowflake_time(ids[-count]):%Y-%m-%d %H:%M:%S}"
            return f"/catchup on {count:,} messages", "catchup", {"since": since}, {}

        print(f"{len(ids):,} messages; Discord answers in {options.latency * 1000:.0f} ms")
        print("| Command | Requests, just after a restart | The same again |\n|---|---|---|")
        for title, command, typed, settings in (
            ("/search", "search", {"query": QUESTION}, {}),
            ("/ask, no model", "ask", {"question": QUESTION}, {}),
            ("/ask, a model's search for 100 hits", "ask", {"question": QUESTION}, with_model),
            catch_up_on(1000),
            catch_up_on(20_000),
        ):
            sessions = discord.gateway.identified
            async with discord.bot_process(
                variables | settings, cwd=folder, stdout=asyncio.subprocess.DEVNULL
            ):
                await until(lambda sessions=sessions: discord.gateway.identified > sessions, 60)
                await asyncio.sleep(5)  # discord.py waits two seconds for further servers
                costs = [await run(discord, member, home, command, typed) for _ in range(2)]
            print(f"| {title} | {' | '.join(costs)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("export", type=Path, help="a folder of DiscordChatExporter JSON")
    parser.add_argument("--latency", type=float, default=0.1, help="seconds for each request")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="backscroll-gate-") as folder:
        asyncio.run(measure(Path(folder), options))


if __name__ == "__main__":
    main()
