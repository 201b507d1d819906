"""A copy dies with its source."""

import pytest

from bot.access.mentions import MentionChannels
from bot.assistant.asking import EXPIRED, UNCHECKED
from bot.commands.ask import NOT_SHAREABLE
from bot.mirror.jobs import Jobs
from bot.posting.posts import RETRY_AFTER
from bot.posting.render import RETRACTED
from tests.bot.commands.ask_world import SEARCH, VOTES, citing, labels, posts
from tests.bot.commands.summary_world import DAY, HOUR, posted, private, world
from tests.bot.commands.test_ask_buttons import ONLY_GENERAL, ask, follow_up
from tests.fakes.chat import Calls, Error


def edit(w, message, text):
    channel_id = getattr(message, "channel_id", None) or message.channel.id
    w.sim.backend.edit_message(channel_id, message.id, {"content": text})


def meanwhile(w, change, step):
    """A script's step, during which something changes in Discord."""

    async def run(request):
        reply = step(request) if callable(step) else step
        change()
        await w.sim.until_stored()
        return reply

    return run


async def mention(w, text, member=None):
    await MentionChannels(w.sim.library.database).set(w.general.id, True)
    return await (member or w.sam).send(w.general, f"<@{w.sim.backend.bot_user.id}> {text}")


async def kept(w):
    tables = ("turns", "post_lines", "draft_lines")
    return str([await w.sim.library.database.rows(f"TABLE {each}") for each in tables])


async def test_an_edit_ends_sharing_following_up_and_the_public_line(run_bot):
    async with world(run_bot) as w:
        other = w.say("The release is large")
        await w.wait(1)
        both = [SEARCH, lambda r: f"{citing('is Friday')(r)}\n{citing('large', 'A big one')(r)}"]
        await ask(w, w.ana, *both, public=True)
        answer = await ask(w, w.ana, *both)
        edit(w, w.fact, "The release date is unknown")
        await w.sim.settle()

        assert (await w.ana.click(answer, label="Share")).followups[0].content == NOT_SHAREABLE
        await follow_up(w, w.ana, answer, "No idea.")
        assert "Friday" not in str(w.model.requests[-1].raw)
        await w.sweep()
        [post] = posted(w.general)
        assert "Friday" not in post + await kept(w)
        assert str(other.id) in post
        assert RETRACTED in post


@pytest.mark.parametrize("once_edited", [False, True])
async def test_a_new_nickname_in_a_source_changes_no_post(run_bot, once_edited):
    async with world(run_bot) as w:
        source = w.say(f"The release is for {w.ana.mention}")
        if once_edited:
            edit(w, source, f"{source.content} alone")
        await w.wait(60)
        await ask(w, w.sam, SEARCH, citing("is for", "It is for her"), public=True)
        w.sim.backend.edit_member(w.guild.id, w.ana.id, {"nick": "Anastasia"})
        await w.sim.restart()
        assert "@Anastasia" in await private(w.sam, w.general, "search", query="release")
        await w.sweep()
        assert "It is for her" in posted(w.general)[0]


async def test_an_answer_being_written_loses_what_was_edited_out_cited_or_not(run_bot):
    async with world(run_bot) as w:
        w.say("The release is large")
        await w.wait(1)

        def answer(request):
            large = request.handle("large")
            return f"{citing('is Friday')(request)}\nSo friday it is [{large}].\nLarge [{large}]."

        change = meanwhile(w, lambda: edit(w, w.fact, "The release date is open"), answer)
        text = (await ask(w, w.ana, SEARCH, change, public=True)).content
        assert "friday" not in text.lower()
        assert "Large" in text


@pytest.mark.parametrize("step", [ONLY_GENERAL, Error(503, retry_after=0.01)])
async def test_no_later_request_holds_what_was_edited_out_and_the_model_starts_again(run_bot, step):
    async with world(run_bot) as w:
        change = meanwhile(w, lambda: edit(w, w.fact, "The release date is Monday"), step)
        answer = await ask(w, w.ana, SEARCH, change, SEARCH, citing("Monday", "It is Monday"))
        assert "It is Monday" in answer.content
        assert "Friday" not in str([each.raw for each in w.model.requests[2:]])


