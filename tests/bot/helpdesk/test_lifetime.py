"""What a backup, an opt-out and an exclusion do to the help desk's data."""

from bot.ops.backup import restore_backup, write_backup
from tests.bot.commands.ask_world import posts
from tests.bot.commands.test_helpdesk import FIX, NO_MODEL, desk
from tests.bot.commands.test_insights import MENU, said
from tests.bot.ops.backup.test_restore import contents, quiet

TABLES = dict.fromkeys(("helpdesk_forums", "helpdesk_posts", "answers", "votes", "messages"), "*")


async def use(w):
    """Mark the fix, and have a repeat get a reply that two members vote on."""
    await w.ada.context_menu(w.first, MENU, w.fix)
    repeat = await w.open_post()
    await w.wait()
    [reply] = posts(repeat, w.ana)
    for member in (w.ana, w.spy):
        await member.click(reply, label="Helped")
    return repeat


async def test_a_restore_brings_all_back_but_an_erased_vote_and_repeats_no_reply(run_bot, tmp_path):
    async with desk(run_bot, **NO_MODEL) as w:
        library, backup = w.sim.library, tmp_path / "backup"

        async def restore():
            await restore_backup(library.database, library.clock, backup, quiet, overwrite=True)
            await library.sync()

        await use(w)
        before = await contents(library.database, TABLES)
        write_backup(library.database.url, backup, quiet)
        await library.database.execute(
            "TRUNCATE helpdesk_forums, helpdesk_posts, answers, votes; "
            "UPDATE messages SET answer = false"
        )
        await restore()
        assert await contents(library.database, TABLES) == before
        assert all(before.values())

        waiting = await w.open_post()
        write_backup(library.database.url, backup, quiet)
        await w.wait()
        [reply] = posts(waiting, w.ana)
        assert f"(marked as the answer): {FIX}" in reply.content
        await w.ana.click(reply, label="Delete")
        await library.rules.opt_out(w.guild.id, w.spy.id)
        await restore()
        await w.wait(180)  # Discord has forgotten the nonce.
        assert posts(waiting, w.ana) == []
        assert await library.database.rows("SELECT member_id FROM votes") == [(w.ana.id,)]


async def test_an_exclusion_erases_marks_and_quotations_and_leaves_the_counts(run_bot):
    async with desk(run_bot, **NO_MODEL) as w:
        rows, rules = w.sim.library.database.rows, w.sim.library.rules
        repeat, waiting = await use(w), await w.open_post()
        for channel in (w.forum, w.general):
            await rules.exclude(channel.id)
        later = await w.open_post()
        await w.wait()
        await w.sweep()

        [reply] = posts(repeat, w.sam)
        assert FIX not in reply.content
        assert "E042" not in reply.content
        assert posts(waiting, w.ana) == posts(later, w.ana) == []
        assert await rows("SELECT FROM messages WHERE answer UNION ALL SELECT FROM turns") == []
        assert await rows("SELECT FROM helpdesk_posts WHERE id = %s", [later.id]) == []
        assert "I cannot use it" in await w.command("status")

        await w.ana.slash(w.general, "ask", question="When is the release date?")
        insights = await said(w.ada, w.general, "admin insights")
        for line in ("Questions asked: 1", "Help desk replies: 1", "Votes: 2 helped"):
            assert line in insights
        assert "E042" not in insights
