import asyncio
import re

import pytest

from bot.posting.posts import RETRY_AFTER, PostLine, Posts
from bot.posting.render import RETRACTED
from tests.bot.commands.ask_world import SEARCH, citing, posts, world


async def test_lines_leave_a_public_post_however_their_source_is_erased(run_bot):
    async with world(run_bot) as w:
        library, lee = w.sim.library, w.guild.add_member(w.sim.create_user("Lee"))
        removed, excluded = (w.guild.create_text_channel(name) for name in ("one", "two"))
        await w.sim.settle()
        deleted = await w.ana.send(w.general, "release alpha")
        await lee.send(w.general, "release beta")
        await w.ana.send(removed, "release gamma")
        await w.ana.send(excluded, "release delta")
        words = ["alpha", "beta", "gamma", "delta"]

        def answer(request):
            claims = (f"Claim [{request.handle(word)}]:\n```\n{word}\n```" for word in words)
            return "\n".join([citing("is Friday")(request), *claims])

        w.model.script(SEARCH, answer)
        await w.ana.slash(w.general, "ask", question="When?", public=True)
        await w.sim.restart()

        async def delete_channel():
            w.sim.backend.delete_channel(removed.id)
            await w.sim.settle()

        erasures = [
            lambda: w.ana.delete(deleted),
            lambda: library.rules.opt_out(w.guild.id, lee.id),
            delete_channel,
            lambda: library.rules.exclude(excluded.id),
        ]
        for done, erase in enumerate(erasures, 1):
            await erase()
            await w.sweep()
            [post] = posts(w.general, w.sam)
            assert [word for word in words if word in post.content] == words[done:]
            assert w.fact.jump_url in post.content
            assert post.content.count(RETRACTED) == 1
        assert post.flags.suppress_embeds
        assert post.components


@pytest.mark.parametrize("command", ["ask", "summary"])
async def test_wherever_a_crash_falls_no_public_line_outlives_its_source(
    run_bot, monkeypatch, command
):
    record = Posts.record
    async with world(run_bot) as w:
        options = {"question": "When?"} if command == "ask" else {}
        for fatal, stored in [(1, False), (2, False), (2, True)]:
            source = await w.sam.send(w.general, "The release date is secret")
            w.sim.backend.advance_clock(1)
            claims = [f"topic: Claim {n}" + " and more" * 50 for n in range(6)]
            w.model.script(
                *[SEARCH] * (command == "ask"),
                lambda r, claims=claims: "\n".join(f"{c} [{r.handle('secret')}]" for c in claims),
            )
            left = [fatal]

            async def crash(*arguments, left=left, stored=stored, **named):
                left[0] -= 1
                if left[0] or stored:
                    await record(*arguments, **named)
                if not left[0]:
                    raise asyncio.CancelledError  # which no handler cleans up after

            monkeypatch.setattr(Posts, "record", crash)
            await w.ana.slash(w.general, command, public=True, **options)
            assert left == [0]
            await w.sam.delete(source)
            w.sim.backend.advance_clock(RETRY_AFTER.total_seconds())
            await w.sweep()
            assert not [post for post in posts(w.general, w.sam) if "Claim" in post.content]


@pytest.mark.parametrize("command", ["ask", "summary"])
@pytest.mark.parametrize("part", [1, 2])
async def test_a_retraction_never_fills_a_placeholder_that_a_crash_left(
    run_bot, monkeypatch, command, part
):
    record, recorded = Posts.record, []

    async def crash(*arguments, **named):
        recorded.append(await record(*arguments, **named))
        if len(recorded) == part:
            raise asyncio.CancelledError

    def answer(request):
        cited = [request.handle(words) for words in ("is Friday", "is soon") * 3]
        return "\n".join(f"topic: Claim {n}{' and more' * 50} [{m}]" for n, m in enumerate(cited))

    async with world(run_bot) as w:

        def on_show():
            return {line for post in posts(w.general, w.ana) for line in post.content.split("\n")}

        await w.sam.send(w.general, "The release date is soon")
        w.sim.backend.advance_clock(1)
        w.model.script(*[SEARCH] * (command == "ask"), answer)
        monkeypatch.setattr(Posts, "record", crash)
        options = {"question": "When?"} if command == "ask" else {}
        await w.ana.slash(w.general, command, public=True, **options)
        assert len(recorded) == part
        before = on_show()

        await w.sam.delete(w.fact)
        w.sim.backend.advance_clock(RETRY_AFTER.total_seconds())
        await w.sweep()
        assert on_show() - before == {RETRACTED}


