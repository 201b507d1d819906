import asyncio
import os
from collections import Counter
from contextlib import asynccontextmanager, contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from random import Random

import pytest

import searchlib
from bot.config.settings import AssistantSettings
from bot.posting.posts import Posts
from bot.runtime.services import Services, open_assistant
from bot.schedules.claim import LEASE, Claim
from bot.schedules.delivery import Delivery
from bot.schedules.scheduler import Scheduler
from bot.schedules.store import ScheduleStore
from tests.bot.commands.ask_world import MARK
from tests.bot.commands.summary_world import DAY, HOUR, news_in, posted, private, world
from tests.fakes.chat import Hang
from tests.fakes.note_taker import faithful

MONTHS = int(os.environ.get("SCHEDULE_MONTHS", "1"))
LEASE_OVER = LEASE.total_seconds() + 60  # and long past Discord's memory of a nonce
PADDING = " and more" * 50  # three such lines fill a message


class Killed(BaseException):
    """Passes every handler, so that nothing is cleaned up, as after kill -9."""


class Forgetful(dict):
    def __setitem__(self, key, value):
        pass


@contextmanager
def killed_at(w, part, after_discord_has_it):
    """Kill whichever process sends that many messages from now. Yields the kills."""
    http, kills, sent = w.sim.bot.http, [], Counter()
    request = http.request

    async def fatal(route, **options):
        if route.method == "POST" and route.path.endswith("/messages"):
            sent["parts"] += 1
            if sent["parts"] == part:
                if after_discord_has_it:
                    await request(route, **options)
                kills.append(part)
                raise Killed
        return await request(route, **options)

    http.request = fatal
    try:
        yield kills
    finally:
        del http.request


async def tick(scheduler):
    with suppress(Killed):
        await scheduler.tick()


@asynccontextmanager
async def second_process(w, database_url, folder):
    """Its own connections, index and model client; only the simulated gateway is shared."""
    async with (
        searchlib.open_library(database_url, folder / "second", None, w.sim.library.clock) as other,
        open_assistant(
            AssistantSettings(**w.model.settings, chat_model="second"), other
        ) as assistant,
    ):
        bot, store = w.sim.bot, ScheduleStore(other.database)
        services = Services(AssistantSettings(), other, assistant)
        delivery = partial(Delivery, bot, services.summariser, Posts(other), services.new_gate)
        yield lambda: Scheduler(bot, other, store, delivery, bot.access, bot.mirror)


@pytest.fixture
async def w(simulate):
    """A summary of three parts has just fallen due."""
    async with world(simulate) as w:
        await private(w.ada, w.general, "schedule add", destination=w.news)
        w.said = [w.say(f"NEWS n{number}{PADDING}") for number in range(8)]
        w.all = [f"n{number}" for number in range(8)]
        await w.wait(9 * HOUR)
        yield w


async def crash(w, part, after_discord_has_it):
    with killed_at(w, part, after_discord_has_it) as kills:
        await tick(w.sim.bot.scheduler)
    assert kills


async def drafted(w):
    return " ".join(
        row[0] for row in await w.sim.library.database.rows("SELECT text FROM draft_lines")
    )


@pytest.mark.parametrize(("part", "arrived"), [(1, True), (2, False), (3, True)])
async def test_after_a_crash_each_part_is_posted_once_and_written_once(w, part, arrived):
    await crash(w, part, arrived)
    await w.tick(60)
    assert len(posted(w.news)) == part - 1 + arrived  # the claim still stands

    await w.tick(LEASE_OVER)

    assert len(posted(w.news)) == 3
    assert news_in(*posted(w.news)) == w.all
    assert len(w.model.requests) == 1
    assert not await drafted(w)


async def test_what_is_erased_around_a_crash_leaves_the_draft_and_the_posts(w):
    await crash(w, 1, True)
    for message in (w.said[0], w.said[7]):
        w.sim.backend.delete_message(w.general.id, message.id)
    await w.sim.settle()
    assert news_in((await drafted(w)).replace(" - NEWS", "\n- NEWS")) == w.all[1:7]

    await w.tick(LEASE_OVER)
    await w.sweep()

    assert news_in(*posted(w.news)) == w.all[1:7]


