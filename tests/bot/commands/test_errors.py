import asyncio

import discord
import pytest

from bot.commands import errors
from bot.commands.tree import RESTARTING
from bot.errors import UserError
from bot.posting.replies import Reply
from searchlib import StoreError


@pytest.fixture
async def use(sim):
    """Add a command with the given body, and have a member use it."""
    guild = sim.create_guild()
    general = guild.create_text_channel("general")
    ana = guild.add_member(sim.create_user("ana"))
    bodies = []

    @sim.bot.tree.command(description="A test")
    async def trial(interaction: discord.Interaction):
        await bodies.pop()(interaction)

    await sim.bot.tree.sync()

    async def use(body):
        bodies.append(body)
        return await ana.slash(general, "trial")

    use.channel = general
    return use


async def test_each_failure_gets_its_own_private_reply(use, sim):
    for error, said in [
        (UserError("No **such** thing in <#12>."), r"No \*\*such\*\* thing in <#12>."),
        (StoreError("host db.internal is down"), errors.UNAVAILABLE),
        (KeyError("a private remark"), errors.UNEXPECTED),
    ]:

        async def fail(_interaction, error=error):
            raise error

        reply = (await use(fail)).response
        assert (reply.content, reply.ephemeral) == (said, True)
    assert [type(each.original) for each in sim.errors] == [StoreError, KeyError]


@pytest.mark.parametrize("public", [False, True])
async def test_a_failure_leaves_no_placeholder_and_nothing_public(use, sim, public):
    async def fail_late(interaction):
        await Reply.begin(interaction, public=public)
        raise UserError("Too late.")

    await use(fail_late)
    messages = sim.backend.messages[use.channel.id].values()
    assert [(each.content, each.is_ephemeral) for each in messages] == [("Too late.", True)]


async def test_a_command_that_outlasts_the_shutdown_says_so_and_no_new_one_starts(use, sim):
    started = asyncio.Event()

    async def hang(interaction):
        await Reply.begin(interaction)
        started.set()
        await asyncio.Future()

    slow = asyncio.create_task(use(hang))
    await started.wait()
    with sim.time_context():
        await sim.bot.tree.drain(0)
    assert (await slow).response.content == RESTARTING
    assert (await use(hang)).response.content == RESTARTING


async def test_a_shutdown_waits_for_other_handlers_too(sim):
    finished = []

    @sim.bot.listen()
    async def on_trial():
        await asyncio.to_thread(int)
        finished.append(True)

    sim.bot.dispatch("trial")
    await sim.bot.tree.drain(30)
    assert finished
