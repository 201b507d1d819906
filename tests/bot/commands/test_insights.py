"""Marked answers, votes and `/admin insights`."""

import discord

from bot.assistant.feedback import VOTING_FOR, Feedback
from tests.bot.commands.ask_world import MARK, citing, everything, posts
from tests.bot.commands.test_helpdesk import ASKED, FIX, NO_MODEL, TITLE, desk

MENU = "Mark as answer"


async def said(member, channel, command, **options):
    return "\n".join(
        each.content for each in everything(await member.slash(channel, command, **options))
    )


async def test_a_marked_answer_leads_until_the_mark_is_removed(run_bot):
    async with desk(run_bot, on=False) as w:
        short = await w.spy.send(w.first, "Or hold BOOT")
        await w.ada.send(w.first, "Thanks, both of you")

        async def marked():
            await w.sim.library.sync()
            w.model.script(citing("checksum error E042"))
            await w.ana.slash(w.general, "ask", question="How do I fix checksum error E042?")
            lines = w.model.requests[-1].text.splitlines()
            return [line.partition("): ")[2] for line in lines if "(marked as the answer)" in line]

        refused = await w.ana.context_menu(w.first, MENU, short)
        assert "Only whoever opened" in refused.response.content
        assert await marked() == []

        await w.ada.context_menu(w.first, MENU, w.fix)  # Ada opened the post
        assert await marked() == [FIX]
        role = w.guild.create_role("mods", permissions=discord.Permissions(manage_messages=True))
        mod = w.guild.add_member(w.sim.create_user("Mo"), roles=[role])
        done = (await mod.context_menu(w.first, MENU, short)).response
        await w.spy.edit(short, "Or hold BOOT down")
        assert await marked() == ["Or hold BOOT down"]

        w.sim.backend.advance_clock(60)
        await w.open_post()
        preview = await w.command("preview", forum=w.forum, posts=1)
        quoted = [line for line in preview.splitlines() if line.startswith("> ")]
        assert quoted[0].endswith("(marked as the answer): Or hold BOOT down")

        await mod.click(done.message, label="Remove the mark")
        assert await marked() == []


async def test_insights_count_what_an_admin_can_read_and_keep_no_question(run_bot):
    async with desk(run_bot, **NO_MODEL) as w:
        private = await w.ana.slash(w.general, "ask", question="When is the release date?")
        await w.ana.slash(w.general, "ask", question="xqzvbn kjhwer")
        await w.sam.slash(w.staff, "ask", question="When is the release date?", public=True)
        repeats = [await w.open_post(), await w.open_post(by=w.sam)]
        await w.wait()
        [reply] = posts(repeats[0], w.ana)
        for member, label in [(w.ana, "Helped"), (w.ana, "Didn't help"), (w.sam, "Didn't help")]:
            await member.click(reply, label=label)
        await w.ana.click(private.response.message, label="Helped")

        hidden = w.guild.create_forum_channel(f"{MARK}-forum")
        w.sim.backend.deny(hidden.id, w.ada.id, view_channel=True)
        secret = w.sim.create_thread(hidden, f"{MARK} {TITLE}", w.spy)
        await w.spy.send(secret, ASKED)

        shown = await said(w.ada, w.general, "admin insights")
        for line in (
            "Questions asked: 2 (2 in private)",
            "Answered: 1",
            "no answer: 1",
            "Help desk replies: 2",
            "Votes: 1 helped, 2 didn't help",
            reply.jump_url,
            "still unanswered: 6 of 7",
            "asked again 2 times",
            f"/{repeats[1].id}/{repeats[1].id}",
        ):
            assert line in shown
        for word in (MARK, str(secret.id), "xqzvbn", "release", "Ana", "Sam"):
            assert word not in shown
        assert "Questions asked: 0" in await said(w.ada, w.general, "admin insights", period="2020")

        feedback, database = Feedback(w.sim.library), w.sim.library.database
        assert "1 vote on public answers" in await said(w.ana, w.general, "privacy")
        choices = await w.ana.slash(w.general, "privacy")
        [choices] = [each for each in everything(choices) if each.content]
        await w.ana.click(choices.message, label="Erase me and stop storing me")
        await w.ana.click(w.general.history(viewer=w.ana)[-1], label="Erase me")
        voters = "SELECT member_id FROM votes ORDER BY 1"
        assert await database.rows(voters) == [(0,), (w.sam.id,)]

        w.sim.backend.advance_clock(VOTING_FOR.total_seconds())
        await feedback.prune()
        assert await database.rows(voters) == [(None,), (None,)]
        [reply] = posts(repeats[1], w.sam)
        late = await w.sam.click(reply, label="Helped")
        assert "Votes are taken for" in late.followups[0].content
