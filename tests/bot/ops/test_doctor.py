import asyncio
import shutil
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import discord
import pytest
import yarl

from bot.config.settings import Settings
from bot.ops.doctor import MB, check_disk, check_embeddings, examine
from searchlib import Server, open_library
from searchlib.embeddings.local import MINILM_MODEL, LocalEmbedder
from tests.conftest import CACHE_DIR
from tests.fakes.chat import Calls, Error
from tests.fakes.discord_loopback import TOKEN, LoopbackDiscord
from tests.fakes.gemini import FakeGemini
from tests.tools.history import message, store


@pytest.fixture
async def server(environment, monkeypatch):
    async with LoopbackDiscord() as server:
        gateway = yarl.URL(server.gateway.url)
        monkeypatch.setattr(discord.http.Route, "BASE", f"{server.url}/api/v10")
        monkeypatch.setattr(discord.gateway.DiscordWebSocket, "DEFAULT_GATEWAY", gateway)
        monkeypatch.setenv("DISCORD_TOKEN", TOKEN)
        yield server


@pytest.fixture
async def model(monkeypatch):
    async with FakeGemini() as model:
        for name, value in {**model.settings, "chat_fallback_model": "none"}.items():
            monkeypatch.setenv(name.upper(), str(value))
        yield model


async def report():
    return "\n".join([f"{f.verdict} {f.subject}: {f.text}" async for f in examine()])


async def test_a_sound_installation_passes_and_names_what_the_bot_cannot_read(server, model):
    guild = server.create_guild("Club")
    guild.create_text_channel("general")
    staff, news = guild.create_text_channel("staff"), guild.create_text_channel("news")
    server.backend.deny(staff.id, guild.id, view_channel=True)
    server.backend.deny(news.id, guild.id, read_message_history=True)
    bike = Calls(("search_messages", {"phrasings": ["bike"]}))
    model.script(bike, lambda request: f"In the rack [{request.handle('covered rack')}].")
    text = await report()
    assert "FAIL" not in text
    assert "ok Relevance" in text
    for words in ("pg_trgm", "ok Index", "384 dimensions", "cited the right", "intents are on"):
        assert words in text
    assert f"reads 1 of 3 channels. Not read: {staff.id}, #news. To include one, give" in text


async def test_every_failure_is_reported_with_its_remedy(server, model, monkeypatch):
    Path(".env").write_text("EMBEDDINGS_PROVIDER=openai\n")
    Path(".env").chmod(0o644)
    Path("index").write_text("in the way")
    monkeypatch.setenv("DISCORD_TOKEN", "a.wrong.token")
    model.always(Error(403))
    lines = (await report()).splitlines()
    for start, remedy in [
        ("note Permissions", "chmod go= '.env'"),
        ("FAIL Index", "index"),
        ("FAIL Embeddings", "Set OPENAI_API_KEY"),
        ("FAIL Chat model", "billing"),
        ("FAIL Discord", "Reset Token"),
    ]:
        assert any(line.startswith(start) and remedy in line for line in lines), lines


async def test_discord_is_checked_even_when_the_database_is_away(server, monkeypatch, tmp_path):
    monkeypatch.setenv("DATABASE_URL", f"postgres:///chat?host={tmp_path}")
    text = await report()
    assert "FAIL Database" in text
    assert "FAIL Discord: The bot is in no server. Add it with https://discord.com/" in text


async def test_intents_that_are_off_are_named(server, monkeypatch):
    monkeypatch.setenv("EMBEDDINGS_ENABLED", "false")

    def refuse(_data, _frames):
        [socket] = server.gateway._sockets
        closing.append(asyncio.create_task(socket.close(code=4014)))

    closing = []
    monkeypatch.setattr(server.gateway, "_identify", refuse)
    assert "FAIL Discord: The bot's privileged intents are off. Turn on" in await report()


@pytest.mark.parametrize(("free", "verdict"), [(50, "FAIL"), (900, "note"), (9000, "ok")])
def test_a_filling_disk_is_noticed(monkeypatch, tmp_path, free, verdict):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(free * MB))
    assert check_disk(tmp_path / "not yet made").verdict == verdict


def test_a_failure_gives_a_non_zero_status(backscroll, monkeypatch):
    monkeypatch.setenv("TIMEZONE", "Atlantis")
    status, out, _ = backscroll("doctor")
    assert status == 1
    assert out.startswith("FAIL  Settings     TIMEZONE is not valid")


def test_a_reader_that_hangs_up_leaves_no_errors_behind(environment):
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-m", "bot", "doctor"], stdout=pipe, stderr=pipe) as run:
        assert any(b"Database" in line for line in run.stdout)
        run.stdout.close()
        assert run.stderr.read() == b""


async def test_a_server_that_a_public_bot_will_not_serve_is_named(server, library, monkeypatch):
    monkeypatch.setenv("EMBEDDINGS_ENABLED", "false")
    monkeypatch.setattr("bot.access.served.operator_ids", lambda _: {1})
    stored, listed, strange = (server.create_guild(name) for name in ("Old", "Listed", "Strange"))
    await library.writer.put_servers([Server(stored.id, "Old")])
    monkeypatch.setenv("ALLOWED_SERVERS", str(listed.id))
    [line] = [each for each in (await report()).splitlines() if "not served" in each]
    assert line.startswith("note Server: Strange is not served")
    assert f"add {strange.id} to ALLOWED_SERVERS" in line


async def test_no_store_is_left_where_there_was_none(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BACKSCROLL_DATA_DIR", "data")
    monkeypatch.setenv("EMBEDDINGS_ENABLED", "false")
    text = await report()
    assert f"note Database: Nothing is stored in {tmp_path / 'data'} yet" in text
    assert "ok Database: Postgres" in text
    assert not Path("data").exists()


async def test_a_history_that_is_not_english_is_noticed(hybrid_library):
    async def notes():
        return [f.text async for f in check_embeddings(Settings(), hybrid_library)][1:]

    await store(hybrid_library, message(1, "What is the plan for the weekend, and who is coming?"))
    assert await notes() == []
    await store(
        hybrid_library, message(2, "회의는 금요일에 합니다"), message(3, "ประชุมวันศุกร์นี้นะครับ")
    )
    [note] = await notes()
    assert "in Korean and Thai" in note
    assert "EMBEDDINGS_MODEL=" in note


async def test_a_store_of_the_earlier_model_is_told_how_to_change(database_url, tmp_path):
    earlier = LocalEmbedder(CACHE_DIR / "models", MINILM_MODEL)
    async with open_library(database_url, tmp_path, earlier) as library:
        _, note = [f.text async for f in check_embeddings(Settings(), library)]
        assert "EMBEDDINGS_MODEL=intfloat/e5-small-v2" in note
        chosen = Settings(embeddings_model=MINILM_MODEL)
        assert len([f async for f in check_embeddings(chosen, library)]) == 1
