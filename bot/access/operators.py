"""Which servers a bot that anyone can add is meant for: those of the people who operate it."""

import discord

from bot.access.gatekeeper import UNKNOWN_MEMBER
from searchlib import Database


def operator_ids(application: discord.AppInfo) -> set[int]:
    """The application's owner, or its team without those who are merely invited."""
    if application.team is None:
        return {application.owner.id}
    accepted = discord.TeamMembershipState.accepted
    return {each.id for each in application.team.members if each.membership_state is accepted}


async def is_intended(application: discord.AppInfo, guild: discord.Guild) -> bool:
    """Whether the operators can be taken to want this server. Discord's failures are raised."""
    if not application.bot_public:
        return True
    for user_id in operator_ids(application):
        try:
            await guild.fetch_member(user_id)
        except discord.NotFound as error:
            if error.code != UNKNOWN_MEMBER:
                raise
        else:
            return True
    return False


async def stored_servers(database: Database) -> set[int]:
    return {server_id for (server_id,) in await database.rows("SELECT id FROM servers")}


def remedy(server_id: int) -> str:
    return (
        f"To serve it, add {server_id} to ALLOWED_SERVERS and restart, or join it with the "
        "account that owns the application."
    )
