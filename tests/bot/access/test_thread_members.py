import asyncio

import discord
import pytest

from bot.access import live


@pytest.fixture
async def ticket(sim, town):
    """A private thread in the open channel, with Ana in it."""
    thread = sim.create_thread(town.general, "ticket", town.ana, private=True)
    await sim.settle()
    return thread


@pytest.fixture
def reads(sim, town):
    async def reads(member, thread):
        return thread.id in (await sim.bot.access.dm_scope(town.guild.id, member.id)).channel_ids

    return reads


def fetches(sim):
    return sum(request.path.endswith("/thread-members") for request in sim.http_requests)


def drop_silently(sim, thread, member):
    del sim.backend.get_thread(thread.id).thread_members[member.id]


async def test_only_members_and_thread_managers_read_a_private_thread(sim, town, ticket, reads):
    assert await reads(town.ana, ticket)
    assert not await reads(town.sam, ticket)
    managing = discord.Permissions(manage_threads=True).value
    sim.backend.edit_role(town.guild.id, town.staff.id, {"permissions": managing})
    assert await reads(town.sam, ticket)
    sim.backend.deny(town.general.id, town.ana.id, view_channel=True)
    assert not await reads(town.ana, ticket)


@pytest.mark.parametrize("cached", [True, False])
async def test_joining_and_leaving_count_at_once_with_no_new_request(
    sim, town, ticket, reads, cached
):
    assert await reads(town.ana, ticket)
    if not cached:
        sim.backend.archive(ticket.id)
        assert sim.bot.get_channel(ticket.id) is None
    sim.backend.add_thread_member(ticket.id, town.sam.id)
    sim.backend.remove_thread_member(ticket.id, town.ana.id)
    assert await reads(town.sam, ticket)
    assert not await reads(town.ana, ticket)
    assert fetches(sim) == 1


async def test_a_removal_that_overtakes_the_fetched_list_wins(
    sim, town, ticket, reads, monkeypatch
):
    fetch = sim.bot.http.get_thread_members

    async def overtaken(thread_id):
        listed = await fetch(thread_id)
        sim.backend.remove_thread_member(thread_id, town.ana.id)
        return listed

    monkeypatch.setattr(sim.bot.http, "get_thread_members", overtaken, raising=False)
    assert not await reads(town.ana, ticket)


async def test_a_removal_missed_while_the_bot_was_shut_out_is_noticed(sim, town, ticket, reads):
    assert await reads(town.ana, ticket)
    sim.backend.deny(town.general.id, sim.bot.user.id, view_channel=True)
    sim.backend.remove_thread_member(ticket.id, town.ana.id)
    sim.backend.delete_overwrite(town.general.id, sim.bot.user.id)
    assert not await reads(town.ana, ticket)


async def test_a_removal_missed_between_sessions_is_noticed(sim, town, ticket, reads):
    assert await reads(town.ana, ticket)
    drop_silently(sim, ticket, town.ana)
    sim.backend.emit("GUILD_CREATE", {"id": str(town.guild.id)})
    await sim.settle()
    assert not await reads(town.ana, ticket)


async def test_leaving_the_server_ends_membership(sim, town, ticket, reads):
    assert await reads(town.ana, ticket)
    town.guild.remove_member(town.ana)
    sim.backend.get_thread(ticket.id).thread_members.pop(town.ana.id, None)
    town.guild.add_member(town.ana.user)
    assert not await reads(town.ana, ticket)


async def test_a_bot_that_cannot_manage_threads_must_be_in_the_thread(sim, town, ticket, reads):
    bot_id = sim.bot.user.id
    sim.backend.deny(town.general.id, bot_id, manage_threads=True)
    assert not await reads(town.ana, ticket)
    sim.backend.add_thread_member(ticket.id, bot_id)
    assert await reads(town.ana, ticket)
    sim.backend.remove_thread_member(ticket.id, bot_id)
    assert not await reads(town.ana, ticket)


async def test_a_failed_fetch_means_no_and_is_tried_again(sim, town, ticket, reads):
    sim.inject_error("GET", "/channels/*/thread-members", status=503)
    assert not await reads(town.ana, ticket)
    assert await reads(town.ana, ticket)


async def test_many_unknown_threads_are_left_to_the_background(sim, town, interact, monkeypatch):
    monkeypatch.setattr(live, "FETCH_PAUSE_S", 0)
    count = live.FETCHES_PER_TURN + 5
    threads = [sim.create_thread(town.general, "t", town.ana, private=True) for _ in range(count)]
    await sim.settle()
    interaction = await interact(town.ana, threads[0])
    access = sim.bot.access

    scopes = await asyncio.gather(*(access.private_scope(interaction) for _ in range(3)))
    assert all(scope.channel_ids == {town.general.id, threads[0].id} for scope in scopes)
    assert fetches(sim) == 1

    await access.servers.sweep()
    assert len((await access.private_scope(interaction)).channel_ids) == count + 1
    assert fetches(sim) == count
