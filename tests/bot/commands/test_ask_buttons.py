import pytest

from bot.access.mentions import MentionChannels
from bot.assistant.asking import EXPIRED
from bot.commands.ask import NOT_SHAREABLE
from bot.posting.delivery import AUDIENCE_NOTE
from tests.bot.commands.ask_world import MARK, NOT_SECRET, SEARCH, citing, everything, posts, world
from tests.fakes.chat import Calls
from tests.fakes.discord_markdown import citation

QUESTION = "When is the release date?"
ONLY_GENERAL = Calls(("search_messages", {"phrasings": ["Friday"], "channel": "general"}))


async def ask(w, member, *steps, question=QUESTION, public=False):
    w.model.script(*steps)
    return (await member.slash(w.general, "ask", question=question, public=public)).response


async def follow_up(w, member, message, *steps, question="And why?"):
    w.model.script(*steps)
    form = await member.click(message, label="Follow up")
    return (await member.submit_modal(form, {"question": question})).response


async def test_share_posts_a_safe_answer_once_even_after_a_restart(run_bot):
    async with world(run_bot) as w:
        await w.sim.library.writer.set_loaded_back_to({w.staff.id: w.sim.now()})
        answer = await ask(w, w.sam, citing("is Friday"), question=NOT_SECRET)
        assert "loaded back" in answer.content
        await w.sim.restart()
        await w.sam.click(answer, label="Share")
        again = await w.sam.click(answer, label="Share")

        [shared] = posts(w.general, w.ana)
        assert shared.content.startswith(f"**Sam asked: {NOT_SECRET}**\nIt is Friday")
        assert shared.content.endswith(AUDIENCE_NOTE)
        assert "loaded back" not in shared.content  # that was the hidden channel's history
        assert shared.flags.suppress_embeds
        assert "shared already" in again.followups[0].content


async def test_share_is_refused_for_anything_hidden_that_was_shown_cited_or_not(run_bot):
    async with world(run_bot) as w:
        notices = w.guild.create_text_channel("notices")
        await w.sim.settle()
        await w.ana.send(notices, f"Minutes are in {w.staff.mention}")
        w.sim.backend.edit_channel(w.general.id, {"topic": f"Staff use {w.staff.mention}"})
        await w.sim.settle()
        for call in [
            ("search_messages", {"phrasings": ["real"]}),
            ("search_messages", {"phrasings": ["minutes"]}),
            ("search_messages", {"phrasings": ["unicorn"], "channel": "room"}),
            ("search_messages", {"phrasings": ["unicorn"], "author": "author"}),
            ("lookup", {"name": "room"}),
            ("lookup", {"name": "author"}),
            ("lookup", {"name": "general"}),
        ]:
            answer = await ask(w, w.sam, Calls(call), citing("is Friday"), question=NOT_SECRET)
            assert MARK not in w.model.requests[-1].text
            assert MARK in w.model.requests[-1].results[0], call
            [refusal] = (await w.sam.click(answer, label="Share")).followups
            assert (refusal.content, refusal.ephemeral) == (NOT_SHAREABLE, True), call
        answer = await ask(w, w.sam, citing("is Friday"))  # the question's own search finds it
        [refusal] = (await w.sam.click(answer, label="Share")).followups
        assert refusal.content == NOT_SHAREABLE
        assert posts(w.general, w.ana) == []

        w.model.script(SEARCH, citing("is Friday"))
        await w.sam.click(refusal, label="Answer again for this channel")
        assert MARK not in str(w.model.requests[-1].raw)
        assert w.fact.jump_url in posts(w.general, w.ana)[0].content


async def test_share_checks_every_turn_and_publishes_no_private_question(run_bot):
    async with world(run_bot) as w:
        first = await ask(w, w.sam, SEARCH, citing(f"{MARK} day", f"It is {MARK} day"))
        second = await follow_up(w, w.sam, first, "No reason was given.")
        assert second.ephemeral
        assert f"Your answer: It is {MARK} day [m1]." in w.model.requests[-1].text
        [refusal] = (await w.sam.click(second, label="Share")).followups
        assert refusal.content == NOT_SHAREABLE

        w.model.script("Nothing is known.")
        await w.sam.click(refusal, label="Answer again for this channel")
        assert MARK not in str(w.model.requests[-1].raw)
        assert "left out" not in posts(w.general, w.ana)[-1].content

        first = await ask(w, w.sam, "No idea.", question="An embarrassing question")
        second = await follow_up(w, w.sam, first, ONLY_GENERAL, citing("is Friday"))
        await w.sam.click(second, label="Share")
        third = await follow_up(w, w.ana, posts(w.general, w.ana)[-1], citing("is Friday", "Yes"))
        assert not third.ephemeral
        assert w.fact.jump_url in third.content
        assert "embarrassing" not in str(w.model.requests[-1].raw)


