"""`/help`: the commands that this member can use, and whom to tell of a problem."""

from collections.abc import Iterator
from typing import Any

import discord
from discord import app_commands
from discord.ext import commands

from bot.posting.replies import send_private

INTRODUCTION = (
    "I remember this server's messages, and link to them when I answer. "
    "You only ever see what you could open in Discord yourself."
)


class HelpCommands(commands.Cog):
    def __init__(self, tree: app_commands.CommandTree[Any], contact: str | None) -> None:
        self._tree = tree
        self._contact = contact

    @app_commands.command(description="See what you can do with this bot")
    async def help(self, interaction: discord.Interaction) -> None:
        contact = self._contact or _owner_mention(interaction.client)
        report = f"To report a problem with this bot, contact {contact}"
        lines = [INTRODUCTION, "", *self._lines(interaction.permissions), "", report]
        await send_private(interaction, "\n".join(lines))

    def _lines(self, held: discord.Permissions) -> Iterator[str]:
        usable = [
            command
            for command in self._tree.get_commands()
            if held.administrator or held >= (command.default_permissions or discord.Permissions())
        ]
        # Everyone's commands come before the admins'.
        for command in sorted(usable, key=lambda each: each.default_permissions is not None):
            if isinstance(command, app_commands.ContextMenu):
                yield f"**{command.name}**: right-click a {command.type.name}, then Apps"
                continue
            parts = (
                command.walk_commands() if isinstance(command, app_commands.Group) else [command]
            )
            for each in parts:
                if isinstance(each, app_commands.Command):
                    yield f"`/{each.qualified_name}` {each.description}"


def _owner_mention(client: discord.Client) -> str:
    """A team's application is owned by a stand-in account that nobody reads."""
    application = client.application
    assert application is not None
    return f"<@{application.team.owner_id if application.team else application.owner.id}>"
