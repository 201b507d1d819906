"""Anyone can add a public bot to a server. Only some of those are served."""

import asyncio

import pytest
from simcord.http import router
from simcord.http.routes.application import application_info
from structlog.testing import capture_logs

from bot.access import served
from bot.access.served import NOT_SERVED, UNDECIDED
from tests.fakes.discord_loopback import LoopbackDiscord, until
from tests.fakes.discord_world import PATIENCE

OWNER, INVITED, SERVER = 10**17 + 1, 10**17 + 2, 10**17 + 3


def user(user_id):
    return {"id": str(user_id), "username": "someone", "discriminator": "0", "avatar": None}


@pytest.fixture(autouse=True)
def application(monkeypatch):
    """simcord's application is owned by the bot itself, which is in every server."""
    fields = {"owner": user(OWNER)}
    route = (["oauth2", "applications", "@me"], lambda ctx: {**application_info(ctx), **fields})
    monkeypatch.setitem(router._ROUTES, "GET", [route, *router._ROUTES["GET"]])
    return fields


async def join(sim, **options):
    guild = sim.create_guild("Strangers", **options)
    channel, member = guild.create_text_channel("general"), guild.add_member(sim.create_user("ana"))
    await sim.settle()
    await member.send(channel, "the kettle is broken")
    return guild, channel, member


async def stored(sim):
    return [text for (text,) in await sim.library.database.rows("SELECT text FROM messages")]


def make_user(sim, user_id):
    made = sim.backend.make_user("operator")
    made.id = user_id
    sim.backend.users[user_id] = made


async def test_a_strangers_server_is_neither_read_nor_stored_and_its_members_are_told(sim):
    with capture_logs() as logs:
        guild, channel, member = await join(sim)
    [warning] = [line for line in logs if line["log_level"] == "warning"]
    assert f"add {guild.id} to ALLOWED_SERVERS" in warning["remedy"]

    for command, options in (("ask", {"question": "What broke?"}), ("privacy", {})):
        result = await member.slash(channel, command, **options)
        assert (result.response.content, result.ephemeral) == (NOT_SERVED, True)
    for _ in range(2):
        await member.send(channel, f"<@{sim.backend.bot_user.id}> what broke?")
    posts = sim.backend.messages[channel.id].values()
    assert [
        m.content for m in posts if m.author_id == sim.backend.bot_user.id and not m.is_ephemeral
    ] == [NOT_SERVED]

    await sim.restart()
    assert not sim.bot.guilds
    for table in ("servers", "channels", "messages", "stale_messages", "opt_outs"):
        assert await sim.library.database.rows(f"SELECT FROM {table}") == []
    read = [each.path for each in sim.backend.http_requests if each.method == "GET"]
    assert read
    assert not [path for path in read if path.startswith("/channels/")]


async def test_a_server_is_read_once_the_owner_joins_and_stays_served_when_they_leave(sim):
    guild, channel, member = await join(sim)
    make_user(sim, OWNER)
    sim.backend.add_member(guild.id, OWNER, announce=True)
    await sim.settle()
    assert await stored(sim) == ["the kettle is broken"]
    result = await member.slash(channel, "search", query="kettle")
    assert "broken" in result.response.content

    async with sim.offline():
        sim.backend.remove_member(guild.id, OWNER)
        sim.inject_error("GET", "/guilds/*/members/*", status=403, times=None)
    await member.send(channel, "it is mended")
    assert len(await stored(sim)) == 2


@pytest.mark.parametrize("bot_settings", [{"allowed_servers": str(SERVER)}])
async def test_a_listed_server_is_served(sim):
    await join(sim, id=SERVER)
    await join(sim)
    assert [guild.id for guild in sim.bot.guilds] == [SERVER]
    assert len(await stored(sim)) == 1


async def test_a_private_bot_serves_any_server_until_it_is_made_public(sim, application):
    application["bot_public"] = False
    await sim.restart()
    first, _, _ = await join(sim)
    application["bot_public"] = True
    await join(sim)
    assert [guild.id for guild in sim.bot.guilds] == [first.id]
    assert len(await stored(sim)) == 1


@pytest.mark.parametrize(("user_id", "messages"), [(OWNER, 1), (INVITED, 0)])
async def test_a_team_counts_without_those_merely_invited(sim, application, user_id, messages):
    members = [
        {"user": user(each), "membership_state": state, "team_id": "5", "role": "developer"}
        for each, state in ((OWNER, 2), (INVITED, 1))
    ]
    team = {"id": "5", "name": "Club", "icon": None, "owner_user_id": OWNER, "members": members}
    application.update(team=team, owner=user(5))
    guild, _, _ = await join(sim)
    make_user(sim, user_id)
    async with sim.offline():
        sim.backend.add_member(guild.id, user_id)
    assert len(await stored(sim)) == messages


async def test_a_failed_check_lets_nothing_in_and_is_repeated(sim, application, monkeypatch):
    application["bot_public"] = False
    sim.inject_error("GET", "/oauth2/applications/@me", status=403, times=1)
    _, channel, member = await join(sim)
    assert (await member.slash(channel, "help")).response.content == UNDECIDED
    assert await stored(sim) == []

    monkeypatch.setattr(served, "RETRY_SECONDS", 0.01)
    worker = asyncio.create_task(sim.bot.served.run())
    await sim.bot.wait_for("guild_join", timeout=PATIENCE)
    await sim.settle()
    worker.cancel()
    assert await stored(sim) == ["the kettle is broken"]


async def test_the_bot_as_a_process_reads_only_the_server_that_its_owner_is_in(library, tmp_path):
    async with LoopbackDiscord() as discord:
        make_user(discord, OWNER)
        for name in ("strange", "own"):
            guild = discord.create_guild(name)
            discord.post_many(guild.create_text_channel(name), discord.create_user("ana"), 1)
        discord.backend.add_member(guild.id, OWNER)
        settings = {
            "DATABASE_URL": library.database.url,
            "BACKSCROLL_DATA_DIR": str(tmp_path / "bot"),
            "EMBEDDINGS_ENABLED": "false",
        }
        async with discord.bot_process(settings):
            texts = await until(lambda: library.database.rows("SELECT text FROM messages"))
    assert texts == [("own 0",)]
    assert await library.database.rows("SELECT name FROM servers") == [("own",)]
    assert any(f"/members/{OWNER}" in each.path for each in discord.backend.http_requests)
