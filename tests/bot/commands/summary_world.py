"""The server of the tests of /ask, with an admin, a place for summaries and a way to pass time."""

import re
from contextlib import asynccontextmanager

import discord

from tests.bot.commands import ask_world
from tests.fakes.gemini import FakeGemini
from tests.fakes.note_taker import faithful

HOUR, DAY = 3600, 86400


@asynccontextmanager
async def world(run_bot, fake=FakeGemini, **settings):
    """It is 00:00 UTC on 1 January 2026. Ada has Manage Server and is on the staff; Bo is not."""
    async with ask_world.world(run_bot, fake, **settings) as w:
        sim = w.sim
        admins = w.guild.create_role("admins", permissions=discord.Permissions(manage_guild=True))
        w.ada = w.guild.add_member(sim.create_user("Ada"), roles=[admins, w.role])
        w.bo = w.guild.add_member(sim.create_user("Bo"), roles=[admins])
        w.news = w.guild.create_text_channel("news")
        w.model.always(faithful)

        def say(text, channel=w.general, author=w.sam, **fields):
            return sim.backend.create_message(channel.id, author.id, text, **fields)

        async def wait(seconds):
            sim.backend.advance_clock(seconds)
            await sim.settle()

        async def tick(seconds=0):
            await wait(seconds)
            await sim.bot.scheduler.tick()

        w.say, w.wait, w.tick = say, wait, tick
        await wait(60)
        yield w


async def private(member, channel, command, /, **options):
    """The whole reply to a command, every part of which must be private."""
    parts = ask_world.everything(await member.slash(channel, command, **options))
    assert all(part.ephemeral for part in parts)
    return "\n".join(part.content for part in parts)


def posted(channel):
    """What the bot has said there for all to see."""
    return [m.content for m in channel.history() if m.author.bot and not m.flags.ephemeral]


def news_in(*texts):
    return re.findall(r"^- NEWS (\w+)", "\n".join(texts), re.MULTILINE)
