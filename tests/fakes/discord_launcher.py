"""`python discord_launcher.py URL COMMAND...` runs backscroll against a loopback Discord."""

import sys

import discord
import yarl

from bot.cli.main import run_command


def point_at(url):
    discord.http.Route.BASE = f"{url}/api/v10"
    discord.gateway.DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(url.replace("http", "ws"))


def shorten_waits():
    """Spare tests the seconds that discord.py waits before IDENTIFY and after the last server."""
    construct = discord.Client.__init__

    def construct_impatient(self, **options):
        construct(self, **{**options, "guild_ready_timeout": 0.1})

    async def identify_at_once(self, shard_id, *, initial=False):
        pass

    discord.Client.__init__ = construct_impatient
    discord.Client.before_identify_hook = identify_at_once


if __name__ == "__main__":
    point_at(sys.argv[1])
    shorten_waits()
    sys.exit(run_command(sys.argv[2:]))