async def test_a_part_from_before_a_crash_is_retracted_even_if_its_schedule_is_removed(w):
    await crash(w, 1, True)
    await private(w.ada, w.general, "schedule remove", schedule=1)
    w.sim.backend.delete_message(w.general.id, w.said[0].id)
    await w.sim.settle()
    await w.sweep()
    assert news_in(*posted(w.news)) == w.all[1:3]


async def test_a_part_that_is_corrected_between_a_crash_and_the_takeover_is_not_sent_again(
    w, monkeypatch
):
    async def killed(_):
        raise Killed

    with monkeypatch.context() as patch:
        patch.setattr(Claim, "mark_sent", killed)
        await tick(w.sim.bot.scheduler)
    w.sim.backend.delete_message(w.general.id, w.said[0].id)
    await w.sim.settle()
    await w.sweep()
    assert news_in(*posted(w.news)) == w.all[1:3]

    await w.tick(LEASE_OVER)

    assert news_in(*posted(w.news)) == w.all[1:]


async def bar(w, **permissions):
    """Deny the bot these permissions in the destination, and no others."""
    w.sim.backend.deny(w.news.id, w.sim.bot.user.id, **permissions)
    await w.sim.settle()


async def test_a_part_from_before_a_crash_is_retracted_while_the_bot_may_not_post(w):
    await crash(w, 1, True)
    await bar(w, send_messages=True)
    w.sim.backend.delete_message(w.general.id, w.said[0].id)
    await w.tick(LEASE_OVER)
    await w.sweep()
    assert news_in(*posted(w.news)) == w.all[1:3]

    await bar(w)
    await w.tick(HOUR)
    assert news_in(*posted(w.news)) == w.all[1:]


@pytest.mark.parametrize("permission", ["view_channel", "read_message_history"])
@pytest.mark.parametrize("removed", [False, True])
async def test_a_part_that_the_bot_may_not_look_for_is_retracted_once_it_may(
    w, permission, removed
):
    await crash(w, 1, True)
    await bar(w, **{permission: True})
    if removed:
        assert "Removed" in await private(w.ada, w.news, "schedule remove", schedule=1)
        assert "no schedules" in await private(w.ada, w.news, "schedule list")
    w.sim.backend.delete_message(w.general.id, w.said[0].id)
    await w.tick(LEASE_OVER)

    await bar(w)
    await w.tick(HOUR)
    await w.sweep()

    assert news_in(*posted(w.news)) == w.all[1 : 3 if removed else None]
    assert len(await w.sim.library.database.rows("TABLE schedules")) == (not removed)


async def test_a_removed_schedule_does_not_send_the_part_that_never_arrived(w):
    await crash(w, 1, False)
    await private(w.ada, w.general, "schedule remove", schedule=1)
    await w.tick(LEASE_OVER)
    assert not posted(w.news)
    assert not await w.sim.library.database.rows("TABLE schedules")


@pytest.mark.parametrize("part", [1, 2])
async def test_a_draft_is_not_sent_on_once_its_sources_are_hidden(w, part):
    await crash(w, part, False)
    before = posted(w.news)
    w.sim.backend.deny(w.general.id, w.guild.create_role("muted").id, view_channel=True)

    await w.tick(LEASE_OVER)
    await w.tick(HOUR)

    assert posted(w.news) == before
    assert not await drafted(w)


async def test_downtime_gives_one_post_for_all_the_missed_periods(w):
    await crash(w, 1, False)
    async with w.sim.disconnected():
        for day in range(3):
            w.say(f"NEWS day{day}")
            w.sim.backend.advance_clock(DAY)
    await w.tick()

    text = "\n".join(posted(w.news))
    assert text.count("Daily summary") == 1
    assert "<t:1767171600:f> to <t:1767517200:f>" in text  # four days
    assert news_in(text) == [*w.all, "day0", "day1", "day2"]


