"""The help desk, through the real bot."""

import asyncio
from contextlib import asynccontextmanager
from datetime import timedelta

import discord
import pytest

from bot.helpdesk.store import TOO_LATE
from bot.posting.render import RETRACTED
from tests.bot.commands.ask_world import MARK, citing, everything, labels, posts, world

WAIT = 30
TITLE = "Flashing fails with checksum error E042"
ASKED = "The flasher stops at 90% with checksum error E042 on my blue board"
FIX = "Lower the baud rate to 115200 and it goes through"
OTHERS = {
    "Antenna for a balcony": "Which antenna suits a small balcony facing north?",
    "Solar panel size": "How many watts does a panel need through the winter?",
    "Waterproof case": "Looking for a case that survives heavy rain",
    "Bluetooth pairing": "My phone never shows the pairing dialog",
}
NO_MODEL = {"chat_provider": "none"}


@asynccontextmanager
async def desk(run_bot, on=True, **settings):
    """A forum whose first post was solved. Ada is an admin."""
    async with world(run_bot, **settings) as w:
        admins = w.guild.create_role("admins", permissions=discord.Permissions(manage_guild=True))
        w.ada = w.guild.add_member(w.sim.create_user("Ada"), roles=[admins])
        w.forum = w.guild.create_forum_channel("help")

        async def open_post(title=TITLE, text=ASKED, by=w.ana):
            thread = w.sim.create_thread(w.forum, title, by)
            w.sim.backend.create_message(thread.id, by.id, text)
            await w.sim.settle()
            return thread

        async def wait(seconds=WAIT):
            w.sim.backend.advance_clock(seconds)
            await w.sim.bot.responder.tick()
            await w.sim.settle()

        async def command(name, by=w.ada, **options):
            result = await by.slash(w.general, f"helpdesk {name}", **options)
            assert all(each.ephemeral for each in everything(result))
            return "\n".join(each.content for each in everything(result))

        w.open_post, w.wait, w.command = open_post, wait, command
        w.first = await open_post(by=w.ada)
        w.fix = await w.sam.send(w.first, FIX)
        for title, text in OTHERS.items():
            await open_post(title, text, w.sam)
        w.sim.backend.advance_clock(3600)
        if on:
            assert "is on in" in await command("on", forum=w.forum)
        yield w


async def test_a_repeat_gets_one_reply_after_the_wait_and_a_new_question_none(run_bot):
    async with desk(run_bot, **NO_MODEL) as w:
        repeat, new = await w.open_post(), await w.open_post("Stickers", "Who prints our stickers?")
        await w.wait(WAIT - 10)
        await w.ana.send(repeat, "I tried two cables already")
        await w.wait(WAIT - 10)
        assert posts(repeat, w.ana) == []

        await w.sim.restart()
        w.sim.backend.advance_clock(10)
        await asyncio.gather(w.sim.bot.responder.tick(), w.sim.bot.responder.tick())
        await w.ana.send(repeat, "Any other idea?")
        await w.wait(WAIT * 30)
        [reply] = posts(repeat, w.ana)
        assert FIX in reply.content
        assert w.fix.jump_url in reply.content
        assert "automatic reply" in reply.content
        assert "Delete" in labels(reply)
        assert posts(new, w.ana) == []
        assert "replied to 1 of 2 new posts" in await w.command("status")

        await w.sam.delete(w.fix)
        await w.sweep()
        [reply] = posts(repeat, w.ana)
        assert FIX not in reply.content
        assert reply.content.endswith(RETRACTED)

        w.sim.backend.delete_message(repeat.id, repeat.id)
        await w.sim.settle()
        await w.sweep()
        assert posts(repeat, w.ana) == []


async def test_when_it_stays_silent(run_bot):
    async with desk(run_bot, on=False, helpdesk_replies_per_hour=1, **NO_MODEL) as w:
        silent = {"off by default": await w.open_post()}
        await w.wait()
        await w.command("on", forum=w.forum)

        silent["answered"] = await w.open_post()
        await w.sam.send(silent["answered"], "Same as last time, see the pins")
        robot = w.guild.add_member(w.sim.create_user("Robot", bot=True))
        silent["by a bot"] = await w.open_post(by=robot)
        await w.wait()

        async with w.sim.offline():
            silent["backfilled"] = w.sim.create_thread(w.forum, TITLE, w.ana)
            w.sim.backend.create_message(silent["backfilled"].id, w.ana.id, ASKED)
        await w.wait()

        silent["too late"] = await w.open_post()
        await w.wait(TOO_LATE.total_seconds())

        silent["switched off meanwhile"] = await w.open_post()
        await w.command("off", forum=w.forum)
        await w.wait(TOO_LATE.total_seconds())
        await w.command("on", forum=w.forum)

        answered = await w.open_post()
        w.sim.backend.create_message(answered.id, robot.id, "Welcome! Please read the rules.")
        await w.wait(1)
        silent["over the cap"] = await w.open_post()
        await w.wait()
        assert [why for why, post in silent.items() if _own(w, post)] == []
        assert len(_own(w, answered)) == 1


