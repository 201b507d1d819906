"""The slash commands as a whole: where they work, and how they end at a shutdown."""

import asyncio
from contextlib import suppress
from typing import Any

import discord
from discord import app_commands

from bot.commands.errors import report_error, tell_instead

RESTARTING = "I am restarting. Try again in a minute."
# discord.py's names for the tasks that answer mentions, buttons and forms.
_HANDLERS = ("discord.py: on_", "discord-ui-modal-dispatch", "discord-ui-view-dispatch")


class Tree(app_commands.CommandTree[Any]):
    def __init__(self, client: discord.Client, **_defaults: object) -> None:
        super().__init__(
            client,
            allowed_contexts=app_commands.AppCommandContext(guild=True),
            allowed_installs=app_commands.AppInstallationType(guild=True),
        )
        self._running: dict[asyncio.Task[Any], discord.Interaction] = {}
        self._closing = False

    async def interaction_check(self, interaction: discord.Interaction, /) -> bool:
        if interaction.type is discord.InteractionType.autocomplete:
            return not self._closing
        if self._closing:
            await tell_instead(interaction, RESTARTING)
            return False
        if task := asyncio.current_task():
            self._running[task] = interaction
            task.add_done_callback(self._running.pop)
        return True

    async def on_error(
        self, interaction: discord.Interaction, error: app_commands.AppCommandError, /
    ) -> None:
        await report_error(interaction, error)

    async def drain(self, seconds: float) -> None:
        """Take no more commands. Those that do not finish in time tell their member so."""
        self._closing = True
        handlers = [task for task in asyncio.all_tasks() if task.get_name().startswith(_HANDLERS)]
        if under_way := [*self._running, *handlers]:
            await asyncio.wait(under_way, timeout=seconds)
        late = dict(self._running)
        for task in late:
            task.cancel()
        await asyncio.gather(*late, return_exceptions=True)
        for interaction in late.values():
            with suppress(discord.HTTPException):
                await tell_instead(interaction, RESTARTING)
