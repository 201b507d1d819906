from types import SimpleNamespace

import discord
import pytest


@pytest.fixture
async def town(sim):
    """A server with an open channel, a channel for staff, a member and one of the staff."""
    guild = sim.create_guild()
    staff = guild.create_role("staff")
    sees = discord.PermissionOverwrite(view_channel=True)
    staff_only = {
        guild.default_role: discord.PermissionOverwrite(view_channel=False),
        staff: sees,
        sim.bot.user: sees,
    }
    town = SimpleNamespace(
        guild=guild,
        staff=staff,
        general=guild.create_text_channel("general"),
        office=guild.create_text_channel("office", overwrites=staff_only),
        ana=guild.add_member(sim.create_user("ana")),
        sam=guild.add_member(sim.create_user("sam"), roles=[staff]),
    )
    await sim.settle()
    return town


@pytest.fixture
def interact(sim):
    """Run a harmless command, and give back the interaction as the bot received it."""

    async def interact(member, place):
        received = []

        async def on_interaction(interaction):
            received.append(interaction)

        sim.bot.add_listener(on_interaction)
        await member.slash(place, "help")
        sim.bot.remove_listener(on_interaction)
        return received[0]

    return interact
