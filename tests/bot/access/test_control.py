import asyncio
from datetime import timedelta

import discord
import pytest
from simcord.backend.models import Overwrite
from simcord.enums import OverwriteType

from bot.access import live
from bot.access.errors import AccessUnknownError, CannotPostError, NotMemberError
from bot.access.server import HISTORY


async def test_a_member_has_their_channels_with_active_and_archived_threads(sim, town, interact):
    forum = town.guild.create_forum_channel("help")
    town.guild.create_category("not a source")
    post = sim.create_thread(forum, "post", town.ana)
    old = sim.create_thread(town.general, "old", town.ana)
    secret = sim.create_thread(town.office, "secret", town.sam)
    sim.backend.archive(old.id)
    await sim.restart()
    assert sim.bot.get_channel(old.id) is None

    everyone = {town.general.id, forum.id, post.id, old.id}
    for member, expected in (
        (town.ana, everyone),
        (town.sam, {*everyone, town.office.id, secret.id}),
    ):
        scope = await sim.bot.access.private_scope(await interact(member, town.general))
        assert (scope.channel_ids, scope.unconfirmed) == (expected, False)


async def test_a_recheck_sees_a_role_lost_since_the_request(sim, town, interact):
    interaction = await interact(town.sam, town.general)
    assert town.office.id in (await sim.bot.access.private_scope(interaction)).channel_ids
    sim.backend.remove_member_role(town.guild.id, town.sam.id, town.staff.id)
    assert town.office.id not in (await sim.bot.access.private_scope(interaction)).channel_ids
    town.guild.remove_member(town.sam)
    with pytest.raises(NotMemberError):
        await sim.bot.access.private_scope(interaction)


async def test_a_public_reply_draws_on_what_the_channels_readers_and_the_asker_share(
    sim, town, interact
):
    access = sim.bot.access
    in_general, in_office = [await interact(town.sam, each) for each in (town.general, town.office)]
    assert (await access.public_scope(in_general)).channel_ids == {town.general.id}
    assert (await access.public_scope(in_office)).channel_ids == {town.general.id, town.office.id}

    sim.backend.deny(town.office.id, town.sam.id, send_messages=True)
    assert access.can_post(in_general)
    assert not access.can_post(in_office)
    with pytest.raises(CannotPostError, match="You cannot post"):
        await access.public_scope(in_office)


async def test_a_channel_hidden_from_the_bot_is_no_destination_and_no_source(sim, town, interact):
    lobby = town.guild.create_text_channel("lobby")
    thread = sim.create_thread(lobby, "thread", town.ana)
    boss = town.guild.create_role("boss", permissions=discord.Permissions(administrator=True))
    sim.backend.add_member_role(town.guild.id, town.sam.id, boss.id)
    await sim.settle()
    sim.backend.deny(lobby.id, sim.bot.user.id, view_channel=True)
    access = sim.bot.access
    for place in lobby, thread:
        interaction = await interact(town.sam, place)
        assert not access.can_post(interaction)
        with pytest.raises(CannotPostError, match="I cannot see"):
            await access.public_scope(interaction)
        with pytest.raises(CannotPostError, match="I cannot see"):
            await access.audience_scope(town.guild.id, place.id)
        private = await access.private_scope(interaction)
        assert private.channel_ids == {town.general.id, town.office.id}


async def test_made_up_overwrites_are_not_trusted_when_the_bot_becomes_an_administrator(sim, town):
    lobby = town.guild.create_text_channel("lobby")
    sim.backend.deny(lobby.id, sim.bot.user.id, view_channel=True)
    await sim.settle()
    # The role's update has arrived, and the channel's has not.
    sim.bot.get_guild(town.guild.id).me.top_role._permissions = discord.Permissions.all().value
    with pytest.raises(CannotPostError):
        await sim.bot.access.audience_scope(town.guild.id, lobby.id)


async def test_the_bots_own_role_is_not_part_of_an_audience(sim, town):
    own_role = town.guild.me.top_role
    sim.backend.deny(town.general.id, own_role.id, read_message_history=True)
    sim.backend.set_overwrite(
        town.general.id, Overwrite(sim.bot.user.id, OverwriteType.MEMBER, allow=HISTORY)
    )
    scope = await sim.bot.access.audience_scope(town.guild.id, town.office.id)
    assert scope.channel_ids == {town.general.id, town.office.id}