@pytest.mark.parametrize("asked", ["again", "by follow-up", "by mention"])
async def test_no_private_turn_is_given_to_the_model_for_a_public_answer(run_bot, asked):
    async with world(run_bot) as w:
        await MentionChannels(w.sim.library.database).set(w.general.id, True)
        first = await ask(w, w.sam, "A delicate answer.", question="A delicate question")
        second = await follow_up(w, w.sam, first, SEARCH, citing("is Friday"))
        [refusal] = (await w.sam.click(second, label="Share")).followups
        w.model.script("Nothing is known.")
        await w.sam.click(refusal, label="Answer again for this channel")
        [public] = posts(w.general, w.ana)

        if asked == "by follow-up":
            await follow_up(w, w.sam, public, "Still nothing.")
        elif asked == "by mention":
            w.model.script("Still nothing.")
            await w.sam.send(w.general, f"<@{w.sim.backend.bot_user.id}> sure?", reply_to=public)
        assert ("Earlier question: And why?" in w.model.requests[-1].text) == (asked != "again")
        assert "delicate" not in str(w.model.requests[-1].raw)

        w.model.script("Nothing is known.")
        await w.sam.click(public, label="Show me privately")
        assert "A delicate question" in w.model.requests[-1].text


async def test_a_follow_up_drops_turns_that_are_out_of_scope_deleted_or_old(run_bot):
    async with world(run_bot) as w:
        first = await ask(w, w.sam, SEARCH, citing(f"{MARK} day", f"It is {MARK} day"))
        second = await follow_up(w, w.sam, first, f"As I said, {MARK}.")
        w.sim.backend.remove_member_role(w.guild.id, w.sam.id, w.role.id)
        await w.sim.settle()
        third = await follow_up(w, w.sam, second, SEARCH, citing("is Friday"))
        assert MARK not in str(w.model.requests[-1].raw)
        assert "were left out" in third.content

        await w.sam.delete(w.fact)
        await follow_up(w, w.sam, third, "Nothing.")
        assert "Friday" not in str(w.model.requests[-1].raw)
        await w.sweep()
        kept = w.sim.library.database.rows
        assert "Friday" not in str(await kept("SELECT answer FROM turns"))

        w.sim.backend.advance_clock(24 * 3600)
        assert (await follow_up(w, w.sam, third)).content == EXPIRED
        await w.sweep()
        assert await kept("SELECT question FROM turns") == []


async def test_show_me_privately_answers_under_the_clickers_own_scope(run_bot):
    async with world(run_bot) as w:
        public = await ask(w, w.sam, SEARCH, citing("is Friday"), public=True)
        w.model.script(SEARCH, citing("is Friday"))
        assert (await w.ana.click(public, label="Show me privately")).response.ephemeral
        assert MARK not in w.model.sent

        w.model.script(SEARCH, citing(f"{MARK} day"))
        private = (await w.sam.click(public, label="Show me privately")).response
        assert private.ephemeral
        assert w.secret.jump_url in private.content


async def test_only_the_asker_can_delete_an_answer_and_all_its_parts_go(run_bot):
    async with world(run_bot) as w:
        w.model.script(SEARCH, "A fact [m1].\n" * 40)
        parts = everything(await w.ana.slash(w.general, "ask", question=QUESTION, public=True))
        assert len(posts(w.general, w.sam)) == len(parts) > 1
        w.sim.backend.advance_clock(3 * 24 * 3600)
        await w.sweep()
        assert "Only the member" in (await w.sam.click(parts[-1], label="Delete")).response.content
        await w.ana.click(parts[-1], label="Delete")
        assert posts(w.general, w.ana) == []


async def test_a_mention_asks_in_public_where_admins_allow_it(run_bot):
    async with world(run_bot) as w:
        bot = f"<@{w.sim.backend.bot_user.id}>"
        await w.sam.send(w.general, f"{bot} {QUESTION}")
        [pointer] = posts(w.general, w.ana)
        assert "Use `/ask`" in pointer.content
        w.sim.backend.delete_message(w.general.id, pointer.id)

        await MentionChannels(w.sim.library.database).set(w.general.id, True)
        await w.sam.send(w.general, "@everyone nobody asked the bot")
        w.model.script(citing("is Friday"))
        text = f"{bot}, is {w.ana.mention} right? See {w.secret.jump_url}"
        question = await w.sam.send(w.general, text, reply_to=w.fact)
        [answer] = posts(w.general, w.ana)
        assert answer.reference.message_id == question.id
        assert answer.flags.suppress_embeds
        assert answer.content.startswith(f"It is Friday {citation(w.fact)}")
        assert "Question: is @Ana right?" in w.model.requests[-1].text

        await w.sim.restart()
        w.model.script(SEARCH, citing("is Friday", "Still Friday"))
        await w.sam.send(w.general, f"{bot} are you sure?", reply_to=answer)
        assert "Your answer: It is Friday [m1]." in w.model.requests[-1].text
        assert MARK not in w.model.sent

        await w.sam.click(answer, label="Delete")
        await w.ana.send(w.general, bot)
        assert [post.content[:12] for post in posts(w.general, w.ana)] == [
            "Still Friday",
            "The question",
        ]


async def test_a_question_asked_in_a_message_goes_with_that_message(run_bot):
    async with world(run_bot) as w:
        await MentionChannels(w.sim.library.database).set(w.general.id, True)
        w.model.always("No idea.")
        question = await w.sam.send(w.general, f"<@{w.sim.backend.bot_user.id}> I regret this")
        [answer] = posts(w.general, w.ana)
        await w.sam.delete(question)

        assert (await w.ana.click(answer, label="Show me privately")).response.content == EXPIRED
        await w.sweep()
        assert await w.sim.library.database.rows("SELECT question FROM turns") == []
