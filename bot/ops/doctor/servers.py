"""Connect to Discord once, and check the token, the intents and each server's channels."""

import asyncio
from collections.abc import Iterator

import discord

from bot.access.served import is_intended, remedy
from bot.config.settings import Settings
from bot.errors import UserError
from bot.mirror.channels import message_channels, readable
from bot.ops.doctor.finding import Finding, Findings, Verdict
from bot.runtime.portal import INTENTS, PORTAL, explained, invite_link
from bot.runtime.supervision import first_of

CONNECT_SECONDS = 60
LISTED_CHANNELS = 10


async def check_discord(settings: Settings, stored: set[int]) -> Findings:
    if not settings.discord_token:
        raise UserError("DISCORD_TOKEN is not set. `backscroll run` explains how to get one.")
    async with discord.Client(
        intents=INTENTS, chunk_guilds_at_startup=False, guild_ready_timeout=0.5
    ) as client:
        with explained():
            async with asyncio.timeout(CONNECT_SECONDS):
                await client.login(settings.discord_token.get_secret_value())
            yield Finding(Verdict.OK, "Discord", f"The token is {client.user}'s.")
            async with asyncio.timeout(CONNECT_SECONDS):
                await first_of(client.connect(reconnect=False), client.wait_until_ready())
        yield Finding(Verdict.OK, "Discord", "Both privileged intents are on.")
        assert client.application is not None
        for finding in _check_application(client.application, len(client.guilds)):
            yield finding
        for guild in client.guilds:
            served = guild.unavailable or guild.id in stored | settings.allowed_servers
            with explained():
                served = served or await is_intended(client.application, guild)
            if served:
                yield check_server(guild, settings.excluded_channels)
            else:
                text = (
                    f"{guild.name} is not served, since anyone could have added the bot to it. "
                    f"{remedy(guild.id)} Turning off Public Bot would let it in too."
                )
                yield Finding(Verdict.NOTE, "Server", text)


def _check_application(application: discord.AppInfo, servers: int) -> Iterator[Finding]:
    if application.interactions_endpoint_url:
        text = (
            f"Commands go to a web address, not here. Clear Interactions Endpoint URL at {PORTAL}."
        )
        yield Finding(Verdict.FAIL, "Discord", text)
    if application.bot_public:
        text = (
            "Anyone can add this bot, so it serves only the servers that are stored, that you are "
            f"in, or that ALLOWED_SERVERS lists. To stop others adding it, open {PORTAL}, set "
            "Install Link to None, and turn off Public Bot."
        )
        yield Finding(Verdict.NOTE, "Discord", text)
    if not servers:
        text = f"The bot is in no server. Add it with {invite_link(application.id)}"
        yield Finding(Verdict.FAIL, "Discord", text)


def check_server(guild: discord.Guild, excluded: frozenset[int]) -> Finding:
    if guild.unavailable:
        return Finding(Verdict.NOTE, "Server", f"Discord has an outage for {guild.id}. Try later.")
    wanted = [c for c in message_channels(guild) if excluded.isdisjoint({c.id, c.category_id})]
    closed = [channel for channel in wanted if not readable(channel)]
    text = f"{guild.name}: the bot reads {len(wanted) - len(closed)} of {len(wanted)} channels."
    if not closed:
        return Finding(Verdict.OK, "Server", text)
    # Discord withholds the name of a channel that the bot cannot view.
    names = [
        f"#{channel.name}" if channel.permissions_for(guild.me).view_channel else str(channel.id)
        for channel in closed[:LISTED_CHANNELS]
    ]
    more = f" and {len(closed) - len(names)} more" if len(closed) > len(names) else ""
    return Finding(
        Verdict.FAIL if len(closed) == len(wanted) else Verdict.NOTE,
        "Server",
        f"{text} Not read: {', '.join(names)}{more}. To include one, give the bot a role that has "
        "View Channel and Read Message History there (and Connect, for a voice channel).",
    )