async def test_a_part_that_is_filled_after_its_placeholder_was_corrected_is_still_tracked(
    run_bot, monkeypatch
):
    record = Posts.record
    async with world(run_bot) as w:
        other = await w.sam.send(w.general, "The release date is soon")

        async def then_stall(*arguments, **named):
            await record(*arguments, **named)
            await w.sim.library.writer.delete_messages([w.fact.id])
            w.sim.backend.advance_clock(RETRY_AFTER.total_seconds())
            await w.sweep()

        monkeypatch.setattr(Posts, "record", then_stall)
        friday, soon = citing("is Friday"), citing("is soon", "It is soon")
        w.model.script(SEARCH, lambda request: f"{friday(request)}\n{soon(request)}")
        await w.ana.slash(w.general, "ask", question="When?", public=True)
        await w.sweep()
        assert re.findall(r"It is (\w+)", posts(w.general, w.ana)[0].content) == ["soon"]
        await w.sam.delete(other)
        await w.sweep()
        assert "It is" not in posts(w.general, w.ana)[0].content


async def test_a_source_erased_just_as_its_line_is_posted_is_still_retracted(run_bot, monkeypatch):
    record = Posts.record
    async with world(run_bot) as w:

        async def then_erased(*arguments, **named):
            await record(*arguments, **named)
            await w.sim.library.writer.delete_messages([w.fact.id])
            await w.sweep()

        monkeypatch.setattr(Posts, "record", then_erased)
        w.model.script(SEARCH, citing("is Friday"))
        await w.ana.slash(w.general, "ask", question="When?", public=True)
        await w.sweep()
        assert "Friday" not in posts(w.general, w.sam)[0].content


async def test_a_refused_edit_is_tried_again_and_our_copy_goes_at_once(run_bot):
    async with world(run_bot) as w:
        w.model.script(SEARCH, citing("is Friday"))
        post = (await w.ana.slash(w.general, "ask", question="When?", public=True)).response
        w.sim.inject_error("PATCH", f"/channels/{w.general.id}/messages/{post.id}", status=500)
        await w.sam.delete(w.fact)
        await w.sweep()
        assert "Friday" in posts(w.general, w.sam)[0].content
        assert "Friday" not in str(await w.sim.library.database.rows("SELECT * FROM post_lines"))

        w.sim.backend.advance_clock(RETRY_AFTER.total_seconds())
        await w.sweep()
        assert "Friday" not in posts(w.general, w.sam)[0].content
        before = len(w.sim.http_requests)
        w.sim.backend.advance_clock(RETRY_AFTER.total_seconds())
        await w.sweep()
        assert len(w.sim.http_requests) == before


async def test_a_post_that_cannot_be_edited_in_an_archived_thread_is_deleted(run_bot):
    async with world(run_bot) as w:
        thread = w.sim.create_thread(w.general, "plans", w.ana)
        await w.sim.settle()
        w.model.script(SEARCH, citing("is Friday"))
        post = (await w.ana.slash(thread, "ask", question="When?", public=True)).response
        assert not post.ephemeral
        w.sim.backend.archive(thread.id)
        await w.sam.delete(w.fact)
        await w.sweep()
        assert posts(thread, w.ana) == []


async def test_a_source_erased_before_the_record_counts_and_a_vanished_post_is_forgotten(run_bot):
    async with world(run_bot) as w:
        record = Posts(w.sim.library)
        lines = [PostLine("stays", (w.fact.id,)), PostLine("goes", (w.fact.id, 404))]
        [(revision,)] = await w.sim.library.database.rows(
            "SELECT revision FROM messages WHERE id = %s", [w.fact.id]
        )
        revisions = {w.fact.id: revision, 404: revision}
        for _ in range(2):
            await record.record(w.guild.id, w.general.id, 555, lines, revisions)
        assert [stale.lines for stale in await record.claim_stale()] == [("stays",)]
        assert await record.claim_stale() == []

        w.sim.backend.advance_clock(RETRY_AFTER.total_seconds())
        await w.sweep()
        assert await w.sim.library.database.rows("SELECT id FROM posts") == []

        other = w.guild.create_text_channel("other")
        await w.sim.settle()
        w.model.always("No idea.")
        post = (await w.ana.slash(w.general, "ask", question="When?", public=True)).response
        await w.ana.slash(other, "ask", question="When?", public=True)
        assert len(await w.sim.library.database.rows("SELECT id FROM posts")) == 2
        w.sim.backend.delete_message(w.general.id, post.id)
        w.sim.backend.delete_channel(other.id)
        await w.sim.settle()
        await w.sweep()
        assert await w.sim.library.database.rows("SELECT text FROM post_lines") == []