def _own(w, thread):
    return [each for each in posts(thread, w.ana) if each.author.id == w.sim.backend.bot_user.id]


async def test_a_model_adds_a_cited_answer_and_is_shown_nothing_hidden(run_bot):
    async with desk(run_bot) as w:
        await w.spy.send(w.staff, f"{TITLE}: {ASKED}. The true fix is the {MARK} jumper")
        w.model.script(citing("Lower the baud", "Use a slower baud rate"))
        repeat = await w.open_post(by=w.sam)
        await w.wait()
        [reply] = posts(repeat, w.ana)
        assert reply.content.startswith("Use a slower baud rate")
        assert FIX in reply.content
        assert MARK not in reply.content + w.model.sent

        hidden_fix = f"Printing stickers in bulk: ask the {MARK} shop"
        await w.spy.send(w.staff, hidden_fix)
        new = await w.open_post("Printing stickers in bulk", "Printing stickers in bulk?", w.sam)
        await w.wait()
        assert posts(new, w.ana) == []
        assert len(w.model.requests) == 1


@pytest.mark.parametrize("meanwhile", ["someone answers", "the source is deleted"])
async def test_what_happens_while_the_model_writes_counts(run_bot, meanwhile):
    async with desk(run_bot) as w:
        repeat = await w.open_post()

        async def slowly(request):
            if meanwhile == "someone answers":
                w.sim.backend.create_message(repeat.id, w.sam.id, "Try another port")
            else:
                w.sim.backend.delete_message(w.first.id, w.fix.id)
            await w.sim.until_stored()
            return citing("Lower the baud", FIX)(request)

        w.model.script(slowly)
        await w.wait()
        assert posts(repeat, w.ana) == []


async def test_a_post_that_is_closed_solved_or_not_the_askers_own_gets_no_reply(run_bot):
    async with desk(run_bot, **NO_MODEL) as w:
        backend = w.sim.backend
        silent = {why: await w.open_post() for why in ("closed", "locked", "solved", "withdrawn")}
        backend.archive(silent["closed"].id)
        backend.lock(silent["locked"].id)
        tag = {"id": "7", "name": "Solved", "emoji_id": None, "emoji_name": None}
        backend.edit_channel(w.forum.id, {"available_tags": [tag]})
        backend.edit_channel(silent["solved"].id, {"applied_tags": [7]})
        await w.sam.send(silent["withdrawn"], ASKED)
        backend.delete_message(silent["withdrawn"].id, silent["withdrawn"].id)
        await w.sim.library.rules.opt_out(w.guild.id, w.spy.id)
        silent["opted out"] = await w.open_post(by=w.spy)
        await w.sam.send(silent["opted out"], ASKED)

        pointed = await w.open_post(text=f"<@{backend.bot_user.id}> {ASKED}")
        await w.wait()
        assert [why for why, post in silent.items() if _own(w, post)] == []
        pointer, reply = _own(w, pointed)
        assert "`/ask`" in pointer.content
        assert FIX in reply.content
        insights = await w.ada.slash(w.general, "admin insights")
        assert "still unanswered: 7 of 9" in everything(insights)[0].content


async def test_a_file_alone_leaves_the_title_to_decide(run_bot):
    async with desk(run_bot, **NO_MODEL) as w:
        opened = {}
        for title in ("Smoke from the regulator", "Stickers have arrived", TITLE):
            opened[title] = w.sim.create_thread(w.forum, title, w.ana)
            await w.ana.send(opened[title], attachments=[("image.png", b"a picture")])
            await w.wait()
            await w.sam.send(opened[title], "Unplug it at once and replace the part")
        assert [title for title, post in opened.items() if _own(w, post)] == [TITLE]


