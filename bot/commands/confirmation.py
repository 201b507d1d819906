"""Ask before doing something that cannot be undone."""

from collections.abc import Awaitable, Callable
from typing import Any

import discord

from bot.commands.errors import report_error

TIMEOUT_S = 300

Action = Callable[[discord.Interaction], Awaitable[str]]


class Confirmation(discord.ui.View):
    """A button that runs an action once and shows its outcome, and one that backs out.

    It belongs on a private message, where only the person who asked can press it.
    """

    def __init__(self, label: str, action: Action, *, destructive: bool = True) -> None:
        super().__init__(timeout=TIMEOUT_S)
        self._action = action
        self.confirm.label = label
        if not destructive:
            self.confirm.style = discord.ButtonStyle.primary

    @discord.ui.button(style=discord.ButtonStyle.danger)
    async def confirm(self, interaction: discord.Interaction, _: discord.ui.Button[Any]) -> None:
        self.stop()
        await interaction.response.edit_message(content="Working…", view=None)
        outcome = "That did not go through."
        try:
            outcome = await self._action(interaction)
        finally:
            await interaction.edit_original_response(content=outcome)

    @discord.ui.button(label="Cancel")
    async def cancel(self, interaction: discord.Interaction, _: discord.ui.Button[Any]) -> None:
        self.stop()
        await interaction.response.edit_message(content="Nothing was changed.", view=None)

    async def on_error(
        self, interaction: discord.Interaction, error: Exception, _: discord.ui.Item[Any], /
    ) -> None:
        await report_error(interaction, error)
