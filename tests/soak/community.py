"""A server whose members write, ask and subscribe. Whatever is for staff alone says MARK."""

import asyncio
import itertools
import re
from datetime import timedelta

import discord

from tests.fakes.discord_history import Activity

MARK = "zorblax"
QUESTION = "quux"  # in every question and query
OUTSIDER = "outsider"  # in the questions whose answers must not draw on the hidden channel
WRITTEN = re.compile(rf"\bword\d+|{MARK}|{QUESTION}", re.IGNORECASE)  # in all that members write
NEWS = re.compile(r"NEWS release (word\d+)")  # what the model puts in summaries
SCHEDULES = 4  # two for channels and two digests
HISTORY = 8000  # messages: the run takes them past the number at which vectors get compact codes
_MOST_PLACES = 10  # each costs requests after every reconnection


class _Churn(Activity):
    def step(self):
        super().step()
        places = [each for each in self._own if each in self._backend.channels]
        if len(places) > _MOST_PLACES:
            self._backend.delete_channel(self._random.choice(places))


class Community:
    """Ana is an ordinary member, Sam is on the staff, and Ada is an admin on the staff."""

    def __init__(self, world, random):
        self.backend = world.backend
        self._random = random
        self._numbers = itertools.count()
        self.acting = asyncio.Lock()  # simcord lets one member act at a time.
        self.backend.advance_clock(-timedelta(days=100).total_seconds())
        guild = world.create_guild()
        staff = guild.create_role("staff")
        admins = guild.create_role("admins", permissions=discord.Permissions(manage_guild=True))
        self.backend.add_member_role(guild.id, self.backend.bot_user.id, staff.id)
        self.ana = guild.add_member(world.create_user("Ana"))
        self.sam = guild.add_member(world.create_user("Sam"), roles=[staff])
        self.ada = guild.add_member(world.create_user("Ada"), roles=[staff, admins])
        self._spy = guild.add_member(world.create_user(f"{MARK}-author"), roles=[staff])
        self.general, self.news, self.archive = map(
            guild.create_text_channel, ("general", "news", "archive")
        )
        overwrites = {
            guild.default_role: discord.PermissionOverwrite(view_channel=False),
            staff: discord.PermissionOverwrite(view_channel=True),
        }
        self.hidden = guild.create_text_channel(f"{MARK}-room", overwrites=overwrites)
        self._hidden_thread = world.create_thread(self.hidden, f"{MARK}-thread", self._spy)
        for _ in range(HISTORY):
            self.backend.advance_clock(60)
            self.say(
                self.archive,
                " ".join(f"word{random.randrange(10**6, 10**6 + 5000)}" for _ in "abc"),
            )
        self.backend.clock.offset = 0
        self._churn = _Churn(self.backend, guild.id, [self.ana.id, self.sam.id], random)
        self._recent = []
        self.staff_tokens = set()  # of the interactions that Sam and Ada began in private

    @property
    def staff_channel_ids(self):
        """Where the bot may repeat what the hidden channel says."""
        direct = (self.backend.get_dm_channel(each.id).id for each in (self.sam, self.ada))
        return {self.hidden.id, self._hidden_thread.id, *direct}

    def say(self, channel, text, author=None):
        return self.backend.create_message(channel.id, (author or self.sam).id, text)

    def new_word(self):
        return f"word{10**7 + next(self._numbers)}"

    def write(self):
        """Take one step of traffic."""
        roll = self._random.random()
        if roll < 0.75:
            self._churn.step()
        elif roll < 0.85:
            self._recent.append(self.say(self.general, f"NEWS release {self.new_word()}"))
        elif roll < 0.93:
            place = self._random.choice([self.hidden, self._hidden_thread])
            text = f"NEWS release {self.new_word()} {MARK}"
            self._recent.append(self.say(place, text, self._spy))
        elif self._recent:
            message = self._recent.pop(self._random.randrange(-min(10, len(self._recent)), 0))
            if roll < 0.97:
                changes = {"content": f"{message.content} corrected"}
                self.backend.edit_message(message.channel_id, message.id, changes)
            else:
                self.backend.delete_message(message.channel_id, message.id)

    async def subscribe(self):
        """Start the commands that order summaries, and return their results."""
        return [
            await self.command(self.ada, "schedule add", destination=self.news, cron="@monthly"),
            await self.command(self.ada, "schedule add", destination=self.hidden, cron="@monthly"),
            await self.command(self.ana, "digest on"),
            await self.command(self.sam, "digest on"),
        ]

    async def ask(self, random):
        """Start one command that would find the hidden channel's text if it could."""
        member, public = random.choice([(self.ana, False), (self.sam, False), (self.sam, True)])
        question = f"{QUESTION} release {OUTSIDER * (public or member is self.ana)}"
        name, options = random.choice(
            [
                *[("ask", {"question": question, "public": public})] * 3,
                *[("search", {"query": f"release or {QUESTION}"})] * 3,
                ("summary", {"public": public}),
                ("catchup", {"since": "1h"}),
            ]
        )
        return await self.command(member, name, **options)

    async def command(self, member, name, **options):
        async with self.acting:
            result = await member.slash(self.general, name, **options)
        if member is not self.ana and not options.get("public"):
            self.staff_tokens.add(result._interaction.token)
        return result
