"""The Discord client, and the one place where the bot's features are put together."""

import sys
from typing import Any

import discord
import structlog
from discord.ext import commands

from bot.access.control import AccessControl
from bot.access.served import ServedServers
from bot.assistant.answerer import Answerer
from bot.assistant.loop import Assistant
from bot.assistant.summaries.summariser import Summariser
from bot.commands.admin import AdminCommands
from bot.commands.ask import AskCommands
from bot.commands.digest import DigestCommands
from bot.commands.help import HelpCommands
from bot.commands.outdated import OutdatedCommands
from bot.commands.privacy import PrivacyCommands
from bot.commands.schedule import ScheduleCommands
from bot.commands.search import SearchCommands
from bot.commands.summary import SummaryCommands
from bot.commands.tree import Tree
from bot.config.settings import Settings
from bot.mirror.mirror import Mirror
from bot.posting.retraction import Retraction
from bot.runtime.portal import INTENTS
from bot.runtime.supervision import supervise
from bot.schedules.scheduler import Scheduler
from searchlib import Library, SearchError

log = structlog.get_logger()


class Client(commands.Bot):
    tree: Tree

    def __init__(self, settings: Settings, library: Library, assistant: Assistant) -> None:
        super().__init__(
            command_prefix=(),
            help_command=None,
            tree_cls=Tree,
            intents=INTENTS,
            allowed_mentions=discord.AllowedMentions.none(),
            max_messages=None,  # Postgres holds the messages.
        )
        self.library = library
        self.served = ServedServers(self, library.database, settings.allowed_servers)
        self.mirror = Mirror(self, library, settings, settings.data_dir / "unwritten")
        self.access = AccessControl(self, library)
        self.retraction = Retraction(self, library, self.mirror.confirmer)
        summariser = Summariser(library, assistant, self.mirror.confirmer)
        self.scheduler = Scheduler(self, library, summariser, self.access, self.mirror)

    @property
    def guilds(self) -> list[discord.Guild]:
        return [guild for guild in super().guilds if guild.id in self.served]

    def get_guild(self, server_id: int, /) -> discord.Guild | None:
        return super().get_guild(server_id) if server_id in self.served else None

    def dispatch(self, event: str, /, *args: Any, **kwargs: Any) -> None:
        if not args or self.served.lets_through(event, args[0]):
            super().dispatch(event, *args, **kwargs)

    async def work(self) -> None:
        """Do all the background work, until cancelled."""
        await supervise(
            {
                "library": self.library.run,
                "servers": self.served.run,
                "mirror": self.mirror.run,
                "access": self.access.run,
                "retraction": self.retraction.run,
                "schedules": self.scheduler.run,
            }
        )

    async def setup_hook(self) -> None:
        await self.served.load()
        log.info("Registered the commands", commands=len(await self.tree.sync()))

    async def on_ready(self) -> None:
        log.info("Connected to Discord", bot=str(self.user), servers=len(self.guilds))

    async def on_guild_join(self, guild: discord.Guild) -> None:
        log.info("Joined a server", server=guild.id)

    async def on_message(self, message: discord.Message, /) -> None:
        """There are no prefix commands to look for."""

    async def on_error(self, event_method: str, /, *args: Any, **kwargs: Any) -> None:
        if isinstance(error := sys.exception(), SearchError):
            log.warning("An event was dropped", handler=event_method, reason=str(error))
        else:
            log.error("An event was dropped", handler=event_method, exc_info=error)


async def create_client(settings: Settings, library: Library, assistant: Assistant) -> Client:
    """Build the client with every command. It neither connects nor starts any work."""
    client = Client(settings, library, assistant)
    mirror, access, scheduler = client.mirror, client.access, client.scheduler
    model_name = assistant.model_name if assistant.available else None
    for cog in (
        mirror,
        AskCommands(client, Answerer(library, assistant, mirror.confirmer), access, mirror),
        SummaryCommands(scheduler.summariser, access),
        DigestCommands(scheduler, access),
        PrivacyCommands(library, mirror, scheduler, model_name),
        SearchCommands(library, access, assistant.zones, mirror.confirmer),
        OutdatedCommands(client, library, access),
        HelpCommands(client.tree),
        ScheduleCommands(scheduler, access),
        AdminCommands(library, access, mirror, assistant),
    ):
        await client.add_cog(cog)
    return client
