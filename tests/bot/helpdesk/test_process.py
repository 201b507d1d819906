"""The help desk of the bot as a real process, against a Discord on loopback."""

from discord import PermissionOverwrite, Permissions

from bot.posting.render import RETRACTED
from tests.bot.commands.ask_world import MARK, citing, posts
from tests.bot.commands.test_helpdesk import ASKED, FIX, OTHERS, TITLE
from tests.bot.documents.files import add
from tests.fakes.discord_history import in_store, on_server
from tests.fakes.discord_loopback import LoopbackDiscord, until
from tests.fakes.gemini import FakeGemini

SETTINGS = {"embeddings_enabled": "false", "helpdesk_wait_seconds": 1}
IN_CHANNEL, IN_DOCUMENT = "Display flickers under direct sunlight", "Battery drains during sleep"


async def test_only_a_repeat_gets_a_reply_which_shows_nothing_hidden(
    environment, library, tmp_path
):
    async with LoopbackDiscord() as discord, FakeGemini() as model:
        backend, guild = discord.backend, discord.create_guild()
        staff = guild.create_role("staff", permissions=Permissions(manage_guild=True))
        backend.add_member_role(guild.id, backend.bot_user.id, staff.id)
        ana = guild.add_member(discord.create_user("Ana"))
        sam = guild.add_member(discord.create_user("Sam"), roles=[staff])
        forum = guild.create_forum_channel("help")
        sees = {guild.default_role: False, staff: True}
        hidden = guild.create_text_channel(
            "staff",
            overwrites={role: PermissionOverwrite(view_channel=on) for role, on in sees.items()},
        )

        def open_post(title, text):
            thread = discord.create_thread(forum, title, ana)
            backend.create_message(thread.id, ana.id, text)
            return thread

        def shown(thread):
            return [each.content for each in posts(thread, ana)]

        async def stored():
            return await in_store(library.database) == on_server(backend)

        async def settled():
            sql = "SELECT count(*) FROM helpdesk_posts WHERE due_at IS NULL"
            return await library.database.rows(sql) == [(4,)]

        first = open_post(TITLE, ASKED)
        fix = await sam.send(first, FIX)
        for title, text in OTHERS.items():
            open_post(title, text)
        for problem in (TITLE, IN_CHANNEL):
            await sam.send(hidden, f"{problem}: the fix is the {MARK} jumper")
        model.always(citing("Lower the baud", "Use a slower baud rate"))

        settings = {name.upper(): str(value) for name, value in (model.settings | SETTINGS).items()}
        async with discord.bot_process(settings):
            await until(stored)
            faq = "".join(f"# {each}\nFit the {MARK} jumper\n" for each in (TITLE, IN_DOCUMENT))
            await add(library, tmp_path / "docs", hidden.id, {"faq.md": faq})
            on = await sam.slash(hidden, "helpdesk on", forum=forum)
            await until(lambda: on.response and "is on in" in on.response.content)

            repeat = open_post(TITLE, ASKED)
            others = ("Who prints our stickers?", IN_CHANNEL, IN_DOCUMENT)
            silent = [open_post(each, each) for each in others]
            await ana.send_dm("Can you help me?")
            await until(settled)
            await until(lambda: FIX in "".join(shown(repeat)))
            [reply] = shown(repeat)
            assert reply.startswith("Use a slower baud rate")
            assert [shown(each) for each in silent] == [[], [], []]
            assert len(model.requests) == 1
            assert MARK not in reply + model.sent

            await sam.delete(fix)
            await until(lambda: shown(repeat)[0].endswith(RETRACTED))
            [reply] = shown(repeat)
            assert "baud" not in reply
            [pointer] = await until(lambda: posts(ana.user.dm_channel, ana))
            assert "`/ask` in the server" in pointer.content
