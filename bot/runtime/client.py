"""The Discord client, and the composition root, where the bot's services are put together."""

import sys
from functools import partial
from typing import Any

import discord
import structlog
from discord.ext import commands

from bot.access.control import AccessControl
from bot.access.mentions import MentionChannels
from bot.access.served import ServedServers
from bot.assistant.loop import Assistant
from bot.commands.admin import AdminCommands
from bot.commands.ask import AskCommands, answer_buttons
from bot.commands.digest import DigestCommands
from bot.commands.help import HelpCommands
from bot.commands.helpdesk import HelpdeskCommands
from bot.commands.mark_answer import MarkAnswerCommands
from bot.commands.mention import MentionQuestions
from bot.commands.outdated import OutdatedCommands
from bot.commands.pointer import Pointers
from bot.commands.privacy import PrivacyCommands
from bot.commands.schedule import ScheduleCommands
from bot.commands.search import SearchCommands
from bot.commands.summary import SummaryCommands, SummaryReplies
from bot.commands.time_choices import TimeChoices
from bot.commands.tree import Tree
from bot.config.settings import Settings
from bot.helpdesk.insights import Insights
from bot.helpdesk.responder import Responder
from bot.helpdesk.store import HelpdeskStore
from bot.mirror.mirror import Mirror
from bot.posting.delivery import Publisher
from bot.posting.posts import Posts
from bot.posting.retraction import Retraction
from bot.runtime.portal import INTENTS
from bot.runtime.retention import Retention
from bot.runtime.services import Services
from bot.runtime.supervision import supervise
from bot.schedules.delivery import Delivery
from bot.schedules.scheduler import Scheduler
from bot.schedules.store import ScheduleStore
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
        self.mirror = mirror = Mirror(self, library, settings, settings.data_dir / "unwritten")
        self.access = access = AccessControl(self, library)

        services = Services(settings, library, assistant, mirror.confirmer)
        asking, summariser, new_gate = services.asking, services.summariser, services.new_gate
        turns, zones, budget = services.turns, services.zones, assistant.budget
        feedback = services.feedback
        posts, mentions = Posts(library), MentionChannels(library.database)
        publisher = Publisher(posts)
        summaries = SummaryReplies(summariser, access, budget, publisher)
        self.retraction = Retraction(self, posts, new_gate)
        helpdesk = HelpdeskStore(library, settings)
        self.responder = Responder(
            self, helpdesk, asking, access, mirror, new_gate, publisher, answer_buttons
        )
        self.retention = Retention(library, posts, turns, services.stages, helpdesk, feedback)
        self.schedules = schedules = ScheduleStore(library.database)
        new_delivery = partial(Delivery, self, summariser, posts, new_gate)
        scheduler = self.scheduler = Scheduler(
            self, library, schedules, new_delivery, access, mirror
        )

        model, clock = assistant.model_name, library.clock
        times = TimeChoices(zones, clock)
        self.features = (
            mirror,
            AskCommands(asking, access, publisher, posts, feedback),
            MentionQuestions(asking, access, publisher, posts, mentions, mirror),
            Pointers(access, mentions),
            SummaryCommands(summariser, summaries, access, new_gate, times),
            DigestCommands(
                scheduler,
                schedules,
                summariser,
                summaries,
                access,
                budget,
                zones,
                new_gate,
                clock,
                times,
            ),
            PrivacyCommands(library, mirror, turns, feedback, schedules, scheduler, model),
            SearchCommands(library, access, zones, new_gate, times),
            OutdatedCommands(self, library, access),
            MarkAnswerCommands(self, library, access, mirror),
            HelpCommands(self.tree, settings.support_contact),
            ScheduleCommands(scheduler, schedules, access, budget, zones, new_gate, clock, times),
            HelpdeskCommands(helpdesk, access, mirror, new_gate, publisher),
            AdminCommands(
                library,
                access,
                mirror,
                budget,
                zones,
                turns,
                posts,
                mentions,
                Insights(feedback, new_gate),
                times,
                model,
            ),
        )

    @property
    def guilds(self) -> list[discord.Guild]:
        return [guild for guild in super().guilds if guild.id in self.served]

    def get_guild(self, server_id: int, /) -> discord.Guild | None:
        return super().get_guild(server_id) if server_id in self.served else None

    def dispatch(self, event: str, /, *args: Any, **kwargs: Any) -> None:
        if args and _is_direct(args[0]):
            # Nothing of a direct message is stored, so no other listener hears of one.
            if event == "message":
                super().dispatch("direct_message", *args)
        elif not args or self.served.lets_through(event, args[0]):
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
                "retention": self.retention.run,
                "schedules": self.scheduler.run,
                "helpdesk": self.responder.run,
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


def _is_direct(subject: object) -> bool:
    if isinstance(subject, discord.Message):
        return subject.channel.type is discord.ChannelType.private
    about_a_message = (discord.RawMessageUpdateEvent, discord.RawMessageDeleteEvent)
    return isinstance(subject, about_a_message) and subject.guild_id is None


async def create_client(settings: Settings, library: Library, assistant: Assistant) -> Client:
    """Build the client with every command. It neither connects nor starts any work."""
    client = Client(settings, library, assistant)
    for cog in client.features:
        await client.add_cog(cog)
    return client
