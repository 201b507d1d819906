"""“Mark outdated” on a message's menu, and the way back."""

from functools import partial

import discord
from discord import app_commands
from discord.ext import commands

from bot.access.control import AccessControl
from bot.commands.confirmation import Confirmation
from bot.errors import UserError
from bot.posting.replies import Reply
from searchlib import Library

NOT_STORED = (
    "I do not have that message, so it is in no search or answer. "
    "If it is new or I am still loading this channel, try again later."
)
_OUTDATED = "marked outdated: it can still be found, but searches and answers flag it."


class OutdatedCommands(commands.Cog):
    def __init__(self, client: commands.Bot, library: Library, access: AccessControl) -> None:
        self._library = library
        self._access = access
        # A cog cannot declare a menu entry, so it is added by hand.
        menu = app_commands.ContextMenu(name="Mark outdated", callback=self._mark)
        menu.default_permissions = discord.Permissions(manage_messages=True)
        menu.guild_only = True
        client.tree.add_command(menu)

    async def _mark(self, interaction: discord.Interaction, message: discord.Message) -> None:
        _require_moderator(interaction)
        reply = await Reply.begin(interaction)
        scope = await self._access.private_scope(interaction)
        stored = await self._library.reader.messages(scope, [message.id])
        if not await self._library.writer.set_outdated(scope, message.id, True):
            raise UserError(NOT_STORED)
        state = "was already" if any(each.outdated for each in stored) else "is now"
        view = Confirmation("Mark as current", partial(self._lift, message), destructive=False)
        view.remove_item(view.cancel)
        await reply.finish(
            f"[That message]({message.jump_url}) {state} {_OUTDATED} "
            "To take that back later, choose Mark outdated on it again.",
            view,
        )

    async def _lift(self, message: discord.Message, interaction: discord.Interaction) -> str:
        _require_moderator(interaction)
        scope = await self._access.private_scope(interaction)
        if not await self._library.writer.set_outdated(scope, message.id, False):
            raise UserError(NOT_STORED)
        return f"[That message]({message.jump_url}) is no longer marked outdated."


def is_moderator(interaction: discord.Interaction) -> bool:
    return interaction.permissions.manage_messages or interaction.permissions.administrator


def _require_moderator(interaction: discord.Interaction) -> None:
    """Default permissions only hide a command, and a server can open it to anyone."""
    if not is_moderator(interaction):
        raise UserError("This needs the Manage Messages permission here. Ask a moderator to do it.")
