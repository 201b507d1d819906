"""A server with a private channel, for the tests of /ask. Everything hidden says ZORBLAX."""

from contextlib import asynccontextmanager
from types import SimpleNamespace

import discord

from tests.fakes.chat import Calls
from tests.fakes.gemini import FakeGemini

MARK = "zorblax"
NOT_SECRET = "Which Friday is it?"  # the search for this question finds nothing hidden
VOTES = ["Helped", "Didn't help"]
SEARCH = Calls(("search_messages", {"phrasings": ["release date", "when do we ship"]}))


@asynccontextmanager
async def world(run_bot, fake=FakeGemini, **settings):
    """Ana is an ordinary member and Sam is on the staff."""
    async with fake() as model, run_bot(**model.settings | settings) as sim:
        guild = sim.create_guild()
        role = guild.create_role("staff")
        general = guild.create_text_channel("general")
        staff = guild.create_text_channel(
            f"{MARK}-room",
            topic=f"{MARK} topic",
            overwrites={
                guild.default_role: discord.PermissionOverwrite(view_channel=False),
                role: discord.PermissionOverwrite(view_channel=True),
            },
        )
        sim.backend.add_member_role(guild.id, sim.backend.bot_user.id, role.id)
        ana = guild.add_member(sim.create_user("Ana"))
        sam = guild.add_member(sim.create_user("Sam"), roles=[role])
        spy = guild.add_member(sim.create_user(f"{MARK}-author"), roles=[role])
        await sim.settle()
        fact = await sam.send(general, "The release date is Friday")
        secret = await spy.send(staff, f"The real release date is {MARK} day")

        async def sweep():
            await sim.bot.retraction.sweep()
            await sim.bot.retention.sweep()

        yield SimpleNamespace(**locals())


def citing(words, text="It is Friday"):
    return lambda request: f"{text} [{request.handle(words)}]."


def posts(channel, viewer):
    """What the bot has said in a channel, as one member sees it."""
    return [message for message in channel.history(viewer=viewer) if message.author.bot]


def everything(result):
    return [message for message in (result.response, *result.followups) if message]


def labels(message):
    message = getattr(message, "message", message)
    return [button.label for row in message.components for button in row.children]
