"""`backscroll run` as a real process, on its embedded Postgres."""

import asyncio
import json
import os
import signal
import sys
import tempfile
from asyncio.subprocess import PIPE
from contextlib import suppress
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import aiohttp
import discord
import psycopg
import pytest

from bot.runtime.serving import session_pause
from bot.storage.postgres.keeper import SERVER_LOCK, is_held
from tests.fakes.discord_loopback import TOKEN, LoopbackDiscord, until
from tests.fakes.discord_world import PATIENCE
from tests.fakes.gemini import FakeGemini
from tests.searchlib.fleet.processes import free_port


@pytest.fixture
def data_dir(monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # Short enough to hold the socket.
        monkeypatch.chdir(folder)
        monkeypatch.setenv("BACKSCROLL_DATA_DIR", folder)
        monkeypatch.setenv("EMBEDDINGS_ENABLED", "false")
        yield Path(folder)


async def backscroll(*arguments):
    process = await asyncio.create_subprocess_exec(sys.executable, "-m", "bot", *arguments)
    assert await process.wait() == 0


def stored(data_dir):
    address = {"host": str(data_dir / "postgres/data"), "user": "backscroll", "dbname": "postgres"}
    with suppress(psycopg.Error), psycopg.connect(**address) as connection:
        return [text for (text,) in connection.execute("SELECT text FROM messages ORDER BY id")]


async def output(process):
    """Wait for the exit, and return what was printed."""
    printed = await asyncio.wait_for(process.communicate(), PATIENCE)
    return [(text or b"").decode() for text in printed]


async def test_the_bot_outlives_postgres_and_a_restore_and_finishes_its_work(data_dir):
    async with LoopbackDiscord() as server, FakeGemini() as model:
        guild = server.create_guild()
        general = guild.create_text_channel("general")
        ana = guild.add_member(server.create_user("ana"))
        said = []

        async def say(text):
            said.append(text)
            await ana.send(general, text)
            await until(lambda: stored(data_dir) == said)

        settings = {name.upper(): str(value) for name, value in model.settings.items()}
        settings |= {"LOG_LEVEL": "debug", "METRICS_PORT": str(port := free_port())}
        async with server.bot_process(settings, stdout=PIPE, stderr=PIPE) as bot:
            await say("the walrus came first")
            await backscroll("backup", "saved")
            async with aiohttp.request("GET", f"http://127.0.0.1:{port}/metrics") as response:
                assert "backscroll_postgres_up 1.0" in await response.text()

            async with server.bot_process(settings, stderr=PIPE) as second:
                assert "already running" in (await output(second))[1]

            pid = (data_dir / "postgres/data/postmaster.pid").read_text().split()[0]
            os.kill(int(pid), signal.SIGKILL)
            await say("the walrus spoke while Postgres was down")

            await backscroll("restore", "saved", "--force")
            await until(lambda: server.gateway.identified == 2)
            await say("the walrus spoke after the restore")

            async def answer_after_sigterm(_request):
                bot.terminate()
                await asyncio.sleep(0.2)
                return "I found nothing on that."

            model.script(answer_after_sigterm)
            asked = await ana.slash(general, "ask", question="where is the walrus?")
            out, err = await output(bot)

    assert bot.returncode == 0
    assert "I found nothing on that." in asked.response.content, err
    assert not is_held(data_dir / "postgres" / SERVER_LOCK)
    events = [json.loads(line)["event"] for line in err.splitlines()]
    assert {"Registered the commands", "Connected to Discord", "Stopped"} <= set(events)
    assert not any(secret in out + err for secret in ("walrus", TOKEN, settings["GEMINI_API_KEY"]))
    invite = parse_qs(urlsplit(out.splitlines()[1]).query)
    assert {name for name, on in discord.Permissions(int(invite["permissions"][0])) if on} == {
        "read_messages",
        "read_message_history",
        "send_messages",
        "send_messages_in_threads",
        "connect",
    }
    assert out.count("billed project") == 1


async def test_a_wrong_token_gets_one_line(environment):
    wrong = {"DISCORD_TOKEN": "a.wrong.token", "EMBEDDINGS_ENABLED": "false", "LOG_LEVEL": "error"}
    async with LoopbackDiscord() as server, server.bot_process(wrong, stderr=PIPE) as bot:
        [line] = (await output(bot))[1].splitlines()
    assert bot.returncode == 1
    assert line.startswith("Discord refused DISCORD_TOKEN. Choose Reset Token")


def test_a_crash_loop_never_uses_up_the_days_sessions():
    remaining, seconds_left = 1000, 86_400.0
    assert session_pause(remaining, seconds_left) == 0
    while (seconds_left := seconds_left - 1 - session_pause(remaining, seconds_left)) > 0:
        remaining -= 1
    assert 0 < remaining < 100
