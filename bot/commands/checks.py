"""Who counts as an admin."""

import discord

from bot.errors import UserError


def require_admin(interaction: discord.Interaction) -> None:
    """Refuse anyone without Manage Server.

    A command's default permissions only hide it, and a server can open it to anyone.
    """
    permissions = interaction.permissions
    if not (permissions.manage_guild or permissions.administrator):
        raise UserError("This needs the Manage Server permission. Ask an admin to do it.")