async def test_an_overwrite_for_an_uncached_member_still_narrows_an_audience(sim, town):
    sim.backend.deny(town.general.id, sim.create_user("away").id, view_channel=True)
    scope = await sim.bot.access.audience_scope(town.guild.id, town.office.id)
    assert scope.channel_ids == {town.office.id}


async def test_voice_and_stage_text_need_connect_which_a_timeout_takes(sim, town):
    async def scope(member):
        return (await sim.bot.access.dm_scope(town.guild.id, member.id)).channel_ids

    rooms = {town.guild.create_voice_channel("voice").id, town.guild.create_stage_channel("s").id}
    assert rooms < await scope(town.ana)
    for room in rooms:
        sim.backend.deny(room, town.ana.id, connect=True)
    assert await scope(town.ana) == {town.general.id}

    until = (sim.now() + timedelta(hours=1)).isoformat()
    sim.backend.get_member(town.guild.id, town.sam.id).timed_out_until = until
    assert await scope(town.sam) == {town.general.id, town.office.id}
    sim.backend.advance_clock(3601)
    assert rooms < await scope(town.sam)


async def test_a_guest_gets_nothing(sim, town, interact):
    interaction = await interact(town.ana, town.general)
    interaction.user._flags = discord.MemberFlags(guest=True).value  # simcord has no guests
    assert not (await sim.bot.access.private_scope(interaction)).channel_ids


async def test_age_restricted_sources_are_used_only_in_age_restricted_places(sim, town, interact):
    adult = town.guild.create_text_channel("adult")
    sim.backend.restrict_by_age(adult.id)
    thread = sim.create_thread(adult, "thread", town.ana)
    await sim.settle()
    access = sim.bot.access
    inside, outside = await interact(town.ana, thread), await interact(town.ana, town.general)
    for scope in await access.private_scope(inside), await access.public_scope(inside):
        assert scope.channel_ids == {town.general.id, adult.id, thread.id}
    for scope in (
        await access.private_scope(outside),
        await access.public_scope(outside),
        await access.dm_scope(town.guild.id, town.ana.id),
    ):
        assert scope.channel_ids == {town.general.id}


async def test_a_digest_asks_discord_and_tells_leaving_from_a_failure(sim, town):
    access, server_id = sim.bot.access, town.guild.id
    sim.backend.get_member(server_id, town.sam.id).role_ids.clear()  # no event
    assert (await access.dm_scope(server_id, town.sam.id)).channel_ids == {town.general.id}
    sim.inject_error("GET", "/guilds/*/members/*", status=503)
    with pytest.raises(AccessUnknownError):
        await access.dm_scope(server_id, town.sam.id)
    town.guild.remove_member(town.sam)
    with pytest.raises(NotMemberError):
        await access.dm_scope(server_id, town.sam.id)


async def test_a_scope_waits_for_a_dropped_gateway_and_is_refused_if_it_stays_down(
    sim, town, monkeypatch
):
    def scope():
        return sim.bot.access.audience_scope(town.guild.id, town.office.id)

    sim.bot.dispatch("disconnect")
    await sim.settle()
    with monkeypatch.context() as patch:
        patch.setattr(live, "RECONNECT_WAIT_S", 0)
        with pytest.raises(AccessUnknownError):
            await scope()

    waiting = asyncio.create_task(scope())
    await sim.settle()
    sim.backend.deny(town.general.id, town.staff.id, view_channel=True)  # replayed on resuming
    sim.backend.emit("RESUMED", {})
    assert (await waiting).channel_ids == {town.office.id}


async def test_exclusions_and_other_servers_stay_out(sim, town):
    category = town.guild.create_category("archive")
    inside = town.guild.create_text_channel("inside", category=category)
    sim.create_thread(inside, "thread", town.ana)
    other = sim.create_guild()
    other.add_member(town.ana.user)
    sim.create_thread(other.create_text_channel("elsewhere"), "thread", town.ana)
    await sim.settle()
    await sim.library.rules.exclude(category.id)
    scope = await sim.bot.access.dm_scope(town.guild.id, town.ana.id)
    assert scope.channel_ids == {town.general.id}
