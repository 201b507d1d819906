"""What was edited or deleted while the bot was not listening reaches nobody."""

import asyncio
import inspect
from contextlib import asynccontextmanager

import discord
import pytest
from simcord.backend.models import Overwrite
from simcord.enums import OverwriteType

from bot.access import gate
from bot.access.gate import LEFT_OUT
from bot.mirror.jobs import Jobs
from bot.mirror.pages import Pages
from bot.ops.backup import restore_backup, write_backup
from searchlib import Reader
from tests.bot.commands.ask_world import SEARCH
from tests.bot.commands.summary_world import DAY, HOUR, posted, private, world
from tests.fakes.chat import Calls
from tests.fakes.discord_history import in_store, on_server


@pytest.fixture
def stall(monkeypatch):
    """Stop the mirror's own reading, which on a large server takes hours to reach a message."""
    return lambda: monkeypatch.setattr(Jobs, "add", lambda *_: None)


def reads(w):
    return [r for r in w.sim.http_requests if r.method == "GET" and r.path.startswith("/channels/")]


def bot_id(w):
    return w.sim.backend.bot_user.id


@asynccontextmanager
async def hidden_from_the_bot(w):
    w.sim.backend.deny(w.general.id, bot_id(w), view_channel=True)
    await w.wait(1)
    yield
    await w.wait(30)
    w.sim.backend.delete_overwrite(w.general.id, bot_id(w))
    await w.sim.settle()


@asynccontextmanager
async def without_its_role(w):
    """Also for a Discord that sends no channel update when a role opens a channel."""
    key = w.guild.create_role("key")
    await w.general_needs(key)
    backend, announce = w.sim.backend, w.sim.backend.announce_channel_update
    backend.announce_channel_update = lambda _: None
    backend.remove_member_role(w.guild.id, bot_id(w), key.id)
    backend.advance_clock(60)
    yield
    backend.add_member_role(w.guild.id, bot_id(w), key.id)
    backend.announce_channel_update = announce
    await w.sim.settle()


GAPS = {
    "downtime": lambda w: w.sim.offline(),
    "new session": lambda w: w.sim.disconnected(),
    "hidden": hidden_from_the_bot,
    "role": without_its_role,
}


@asynccontextmanager
async def old_server(run_bot, **settings):
    async with world(run_bot, **settings) as w:
        w.deleted = w.say("NEWS release regretted")
        w.edited = w.say("NEWS release misspoke")
        w.sim.post_many(w.general, w.ana, 150)
        await w.wait(20 * DAY)

        def change():
            w.sim.backend.delete_message(w.general.id, w.deleted.id)
            w.sim.backend.edit_message(w.general.id, w.edited.id, {"content": "NEWS release fixed"})

        async def general_needs(role):
            view = discord.Permissions(view_channel=True).value
            backend = w.sim.backend
            for member_id in (bot_id(w), w.ana.id, w.sam.id):
                backend.add_member_role(w.guild.id, member_id, role.id)
            backend.set_overwrite(w.general.id, Overwrite(role.id, OverwriteType.ROLE, allow=view))
            backend.deny(w.general.id, w.guild.id, view_channel=True)
            await w.sim.settle()

        w.change, w.general_needs = change, general_needs
        yield w


@pytest.mark.parametrize("gap", GAPS)
async def test_a_search_after_any_gap_shows_what_discord_holds_now(run_bot, stall, gap):
    async with old_server(run_bot) as w:
        async with GAPS[gap](w):
            stall()
            w.change()
        before = len(reads(w))
        text = await private(w.ana, w.general, "search", query="release")
        assert "fixed" in text
        assert "regretted" not in text
        assert "misspoke" not in text
        assert LEFT_OUT not in text
        assert len(reads(w)) == before + 1

        assert await private(w.ana, w.general, "search", query="release") == text
        assert len(reads(w)) == before + 1


async def test_no_command_and_no_tool_gets_round_the_gate(run_bot, stall):
    async with old_server(run_bot) as w:
        calls = [
            SEARCH,
            Calls(("list_messages", {"oldest_first": True})),
            Calls(("get_message_context", {"message": w.fact.jump_url})),
        ]
        requests = [
            *[("ask", {"question": "Any news?", "public": True}, [c, "No."]) for c in calls],
            ("ask", {"question": "Which release?"}, ["", ""] * 2),  # search results instead
            ("search", {"query": "from:Sam"}, []),
            ("summary", {"period": "30d"}, []),
            ("catchup", {"since": "30d"}, []),
        ]
        stall()
        for number, (command, options, steps) in enumerate(requests):
            doomed = w.say(f"NEWS release doomed{number}")
            await w.wait(60)
            async with w.sim.offline():
                w.sim.backend.delete_message(w.general.id, doomed.id)
                if not number:
                    w.change()
            w.model.script(*steps)
            await w.ana.slash(w.general, command, **options)
        said = w.model.sent + str([each.json for each in w.sim.http_requests])
        assert "fixed" in said
        assert not [word for word in ("regretted", "misspoke", "doomed") if word in said]