async def test_a_summary_being_written_loses_what_was_edited_out(run_bot):
    async with world(run_bot) as w:
        wrong, _ = w.say("NEWS misspoke"), w.say("NEWS right")
        await w.wait(1)
        w.model.script(meanwhile(w, lambda: edit(w, wrong, "never mind"), w.model._default))
        text = await private(w.ana, w.general, "summary")
        assert "NEWS right" in text
        assert "misspoke" not in text


async def test_a_summary_that_waits_to_be_sent_loses_what_was_edited_out(run_bot):
    async with world(run_bot) as w:
        await private(w.ada, w.general, "schedule add", destination=w.news, cron="@daily")
        wrong, _ = w.say("NEWS misspoke"), w.say("NEWS right")
        w.sim.inject_error("POST", f"/channels/{w.news.id}/messages", status=503)
        await w.tick(DAY)
        assert "misspoke" in await kept(w)
        edit(w, wrong, "never mind")
        await w.sim.settle()
        assert "misspoke" not in await kept(w)
        await w.tick(HOUR)
        [post] = posted(w.news)
        assert "NEWS right" in post
        assert "misspoke" not in post


@pytest.mark.parametrize("offline", [False, True])
async def test_an_edited_question_is_not_asked_again_in_its_old_words(run_bot, offline):
    async with world(run_bot) as w:
        w.model.always("No idea.")
        question = await mention(w, "I regret this")
        [answer] = posts(w.general, w.ana)
        if offline:
            w.sim.backend.subscribers.clear()
        edit(w, question, "never mind")
        await (w.sim.restart() if offline else w.sim.settle())
        assert (await w.ana.click(answer, label="Show me privately")).response.content == EXPIRED
        assert "regret" not in await kept(w)


@pytest.mark.parametrize("deleted", [False, True])
@pytest.mark.parametrize("while_answering", [False, True])
async def test_another_members_private_answer_ends_with_the_question(
    run_bot, deleted, while_answering
):
    async with world(run_bot) as w:
        w.model.always("No idea.")
        question = await mention(w, "I regret this")
        [answer] = posts(w.general, w.ana)

        def change():
            if deleted:
                w.sim.backend.delete_message(w.general.id, question.id)
            else:
                edit(w, question, "never mind")

        if while_answering:
            w.model.script(meanwhile(w, change, "No idea."))
        own = (await w.ana.click(answer, label="Show me privately")).response
        if while_answering:
            assert own.content == EXPIRED
        else:
            change()
            await w.sim.settle()
            await w.ana.click(own, label="Share")
        await w.sweep()
        assert "regret" not in str(posted(w.general)) + await kept(w)


async def test_sharing_while_discord_falters_asks_for_another_try(run_bot, monkeypatch):
    async with world(run_bot) as w:
        answer = await ask(w, w.ana, SEARCH, citing("is Friday"))
        async with w.sim.offline():
            monkeypatch.setattr(Jobs, "add", lambda *_: None)
        w.sim.inject_error("GET", f"/channels/{w.general.id}/messages", status=503)
        assert (await w.ana.click(answer, label="Share")).followups[0].content == UNCHECKED
        await w.ana.click(answer, label="Share")
        assert "It is Friday" in posted(w.general)[0]


@pytest.mark.parametrize("offline", [False, True])
async def test_a_post_that_a_moderator_deleted_returns_through_no_follow_up(run_bot, offline):
    async with world(run_bot) as w:
        first = await ask(w, w.ana, "A rude answer.", question="A rude question", public=True)
        second = await follow_up(w, w.ana, first, "A fair answer.")
        if offline:
            w.sim.backend.subscribers.clear()
        w.sim.backend.delete_message(w.general.id, first.id)
        await (w.sim.restart() if offline else w.sim.settle())
        await follow_up(w, w.sam, second, "Indeed.")
        assert "A fair answer" in w.model.requests[-1].text
        assert "rude" not in w.model.requests[-1].text
        await w.sim.settle()
        await w.sweep()
        assert "rude" not in str(await w.sim.library.database.rows("TABLE turns"))


