"""Random histories. MIRROR_HISTORIES sets how many."""

import asyncio
import os
from contextlib import asynccontextmanager
from functools import partial
from random import Random

import pytest

from tests.fakes.discord_history import Activity, in_store, on_server


async def act_out_of_order(sim, activity, random):
    """Deliver a stretch of activity with its message events shuffled and some of them repeated."""
    subscribers, events = sim.backend.subscribers, []
    [deliver] = subscribers
    subscribers[:] = [lambda *event: events.append(event)]
    act(sim, activity, random)
    subscribers[:] = [deliver]
    loose = [event for event in events if event[0].startswith("MESSAGE_")]
    events = [event for event in events if not event[0].startswith("MESSAGE_")]
    for event in loose + random.sample(loose, len(loose) // 10):
        events.insert(random.randint(0, len(events)), event)
    for event in events:
        deliver(*event)
    await sim.settle(catch_up=False)
    await asyncio.sleep(random.choice([0, 0.002, 0.02]))  # The mirror is left in mid-work.


@asynccontextmanager
async def shut_out(sim, guild, random):
    """Take one permission from the bot in every channel, while it is still at work."""
    backend, bot_id = sim.backend, sim.backend.bot_user.id
    permission = random.choice(["view_channel", "read_message_history", "manage_threads"])
    closed = list(backend.guilds[guild.id].channel_ids)
    for channel_id in closed:
        backend.deny(channel_id, bot_id, **{permission: True})
    yield
    await sim.settle()
    for channel_id in backend.channels.keys() & closed:
        backend.delete_overwrite(channel_id, bot_id)


def act(sim, activity, random):
    for _ in range(random.randint(5, 60)):
        sim.backend.advance_clock(random.choice([0.001, 1, 600, 40_000]))
        activity.step()


def texts(messages):
    return {(message_id, text) for message_id, (_, text, _) in messages.items()}


@pytest.mark.parametrize("seed", range(int(os.environ.get("MIRROR_HISTORIES", "3"))))
async def test_the_store_ends_equal_to_the_server(sim, server, stored, small_pages, seed):
    random, backend = Random(seed), sim.backend
    activity = Activity(backend, server.guild.id, [server.ana.id], random)
    missed = set()  # Only a rescan is sure to repair what changed while nobody listened.
    absences = [sim.offline, sim.disconnected, partial(shut_out, sim, server.guild, random)]
    for absence in random.sample(absences + 7 * [None], 10):
        if absence is None:
            await act_out_of_order(sim, activity, random)
            continue
        before = texts(on_server(backend))
        async with absence():
            act(sim, activity, random)
        missed.update(message_id for message_id, _ in before - texts(on_server(backend)))
    await sim.settle()
    expected, held = on_server(backend), await in_store(sim.library.database)
    assert expected.keys() <= held.keys()
    assert {message_id for message_id, _ in texts(held) - texts(expected)} <= missed

    backend.advance_clock(31 * 24 * 3600)
    sim.bot.mirror.upkeep()
    await sim.settle()
    assert await in_store(sim.library.database) == expected
    assert dict(await stored("id, name", "channels")) == {
        channel.id: channel.name for channel in backend.channels.values()
    }