async def test_without_a_gap_nothing_is_asked_of_discord(run_bot):
    async with old_server(run_bot) as w:
        thread = w.sim.create_thread(w.general, "plans", w.ana)
        w.say("NEWS release planned", thread)
        w.sim.backend.archive(thread.id)
        await w.wait(60)
        before = len(reads(w))
        await private(w.ana, w.general, "search", query="release")
        await private(w.ana, w.general, "catchup", since="30d")
        w.model.script(SEARCH, "Soon [m1].", "Yes [m1].")
        answer = await w.ana.slash(w.general, "ask", question="When?", public=True)
        form = await w.sam.click(answer.response, label="Follow up")
        assert "Yes" in (await w.sam.submit_modal(form, {"question": "Sure?"})).response.content
        assert len(reads(w)) == before


@pytest.mark.parametrize("fault", ["error", "silence"])
async def test_what_cannot_be_confirmed_is_left_out_and_that_is_said(
    run_bot, stall, monkeypatch, fault
):
    async with old_server(run_bot) as w:
        async with w.sim.offline():
            stall()
        if fault == "error":
            w.sim.inject_error("GET", f"/channels/{w.general.id}/messages", status=503, times=None)
        else:
            monkeypatch.setattr(gate.Gate.__init__, "__defaults__", (0.05,))
            monkeypatch.setattr(Pages, "read_around", lambda *_: asyncio.sleep(0.5))
        text = await private(w.ana, w.general, "search", query="release")
        assert LEFT_OUT in text
        assert "Nothing that you can read" not in text
        assert "regretted" not in text

        w.say("release live", w.news)
        await w.wait(1)
        w.model.script(SEARCH, lambda request: f"It is live [{request.handle('live')}].")
        assert LEFT_OUT in await private(w.ana, w.general, "ask", question="When?")
        assert LEFT_OUT in w.model.requests[-1].results[0]
        assert "regretted" not in w.model.sent
        if fault == "error":
            assert LEFT_OUT in await private(w.ana, w.general, "catchup", since="30d")


async def test_a_scheduled_summary_waits_for_discord_and_loses_nothing(run_bot, monkeypatch):
    async with world(run_bot) as w:
        await private(w.ada, w.general, "schedule add", destination=w.news, cron="@daily")
        w.say("NEWS early")
        await w.wait(DAY)
        async with w.sim.offline():
            monkeypatch.setattr(Jobs, "add", lambda *_: None)
        w.sim.inject_error("GET", f"/channels/{w.general.id}/messages", status=503)
        await w.tick()
        assert posted(w.news) == []
        await w.tick(70)
        assert "NEWS early" in posted(w.news)[0]


async def test_an_hourly_summary_waits_an_hour_at_most_and_spends_nothing_meanwhile(run_bot, stall):
    async with world(run_bot) as w:
        await private(w.ada, w.general, "schedule add", destination=w.news, cron="@hourly")
        w.say("NEWS unreachable")
        await w.wait(60)
        async with w.sim.offline():
            stall()
        w.sim.inject_error("GET", f"/channels/{w.general.id}/messages", status=503, times=None)
        w.say("NEWS live")
        await w.tick(HOUR)
        assert (posted(w.news), w.model.requests) == ([], [])
        await w.tick(HOUR)
        [post] = posted(w.news)
        assert "NEWS live" in post
        assert LEFT_OUT in post


async def test_a_short_loss_of_access_hides_no_deletion_of_what_was_just_seen(run_bot):
    async with world(run_bot) as w:
        doomed = w.say("release regretted")
        await w.wait(1)
        w.sim.backend.deny(w.general.id, bot_id(w), view_channel=True)
        await w.wait(2)
        w.sim.backend.delete_message(w.general.id, doomed.id)
        w.sim.backend.delete_overwrite(w.general.id, bot_id(w))
        await w.sim.settle()
        assert doomed.id not in await in_store(w.sim.library.database)


async def test_text_that_is_repaired_between_a_read_and_its_check_is_not_shown(
    run_bot, stall, monkeypatch
):
    async with old_server(run_bot) as w:
        async with w.sim.offline():
            stall()
            w.sim.backend.edit_message(w.general.id, w.edited.id, {"content": "release fixed"})
        confirmer = w.sim.bot.mirror.confirmer
        confirm = confirmer.confirm

        async def after_another_request(scope, wanted, seconds):
            await confirm(scope, wanted, seconds)
            return await confirm(scope, wanted, seconds)

        monkeypatch.setattr(confirmer, "confirm", after_another_request)
        text = await private(w.ana, w.general, "search", query="release")
        assert "fixed" in text
        assert "misspoke" not in text