async def test_the_model_is_asked_once_a_post_and_within_the_cap(run_bot):
    async with desk(run_bot, helpdesk_replies_per_hour=2) as w:
        repeat = await w.open_post()

        def then_discord_fails(request):
            w.sim.inject_error("GET", f"/channels/{repeat.id}", status=503, times=None)
            return citing("Lower the baud")(request)

        w.model.always(then_discord_fails)
        for _ in range(TOO_LATE // timedelta(seconds=WAIT * 2)):
            await w.wait(WAIT * 2)
        tries = [each for each in w.sim.http_requests if each.path == f"/channels/{repeat.id}"]
        assert (len(w.model.requests), posts(repeat, w.ana)) == (1, [])
        assert 2 < len(tries) < 8

        w.model.always(citing("Lower the baud"))
        replied = []
        for _ in range(3):  # Deleting a post gives nothing back.
            post = await w.open_post()
            await w.wait()
            replied.append(len(posts(post, w.ana)))
            w.sim.backend.delete_channel(post.id)
        assert (replied, len(w.model.requests)) == ([1, 1, 0], 2)


async def test_a_reply_that_cannot_be_finished_leaves_nothing(run_bot):
    async with desk(run_bot, **NO_MODEL) as w:
        repeat = await w.open_post()
        w.sim.inject_error("PATCH", f"/channels/{repeat.id}/messages/*", status=503)
        await w.wait()
        await w.wait(WAIT * 4)
        assert posts(repeat, w.ana) == []


async def test_what_the_asker_covers_or_takes_back_is_not_shown(run_bot):
    async with desk(run_bot) as w:
        repeat = await w.open_post(f"{TITLE} ||", f"{ASKED} ||hunter2||")
        pasted = await w.ana.send(repeat, f"My key is {MARK}")
        w.model.script(citing("Lower the baud", f"Run:\n```\nflash {MARK}\n```\nNot hunter2"))
        await w.wait()
        [reply] = posts(repeat, w.ana)
        assert f"```\nflash {MARK}\n```" in reply.content
        assert "||hunter2||" in reply.content

        await w.ana.delete(pasted)
        await w.sweep()
        [reply] = posts(repeat, w.ana)
        w.model.always(citing("Lower the baud"))
        again = await w.spy.click(reply, label="Show me privately")
        assert FIX in reply.content
        assert "E042" in again.response.content
        assert MARK not in reply.content + again.response.content
        assert f"key is {MARK}" not in w.model.requests[-1].text

        w.sim.backend.edit_channel(repeat.id, {"name": "Never mind"})
        await w.sim.settle()
        again = await w.spy.click(reply, label="Show me privately")
        assert "this one is gone" in again.response.content


async def test_the_fix_is_still_offered_after_many_repeats(run_bot):
    async with desk(run_bot, **NO_MODEL) as w:
        for _ in range(6):
            repeat = await w.open_post()
            await w.wait()
            [reply] = posts(repeat, w.ana)
            assert FIX in reply.content


async def test_an_age_restricted_forum_is_previewed_only_in_such_a_place(run_bot):
    async with desk(run_bot, **NO_MODEL) as w:
        w.sim.backend.restrict_by_age(w.forum.id)
        await w.open_post()
        assert "is age-restricted" in await w.command("preview", forum=w.forum)
        inside = await w.ada.slash(w.first, "helpdesk preview", forum=w.forum)
        assert FIX in inside.response.content

        w.sim.backend.deny(w.forum.id, w.sim.backend.bot_user.id, send_messages_in_threads=True)
        await w.sim.settle()
        assert "Give me Send Messages in Posts" in await w.command("status")


async def test_the_preview_posts_nothing_and_is_for_admins_who_can_read_the_forum(run_bot):
    async with desk(run_bot, on=False) as w:
        repeat = await w.open_post()
        shown = await w.command("preview", forum=w.forum)
        assert shown.startswith("I would have replied to 1 of 6 posts.")
        assert FIX in shown
        assert posts(repeat, w.ana) == w.model.requests == []
        assert "off in every forum" in await w.command("status")

        await w.command("on", forum=w.forum)
        w.sim.backend.deny(w.forum.id, w.ada.id, read_message_history=True)
        await w.sim.settle()
        for name in ("preview", "on"):
            assert "Ask an admin who can" in await w.command(name, forum=w.forum)
        assert w.forum.mention not in await w.command("status")


async def test_a_mention_or_a_direct_message_gets_one_pointer(run_bot):
    async with world(run_bot) as w:
        bot = f"<@{w.sim.backend.bot_user.id}>"
        for member in (w.ana, w.ana, w.sam):
            await member.send(w.general, f"{bot} when is the release?")
        [pointer] = posts(w.general, w.ana)
        assert "`/ask`" in pointer.content
        w.sim.backend.advance_clock(600)
        await w.sam.send(w.general, "Thanks!", reply_to=pointer)
        await w.ana.send(w.general, f"{bot} please?")
        assert len(posts(w.general, w.ana)) == 1

        for _ in range(2):
            await w.ana.send_dm("my private words")
        [pointer] = [each for each in w.ana.user.dm_channel.history() if each.author.bot]
        assert "`/ask` in the server" in pointer.content
        stored = await w.sim.library.database.rows("SELECT text FROM messages")
        assert ("my private words",) not in stored
        assert w.model.requests == []
