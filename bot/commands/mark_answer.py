"""“Mark as answer” on a message's menu, and the way back."""

from functools import partial

import discord
from discord import app_commands
from discord.ext import commands

from bot.access.control import AccessControl
from bot.commands.confirmation import Confirmation
from bot.commands.outdated import NOT_STORED, is_moderator
from bot.errors import UserError
from bot.mirror.mirror import Mirror
from bot.posting.replies import Reply
from searchlib import Library


class MarkAnswerCommands(commands.Cog):
    def __init__(
        self, client: commands.Bot, library: Library, access: AccessControl, mirror: Mirror
    ) -> None:
        self._library = library
        self._access = access
        self._mirror = mirror
        menu = app_commands.ContextMenu(name="Mark as answer", callback=self._mark)
        menu.guild_only = True
        client.tree.add_command(menu)

    async def _mark(self, interaction: discord.Interaction, message: discord.Message) -> None:
        _require_author_or_moderator(interaction)
        if message.id == message.channel.id:
            raise UserError("That is the post's question. Choose the message that answered it.")
        if message.author == interaction.client.user:
            raise UserError("That is my own reply. Follow its link, and mark the message there.")
        reply = await Reply.begin(interaction)
        await self._mirror.flush()
        await self._set(interaction, message, True)
        view = Confirmation("Remove the mark", partial(self._lift, message), destructive=False)
        view.remove_item(view.cancel)
        await reply.finish(
            f"[That message]({message.jump_url}) is marked as the answer: I will show it first to "
            "anyone with the same question. To take that back later, choose Mark as answer on it "
            "again.",
            view,
        )

    async def _lift(self, message: discord.Message, interaction: discord.Interaction) -> str:
        _require_author_or_moderator(interaction)
        await self._set(interaction, message, False)
        return f"[That message]({message.jump_url}) is no longer marked as the answer."

    async def _set(
        self, interaction: discord.Interaction, message: discord.Message, marked: bool
    ) -> None:
        scope = await self._access.private_scope(interaction)
        if not await self._library.writer.set_answer(scope, message.id, marked):
            raise UserError(NOT_STORED)


def _require_author_or_moderator(interaction: discord.Interaction) -> None:
    place = interaction.channel
    opened_it = isinstance(place, discord.Thread) and place.owner_id == interaction.user.id
    if not (opened_it or is_moderator(interaction)):
        raise UserError("Only whoever opened this post, or a moderator, can mark its answer.")