async def test_a_threads_title_is_confirmed_wherever_it_is_shown(run_bot, stall):
    async with world(run_bot) as w:
        renamed, deleted, named = (
            w.sim.create_thread(w.general, f"{name} title", w.ana)
            for name in ("former", "doomed", "mentioned")
        )
        for thread in (renamed, deleted):
            w.say("release plans", thread)
        w.say(f"release notes are in {named.mention}")
        for thread in (renamed, deleted, named):
            w.sim.backend.archive(thread.id)
        await w.wait(20 * DAY)
        async with w.sim.offline():
            stall()
            w.sim.backend.edit_channel(renamed.id, {"name": "present title"})
            w.sim.backend.delete_channel(deleted.id)
        choices = await w.ana.autocomplete(w.general, "search", "channel", "title")
        assert "present title" in str(choices)
        async with w.sim.offline():
            w.sim.backend.delete_channel(named.id)
        text = await private(w.ana, w.general, "search", query="release")
        assert "present title" in text
        assert "#unknown" in text
        assert not [word for word in ("former", "doomed") if word in text + str(choices)]


async def test_a_private_thread_that_the_bot_left_and_rejoined_has_had_a_gap(run_bot, stall):
    async with world(run_bot) as w:
        backend = w.sim.backend
        await w.sim.revoke(w.guild, manage_threads=True)
        thread = w.sim.create_thread(w.general, "circle", w.ana, private=True)
        backend.add_thread_member(thread.id, bot_id(w))
        doomed, _ = w.say("release regretted", thread, w.ana), w.say("release kept", thread, w.ana)
        await w.wait(60)
        stall()
        backend.remove_thread_member(thread.id, bot_id(w))
        backend.delete_message(thread.id, doomed.id)
        backend.add_thread_member(thread.id, bot_id(w))
        await w.wait(1)
        assert doomed.id in await in_store(w.sim.library.database)
        text = await private(w.ana, w.general, "search", query="release")
        assert "kept" in text
        assert "regretted" not in text


async def test_a_restore_is_a_gap_even_before_the_bot_reconnects(run_bot, tmp_path):
    async with old_server(run_bot) as w:
        library, backup = w.sim.library, tmp_path / "backup.zip"
        write_backup(library.database.url, backup, lambda _: None)
        w.change()
        await w.sim.settle()
        await restore_backup(
            library.database, library.clock, backup, lambda _: None, overwrite=True
        )
        await library.sync()
        text = await private(w.ana, w.general, "search", query="release")
        assert "fixed" in text
        assert "misspoke" not in text


async def test_a_file_that_cannot_be_downloaded_does_not_hide_its_message(run_bot, monkeypatch):
    async def blocked(_):
        raise OSError

    async with world(run_bot) as w:
        monkeypatch.setattr(discord.Attachment, "read", blocked)
        await w.ana.send(w.general, "release log", attachments=[("run.log", b"text")])
        before = len(reads(w))
        assert "run.log" in await private(w.ana, w.general, "search", query="release")
        assert len(reads(w)) == before


async def test_many_threads_are_confirmed_whole_a_few_at_a_time(run_bot, stall):
    async with world(run_bot) as w:
        for number in range(14):
            thread = w.sim.create_thread(w.general, f"thread {number}", w.ana)
            w.say("news", thread)
            w.sim.backend.archive(thread.id)
        await w.wait(60)
        async with w.sim.offline():
            stall()
        before = len(reads(w))
        assert LEFT_OUT not in await private(w.ana, w.general, "catchup", since="1d")
        assert any(each.path.endswith("/messages") for each in reads(w)[before:][:9])


async def test_a_clock_that_stepped_back_confirms_nothing(run_bot, stall):
    async with old_server(run_bot) as w:
        await w.sim.library.database.execute("UPDATE messages SET seen_at = '2030-01-01'")
        async with w.sim.offline():
            stall()
            w.change()
        text = await private(w.ana, w.general, "search", query="release")
        assert "fixed" in text
        assert "regretted" not in text


@pytest.mark.parametrize("gap", GAPS)
async def test_any_gap_has_the_whole_store_repaired_with_nobody_asking(run_bot, gap):
    async with old_server(run_bot) as w:
        await w.sim.restart()  # After this, a catching up looks back only a week.
        async with GAPS[gap](w):
            w.change()
        assert await in_store(w.sim.library.database) == on_server(w.sim.backend)


def test_every_read_that_returns_text_is_gated():
    without_text = {"everything", "members", "tags", "loaded_back_to"}
    methods = {name for name, _ in inspect.getmembers(Reader) if not name.startswith("_")}
    assert methods - without_text == methods & vars(gate._GatedReader).keys()