async def test_nothing_is_sent_until_the_mirror_has_closed_its_gap(w):
    mirror = w.sim.bot.mirror
    mirror.survey(w.guild.id)
    assert not mirror.caught_up(w.guild.id)
    await w.sim.bot.scheduler.tick()
    assert not posted(w.news)

    await w.tick()

    assert news_in(*posted(w.news)) == w.all


async def test_a_process_that_stalls_past_its_lease_posts_nothing(w, database_url, tmp_path):
    async with second_process(w, database_url, tmp_path) as second:

        async def stall(request):
            w.sim.backend.advance_clock(LEASE_OVER)
            await second().tick()
            w.sim.backend.advance_clock(LEASE_OVER)
            return faithful(request)

        w.model.script(stall)
        await w.tick()

    assert len(w.model.requests) == 2
    assert news_in(*posted(w.news)) == w.all


async def test_a_shutdown_hands_the_period_back_at_once(w):
    asked = asyncio.Event()
    w.model.script(lambda _: asked.set() or Hang())
    running = asyncio.create_task(w.sim.bot.scheduler.run())
    await asked.wait()
    running.cancel()
    await asyncio.wait([running])

    await w.tick()

    assert news_in(*posted(w.news)) == w.all


@pytest.mark.parametrize("seed", range(MONTHS))
async def test_a_month_of_crashes_restarts_and_a_clock_change_in_two_processes(
    run_bot, database_url, tmp_path, seed
):
    """Each day's news is in exactly one summary of each schedule. 02:30 is the hour that moves."""
    random = Random(seed)
    # A Tuesday before the clocks go back, or forward.
    first_day = datetime(2026, *((10, 13) if seed % 2 else (3, 10)), 12, tzinfo=UTC)
    async with world(run_bot) as w, second_process(w, database_url, tmp_path) as second:
        w.sim.backend.nonces = Forgetful()  # or Discord itself would hide a double send
        await w.wait((first_day - w.sim.now()).total_seconds())
        weekly = w.guild.create_text_channel("weekly")
        await w.sim.settle()
        nightly = {"time": "2:30", "timezone": "Europe/Berlin"}
        await private(w.ada, w.general, "schedule add", destination=w.news, **nightly)
        await private(w.ada, w.general, "schedule add", destination=weekly, weekday=6, **nightly)
        await private(w.ana, w.general, "digest on", **nightly)

        async def both_run(seconds):
            await w.wait(seconds)
            await asyncio.gather(*map(tick, random.sample([w.sim.bot.scheduler, second()], 2)))

        def talk(day):
            w.say(f"NEWS {MARK}", w.staff)
            for number in range(random.choice([1, 1, 5])):
                w.say(f"NEWS d{day}n{number}{PADDING}")
                news.append(f"d{day}n{number}")

        news, crashes, nights = [], 0, 0
        quiet, down, restarts = {4, 21}, 8, {2, 18, 25}
        for day in range(28):
            if day == down:
                async with w.sim.offline():
                    for missed in (100, 101):
                        talk(missed)
                        w.sim.backend.advance_clock(DAY)
                await both_run(0)
                nights += 1
            if day not in quiet:
                talk(day)
                nights += 1
            with killed_at(w, random.randint(1, 6), random.random() < 0.5) as kills:
                await both_run(12 * HOUR + 31 * 60)  # 02:31 in summer, and 01:31 in winter
                await both_run(HOUR)
            crashes += len(kills)
            if day in restarts:
                await w.sim.restart()
            await both_run(10 * HOUR + 29 * 60)
        await both_run(7 * DAY)

        for place in (w.news, weekly, w.ana.user.dm_channel):
            assert news_in(*posted(place)) == news
        assert sum("Daily summary" in text for text in posted(w.news)) == nights
        assert sum("Weekly summary" in text for text in posted(weekly)) == 5
        assert crashes >= 5
        writers = Counter(request.model == "second" for request in w.model.requests)
        assert min(writers[True], writers[False]) >= 10
        assert MARK not in w.model.sent