async def test_a_shared_post_that_a_moderator_deleted_is_not_shared_again(run_bot):
    async with world(run_bot) as w:
        answer = await ask(w, w.ana, "A rude answer.")
        await w.ana.click(answer, label="Share")
        w.sim.backend.delete_message(w.general.id, posts(w.general, w.sam)[0].id)
        await w.sim.settle()
        await w.sweep()
        await w.ana.click(answer, label="Share")
        assert posted(w.general) == []


@pytest.mark.parametrize("offline", [False, True])
async def test_deleting_a_mention_deletes_its_answer_even_days_later(run_bot, offline):
    async with world(run_bot) as w:
        w.model.always("No idea.\n" * 300)
        question = await mention(w, "I regret this")
        assert len(posted(w.general)) == 2
        await w.wait(3 * DAY)
        await w.sweep()
        if offline:
            w.sim.backend.subscribers.clear()
        w.sim.backend.delete_message(w.general.id, question.id)
        await (w.sim.restart() if offline else w.sim.settle())
        await w.sweep()
        assert posted(w.general) == []


@pytest.mark.parametrize("deleted", [False, True])
async def test_a_mention_that_changes_while_it_is_answered_is_answered_as_it_is_now(
    run_bot, deleted
):
    async with world(run_bot) as w:

        def change():
            question = w.general.history()[-2]
            if deleted:
                w.sim.backend.delete_message(w.general.id, question.id)
            else:
                edit(w, question, question.content.replace("regret", "mean"))

        w.model.script(meanwhile(w, change, "You regret it."), "You mean it.")
        await mention(w, "I regret this")
        assert [post[:12] for post in posted(w.general)] == ([] if deleted else ["You mean it."])
        assert "regret" not in await kept(w)


async def test_the_mention_of_a_member_who_opted_out_is_answered_and_not_kept(run_bot):
    async with world(run_bot) as w:
        await w.sim.library.rules.opt_out(w.guild.id, w.ana.id)
        w.model.always("No idea.")
        await mention(w, "a private matter", w.ana)
        [answer] = posts(w.general, w.sam)
        assert labels(answer) == ["Delete", *VOTES]
        assert "private matter" not in await kept(w)


@pytest.mark.parametrize("renamed", [False, True])
async def test_the_title_of_a_deleted_or_renamed_thread_is_not_shared(run_bot, renamed):
    async with world(run_bot) as w:
        thread = w.sim.create_thread(w.general, "regretted title", w.ana)
        await w.sim.settle()
        answer = await ask(w, w.ana, Calls(("lookup", {"name": "title"})), "See regretted title.")
        if renamed:
            w.sim.backend.edit_channel(thread.id, {"name": "better"})
        else:
            w.sim.backend.delete_channel(thread.id)
        await w.sim.settle()
        assert (await w.ana.click(answer, label="Share")).followups[0].content == NOT_SHAREABLE


@pytest.mark.parametrize("archived", [False, True])
async def test_in_a_locked_thread_the_post_is_deleted_or_else_listed_for_admins(run_bot, archived):
    async with world(run_bot) as w:
        await w.sim.revoke(w.guild, manage_threads=True)
        thread = w.sim.create_thread(w.staff, "plans", w.sam)
        await w.sim.settle()
        w.model.script(SEARCH, citing("is Friday"))
        post = (await w.sam.slash(thread, "ask", question="When?", public=True)).response
        w.sim.backend.lock(thread.id)
        w.sim.backend.archive(thread.id, archived)
        await w.sam.delete(w.fact)
        await w.sweep()
        assert len(posts(thread, w.sam)) == archived
        assert (str(post.id) in await private(w.ada, w.general, "admin status")) == archived
        assert str(post.id) not in await private(w.bo, w.general, "admin status")

        w.sim.backend.lock(thread.id, False)
        await w.wait(RETRY_AFTER.total_seconds())
        await w.sweep()
        assert posts(thread, w.sam) == []
        assert str(post.id) not in await private(w.ada, w.general, "admin status")
